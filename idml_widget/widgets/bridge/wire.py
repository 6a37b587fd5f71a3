"""The message format between kernel and view; js/bridge/wire.ts is its mirror.

A message is the length of a JSON header (4 bytes), the header, then the bytes of every array in
it. Each array starts on a multiple of 8, so the browser can view it in place.
"""

import json
import math
from typing import Any

import numpy as np

# Colab loses messages over about 1 MB, and base64 adds a third.
CHUNK_BYTES = 700_000
_DTYPES = ("uint8", "uint16", "int32", "float32", "float64")


def encode(message: Any) -> bytes:
    """Pack JSON values and numpy arrays. Arrays travel flat; NaN outside one becomes null."""
    body = bytearray()

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype.name not in _DTYPES:
                raise TypeError(f"Send one of {_DTYPES}, not {value.dtype}.")
            start = len(body)
            body.extend(value.tobytes())
            body.extend(bytes(-len(body) % 8))
            return {"$array": value.dtype.name, "start": start, "length": value.size}
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, np.generic):
            value = value.item()
        return None if isinstance(value, float) and not math.isfinite(value) else value

    header = json.dumps(plain(message), separators=(",", ":")).encode()
    header += b" " * (-(len(header) + 4) % 8)
    return len(header).to_bytes(4, "little") + header + body


def decode(data: bytes) -> Any:
    """The inverse of `encode`."""
    body = 4 + int.from_bytes(data[:4], "little")

    def revive(value: dict[str, Any]) -> Any:
        if "$array" not in value:
            return value
        return np.frombuffer(data, value["$array"], value["length"], body + value["start"])

    return json.loads(data[4:body], object_hook=revive)
