"""Turn ``cv`` into folds, once."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object

from cmiselect._core.data.matrix import Array
from cmiselect._input.parameters import check_integer, is_integer
from cmiselect._input.target import Target

# Every fold's margins are held at once, several times over, so their number is limited.
MAX_MARGINS = 15_000_000


def draw_folds(n_folds: int, strata: Array, units: Array | None, seed: int) -> Array:
    """The fold that scores each row: shuffled, stratified, and keeping each unit whole."""
    check_integer("cv", n_folds, 2)
    count = len(strata) if units is None else units.max() + 1
    if count < n_folds:
        what = "distinct sample(s)" if units is None else "group(s)"
        raise ValueError(f"cv={n_folds} folds cannot be made from {count} {what}.")
    fold = np.empty(count, int)
    if units is None and np.bincount(strata).min() >= n_folds:
        splitter = (StratifiedKFold if strata.any() else KFold)(
            n_folds, shuffle=True, random_state=seed
        )
        for i, (_, test) in enumerate(splitter.split(strata, strata)):
            fold[test] = i
        return fold
    # Deal the units out in order of their rarest class, then of their size.
    units = np.arange(count) if units is None else units
    rarest = np.full(count, np.iinfo(int).max)
    np.minimum.at(rarest, units, np.argsort(np.argsort(np.bincount(strata), kind="stable"))[strata])
    luck = np.random.default_rng(seed).random(count)
    fold[np.lexsort((luck, np.bincount(units), rarest))] = np.arange(count) % n_folds
    return fold[units]


def block_folds(n_folds: int, elapsed: Array) -> Array:
    """The fold that scores each row, from the share of time before it: a contiguous block."""
    check_integer("cv", n_folds, 2)
    return (elapsed * n_folds + 1e-9).astype(int)


def read_splits(
    cv: Any, X: Any, groups: Any, target: Target, n_rows: int, margins: int
) -> tuple[Array, Array]:
    """Train and test masks (folds, rows of ``target``) from a splitter or a list of splits.

    Each fold will hold that many ``margins``.
    """
    if isinstance(cv, str) or is_integer(cv) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(f"cv must be a number of folds, a splitter or splits; got {cv!r}.")
    rows = target.rows
    if isinstance(cv, PredefinedSplit):
        cv = cv.split()
    elif hasattr(cv, "split"):
        if len(rows) < n_rows:  # a row without weight is as if absent, to the splitter too
            X, groups = (None if a is None else _take_rows(a, rows) for a in (X, groups))
            n_rows, rows = len(rows), np.arange(len(rows))
        ignores_groups = type(cv).__module__.startswith("sklearn.") and not get_routing_for_object(
            cv
        ).consumes("split", ["groups"])
        arguments = (X, target.y, None if ignores_groups else groups)
        if hasattr(cv, "get_n_splits"):
            check_size(cv.get_n_splits(*arguments), margins)
        cv = cv.split(*arguments)

    masks = []
    for split in cv:
        masks.append(_masks(split, n_rows)[:, rows])
        check_size(len(masks), margins)
    if not masks:
        raise ValueError("cv gave no splits. A generator can be used only once: pass a list.")
    train, test = np.stack(masks, axis=1)
    return train, test


def check_size(n_folds: int, margins: int) -> None:
    """Refuse more folds than memory can hold."""
    if n_folds * margins > MAX_MARGINS:
        raise ValueError(
            f"cv gives more than the limit of {MAX_MARGINS:,} folds x rows x classes. Use at most "
            f"{MAX_MARGINS // margins:,} folds."
        )


def _take_rows(data: Any, rows: Array) -> Any:
    frame = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.Series):
        return frame[rows].to_native()
    return _safe_indexing(data, rows)


def _masks(split: Any, n_rows: int) -> Array:
    masks = np.zeros((2, n_rows), bool)
    try:
        for mask, part in zip(masks, split, strict=True):
            mask[np.asarray(part) if len(part) else []] = True
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"Each split of cv must be a pair of train and test positions below {n_rows}: {error}"
        ) from None
    if masks.all(axis=0).any():
        raise ValueError("A split of cv has rows that are both trained on and tested.")
    return masks
