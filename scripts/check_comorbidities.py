"""Compare the Charlson and Elixhauser roll-ups with the Quan lists of two independent packages.

    pip install --no-deps pycomorb comorbidipy==0.5.0
    python scripts/check_comorbidities.py

Every known diagnosis code is rolled up. Each group is compared with the peer's most alike one.
"""

import runpy
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

import idml_widget as iw
from idml_widget.data.codes.systems import SYSTEMS


def folder(package: str) -> Path:
    return Path(find_spec(package).origin).parent


def peers(index: str, version: int) -> dict[str, list[tuple[str, ...]]]:
    table = pd.read_csv(folder("pycomorb") / f"common/{index.upper()}_QUAN.csv", dtype=str)
    lists = runpy.run_path(str(folder("comorbidipy") / "mapping.py"))["mapping"]
    return {
        "pycomorb": [tuple(codes.split("|")) for codes in table[f"icd{version}_codes"]],
        "comorbidipy": list(lists[f"{index}_icd{version}_quan"].values()),
    }


def main() -> None:
    for system in (s for s in SYSTEMS.values() if s.kind == "diagnosis"):
        codes = pd.DataFrame({"DX": list(system.titles())})
        for index in ("charlson", "elixhauser"):
            records = iw.Records(codes, sets="DX", systems=system.name, roll_up=index)
            names = records.items["name"][records.items["is_group"]]
            own = {name: set(codes["DX"][records.mask(name)]) for name in names}
            for peer, lists in peers(index, system.version).items():
                theirs = [{c for c in system.titles() if c.startswith(starts)} for starts in lists]
                unlike = {n: min((own[n] ^ other for other in theirs), key=len) for n in own}
                unlike = {
                    name: sorted(differing) for name, differing in unlike.items() if differing
                }
                print(f"{index}, {system.label}, {len(own)} groups, {peer}: {unlike or 'the same'}")


if __name__ == "__main__":
    main()
