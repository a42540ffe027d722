"""Timing, memory, and tables in Markdown."""

import threading
import time

import numpy as np
import pandas as pd
import psutil


def timed(function, *args, **kwargs):
    """A call's wall-clock seconds, and its result."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - start, result


def best_time(function, repeats=3):
    return min(timed(function)[0] for _ in range(repeats))


def time_and_memory(function):
    """A call's seconds, and the most megabytes that it added to the process."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        return timed(function)[0], (max(sizes) - sizes[0]) / 1e6
    finally:
        done.set()


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def show(title, rows, digits=2):
    """Print a frame, or a dict of rows, as a Markdown table."""
    table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows).T
    lines = [["", *table.columns], ["---"] + ["---:"] * table.shape[1]]
    for name, row in table.iterrows():
        lines.append(
            [
                name,
                *(
                    "" if pd.isna(v) else v if isinstance(v, str) else f"{v:,.{digits}f}"
                    for v in row
                ),
            ]
        )
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
