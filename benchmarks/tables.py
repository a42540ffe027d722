"""The tables to measure on, and their train and test splits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from cmiselect import CMISelector

MAX_TRAIN_ROWS = 5_000
MAX_TEST_ROWS = 10_000
FEW_ROWS = 400
MANY_CLASSES = 20


@dataclass
class Split:
    """One random division of a table."""

    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    regression: bool


@dataclass
class Table:
    """A table with no identifier columns, and dates as numbers. Class labels are 0, 1, ..."""

    name: str
    X: pd.DataFrame
    y: np.ndarray
    regression: bool

    @property
    def scored(self) -> bool:
        """Whether picks are scored on it: a table of very many classes is only timed."""
        return self.regression or self.y.max() < MANY_CLASSES

    def splits(self) -> Iterator[Split]:
        """Two random splits, or six for a small table."""
        rows = len(self.y)
        train = min(2 * rows // 3, MAX_TRAIN_ROWS)
        for seed in range(6 if rows < FEW_ROWS else 2):
            X, X_test, y, y_test = train_test_split(
                self.X,
                self.y,
                train_size=train,
                test_size=min(rows - train, MAX_TEST_ROWS),
                stratify=None if self.regression else self.y,
                random_state=seed,
            )
            yield Split(X, y, X_test, y_test, self.regression)


@cache
def load_tables(folder: Path | None, skip: tuple[str, ...]) -> list[Table]:
    """Read each Parquet file, whose label is ``target``; or use built-in tables."""
    if folder is None:
        frames = _built_in_frames()
    else:
        frames = {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}
    return [_prepare(name, frame) for name, frame in frames.items() if name not in skip]


def _built_in_frames() -> dict[str, pd.DataFrame]:
    frames = {
        name: getattr(datasets, f"load_{name}")(as_frame=True).frame
        for name in ("breast_cancer", "diabetes", "digits", "wine")
    }
    generated = {
        "clusters": datasets.make_classification(
            3000, 100, n_informative=6, n_redundant=10, n_clusters_per_class=8, random_state=0
        ),
        "friedman": datasets.make_friedman1(3000, 60, noise=1.0, random_state=0),
    }
    for name, (X, y) in generated.items():
        frames[name] = pd.DataFrame(X).add_prefix("x").assign(target=y)
    return frames


def _prepare(name: str, frame: pd.DataFrame) -> Table:
    X, y = frame.drop(columns="target"), frame["target"]
    X = X.drop(columns=[c for c in X if X[c].dtype.kind != "f" and X[c].is_unique])
    X = X.apply(lambda c: (c - c.min()).dt.total_seconds() if c.dtype.kind in "mM" else c)
    regression = CMISelector(1).fit(X, y).task_ == "regression"
    labels = y.to_numpy(float) if regression else pd.factorize(y, sort=True)[0]
    return Table(name, X, labels, regression)
