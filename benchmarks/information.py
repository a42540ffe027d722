"""The estimate on tasks whose mutual information is known, beside that of Kraskov et al."""

import numpy as np
import pandas as pd
from scipy import special, stats
from scipy.spatial import KDTree

from benchmarks.report import show
from cmiselect import conditional_mutual_info


def ksg(x, y, k=5):
    """The first estimator of Kraskov, Stögbauer and Grassberger, on normal scores."""
    x, y = (stats.norm.ppf(stats.rankdata(own, axis=0) / (len(own) + 1)) for own in (x, y))
    both = np.hstack([x, y])
    reach = KDTree(both).query(both, k + 1, p=np.inf)[0][:, -1] * (1 - 1e-10)
    counts = [
        KDTree(own).query_ball_point(own, reach, p=np.inf, return_length=True) for own in (x, y)
    ]
    return special.digamma(k) + special.digamma(len(x)) - special.digamma(counts).sum(axis=0).mean()


def information(options):
    """Errors on the tasks in the folder's mi_tasks.npz, with keys NAME|x, NAME|y and NAME|truth."""
    tasks, rows = np.load(options.folder / "mi_tasks.npz"), {}
    for name in (key.removesuffix("|x") for key in tasks if key.endswith("|x")):
        x, y, truth = (tasks[f"{name}|{part}"] for part in ("x", "y", "truth"))
        found = {"cmiselect": conditional_mutual_info(x, y).value, "KSG": ksg(x, y)}
        rows[name] = {method: value - truth for method, value in found.items()} | {
            "outputs": y.shape[1]
        }
    errors = pd.DataFrame(rows).T
    single = errors.pop("outputs") == 1
    means = {
        "mean absolute error": errors.abs().mean(),
        "with one output": errors[single].abs().mean(),
    }
    show("Error, nats", pd.concat([errors, pd.DataFrame(means).T]), 3)
