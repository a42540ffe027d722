"""Print one section of ``docs/benchmarks.md``."""

import argparse
from pathlib import Path

from benchmarks.binning import binning
from benchmarks.calls import calls
from benchmarks.scale import scale
from benchmarks.selection import auto, depths, picks, sequential
from benchmarks.truth import accuracy, pairs, stopping

BENCHMARKS = {
    run.__name__: run
    for run in (accuracy, stopping, pairs, picks, auto, sequential, depths, scale, binning, calls)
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
