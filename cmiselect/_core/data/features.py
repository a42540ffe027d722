"""Features: the columns, or groups of columns, that a search chooses among."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns


@dataclass(frozen=True, eq=False)
class Features:
    """The features of a table, in the order of their first columns."""

    members: list[Columns]

    @cached_property
    def owner(self) -> Array:
        """The place of the feature that each column belongs to."""
        places = np.repeat(np.arange(len(self.members)), list(map(len, self.members)))
        return places[np.argsort(flatten(self.members))]

    @cached_property
    def single(self) -> Array:
        """A mask of the columns that are a feature on their own."""
        return np.bincount(self.owner)[self.owner] == 1

    def of(self, columns: list[int]) -> tuple[Columns, ...]:
        """The features that some columns belong to."""
        return tuple(dict.fromkeys(self.members[self.owner[j]] for j in columns))

    def total(self, scores: Array) -> Array:
        """A group scores as its best column, plus whatever its others score above zero."""
        if len(self.members) == len(scores):
            return scores
        best = np.full(len(self.members), -np.inf)
        np.maximum.at(best, self.owner, scores)
        return np.minimum(best, 0) + np.bincount(self.owner, np.maximum(scores, 0))


def flatten(features: Iterable[Columns]) -> Columns:
    """The columns of some features."""
    return tuple(chain.from_iterable(features))
