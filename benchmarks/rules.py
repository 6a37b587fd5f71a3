"""The rule miner on NHDS 2010: are its figures right, is its search complete, and how fast is it?

    python -m benchmarks.rules DATA_FOLDER [PART ...] [--peers PYTHON ...]

`--peers` names interpreters that have the other miners; docs/rule-benchmarks.md says how to
install them.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import idml_widget as iw
from benchmarks import rules_search, rules_trust
from benchmarks.rules_peers import Peers


def main() -> None:
    parts = {work.__name__: work for work in (*rules_trust.PARTS, *rules_search.PARTS)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--peers", nargs="+", default=[sys.executable], metavar="PYTHON")
    arguments = parser.parse_args()
    table = iw.datasets.fetch_nhds2010(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:
        peers = Peers(arguments.peers, Path(scratch))
        for name in arguments.parts or parts:
            for line in parts[name](table, peers):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
