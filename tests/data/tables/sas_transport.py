"""A SAS transport (version 5) file of text columns, which pandas can read but not write."""

import struct

_STAMP = "01JAN24:00:00:00"


def _header(kind, numbers="0" * 30):
    return f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!{numbers}  ".encode()


def _padded(block):
    return block + b" " * (-len(block) % 80)


def write_transport(table, path, width=24):
    def made_by(name, kind):
        return f"{'SAS':8}{name:8}{kind:8}{'9.4':8}{'Linux':32}{_STAMP}{_STAMP:80}".encode()

    columns = b"".join(
        struct.pack(">hhhh8s", 2, 0, width, at + 1, f"{name:8}".encode()).ljust(84)
        + struct.pack(">l52x", at * width)
        for at, name in enumerate(table.columns)
    )
    cells = "".join(f"{cell:{width}}" for cell in table.astype(str).to_numpy().ravel())
    blocks = [
        _header("LIBRARY"),
        made_by("SAS", "SASLIB"),
        _header("MEMBER", "000000000000000001600000000140"),
        _header("DSCRPTR"),
        made_by("DATA", "SASDATA"),
        _header("NAMESTR", f"{len(table.columns):010}{'0' * 20}"),
        _padded(columns),
        _header("OBS"),
        _padded(cells.encode()),
    ]
    path.write_bytes(b"".join(blocks))
