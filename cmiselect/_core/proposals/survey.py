"""What one pass over all the columns learns, whatever is selected later."""

from dataclasses import dataclass

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.ranks import CONSTANT
from cmiselect._core.data.sample import Columns
from cmiselect._core.models.crossfit import Problem
from cmiselect._core.proposals.blocks import Block, by_column, make_blocks
from cmiselect._core.proposals.pairs import TILE, Collinear, pairable
from cmiselect._core.proposals.reference import Reference
from cmiselect._core.proposals.scores import screen


@dataclass(frozen=True)
class Survey:
    """The coded columns, the reference model, and the collinear pairs among the strongest."""

    blocks: list[Block]
    signatures: Array
    reference: Reference
    collinear: Collinear

    @classmethod
    def of(cls, problem: Problem) -> "Survey":
        blocks = make_blocks(problem.sample.matrix, problem.model.linear)
        signatures = by_column(blocks, [block.signatures for block in blocks])[: problem.n_columns]
        usable = first_of_each(signatures, signatures != CONSTANT)
        scores = screen(problem, blocks, problem.refit(())).alone
        strongest = pairable(blocks, np.where(usable, scores, -np.inf))[:TILE]
        collinear = Collinear.find(problem.sample, blocks, strongest)
        return cls(blocks, signatures, Reference.of(problem, blocks, usable, scores), collinear)

    def unspent(self, selected: Columns) -> Array:
        """A mask of the columns that are neither constant nor a copy of a selected one."""
        spent = self.signatures[[j for j in selected if isinstance(j, int)]]
        return ~np.isin(self.signatures, np.append(spent, CONSTANT))


def first_of_each(signatures: Array, wanted: Array) -> Array:
    """A mask of the wanted columns that are no copy of an earlier wanted one."""
    columns = np.flatnonzero(wanted)
    first = np.zeros(len(wanted), bool)
    first[columns[np.unique(signatures[columns], return_index=True)[1]]] = True
    return first
