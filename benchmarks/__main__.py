"""Print one section of ``docs/benchmarks.md``."""

import argparse
from pathlib import Path

from benchmarks import selection, truth
from benchmarks.ablation import ablation
from benchmarks.binning import binning
from benchmarks.calls import calls
from benchmarks.information import information
from benchmarks.scale import scale
from benchmarks.survival import survival

BENCHMARKS = {
    run.__name__: run
    for run in (
        *(truth.accuracy, information, truth.stopping, truth.default, truth.families),
        *(truth.dependent, truth.pairs, selection.picks, selection.auto, selection.losses),
        *(selection.estimators, survival, selection.speed, selection.wrappers),
        *(selection.sequential, selection.depths, ablation, scale, binning, calls),
    )
}


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:12}{run.__doc__}" for name, run in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        help="Parquet tables, with the label in `target`; by default, built-in ones",
    )
    parser.add_argument("--skip", nargs="*", default=[], help="tables to leave out")
    parser.add_argument("--runs", type=int, default=200, help="draws of each law")
    options = parser.parse_args()
    BENCHMARKS[options.name](options)


if __name__ == "__main__":
    main()
