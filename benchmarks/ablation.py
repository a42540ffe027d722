"""What each mechanism of the search earns, found by switching it off."""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed

from benchmarks import label_laws, laws
from benchmarks.points import DEPTHS, ranking_points
from benchmarks.report import show
from benchmarks.selection import select
from benchmarks.tables import load_tables
from benchmarks.truth import FIRST_SEED, select_on_law

PROPOSALS, SHORTLIST = "cmiselect._core.proposals", "cmiselect._core.proposals.shortlist.Shortlist"
# For each mechanism, what to replace and by what.
ON_TABLES = {
    "nothing": None,
    "products with the picks": (f"{PROPOSALS}.statistics.MAX_PARTNERS", 0),
    "a close second": (f"{PROPOSALS}.shortlist.CLOSE", 0.9999),
    "the reference model's trees": (
        f"{PROPOSALS}.reference.importance",
        lambda b: np.zeros(b.num_features()),
    ),
    "its tie-break": (f"{SHORTLIST}.tie_break", lambda self: self.leaders()[0]),
    "refits": ("cmiselect._core.search.forward.REFIT_SHARE", np.inf),
}
ON_LAWS = {
    "the scan of pairs": (laws.xor, "significant", f"{SHORTLIST}.pairs", lambda _: ([], "")),
    "collinear pairs": (laws.small_difference, None, f"{SHORTLIST}.collinear_pair", lambda _: []),
    "components": (
        laws.noisy_sums_nearly_noiseless,
        "significant",
        f"{SHORTLIST}.components",
        lambda *_: [],
    ),
    "runners-up": (
        label_laws.tanh_of_a_sum,
        "significant",
        f"{SHORTLIST}.runners_up",
        lambda _: [],
    ),
    "neighbours": (
        laws.noisy_functions,
        "significant",
        "cmiselect._core.independence.adjust.Adjuster.contrast",
        lambda _, terms: terms,
    ),
}


def _points(table, change):
    with patch(*change) if change else nullcontext():
        return np.mean([ranking_points(s, select(s, max(DEPTHS)), "trees") for s in table.splits()])


def _is_exact(run, law, depth, change):
    with patch(*change) if change else nullcontext():
        false, found = select_on_law(np.random.default_rng(FIRST_SEED + run), run, law, depth)
    return not false and found == 1


def ablation(options):
    """Points on tables, and exact selections on laws, without each mechanism."""
    tables = [table for table in load_tables(options.folder, tuple(options.skip)) if table.scored]
    with Parallel(-1) as parallel:
        points = {
            name: np.array(parallel(delayed(_points)(t, change) for t in tables))
            for name, change in ON_TABLES.items()
        }
        lost = {name: points["nothing"] - own for name, own in points.items()}
        show(
            "Points lost",
            {name: {"mean": own.mean(), "most": own.max()} for name, own in lost.items()},
        )
        rows = {
            f"{name}, on {law.__name__}": {
                state: 100
                * np.mean(
                    parallel(
                        delayed(_is_exact)(run, law, depth, own) for run in range(options.runs)
                    )
                )
                for state, own in (("with", None), ("without", change))
            }
            for name, (law, depth, *change) in ON_LAWS.items()
        }
    show("Runs with exactly the true columns, %", rows, 0)
