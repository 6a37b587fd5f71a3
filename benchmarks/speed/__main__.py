"""Times every feature, through Python and in JupyterLab, on synthetic data.

python -m benchmarks.speed [PART ...] [--patients 5000 100000]

docs/benchmarks.md says how to install what "peers" and "scatter" need. Linux only.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.speed import calls, endurance, in_lab, links, peers, results, scatter

PARTS = {
    "cohorts": (calls.cohorts, [5_000, 100_000]),
    "results": (results.results, [5_000, 100_000]),
    "links": (links.compare, [5_000]),
    "rules": (calls.rules, [20_000, 1_000_000]),
    "cohort-widget": (in_lab.cohort_widget, [5_000, 100_000]),
    "saved": (in_lab.saved_study, [5_000, 100_000]),
    "rule-widget": (in_lab.rule_widget, [20_000, 1_000_000]),
    "cold": (in_lab.cold_start, [5_000]),
    "peers": (peers.compare, [10_000, 100_000]),
    "scatter": (scatter.compare, [100_000]),
    "leaks": (endurance.leaks, [2_000]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--patients", type=int, nargs="+", help="or records, for the rule parts")
    options = parser.parse_args()
    for name in options.parts or PARTS:
        run, sizes = PARTS[name]
        for n in options.patients or sizes:
            print(f"{name}, {n:,}", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                run(n, Path(folder))


if __name__ == "__main__":
    main()
