"""What every model offers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem

Input = TypeVar("Input")


@dataclass(frozen=True)
class Fitted(Generic[Input]):
    """One model per fold."""

    held_out: Array  # margins of the folds' slots: (outputs, slots)
    predict: Callable[[list[Input], int], Array]  # margins for other rows, by one fold's model


class Model(Protocol):
    """A way to predict the label."""

    @property
    def linear(self) -> bool:
        """Whether the model can use only linear terms, so that nothing else is worth a look."""

    @property
    def ordinal(self) -> bool:
        """Whether the model gains nothing from a monotone copy of a column that it has."""

    def usable(self, problem: Problem, columns: Columns) -> Columns:
        """The columns that can make a difference; sorted, if their order makes none."""

    def fit(self, problem: Problem, columns: Columns) -> Fitted[Array]:
        """Fit each fold on usable columns. The result predicts from their raw values."""
