"""What one pass over all the columns learns, whatever is selected later."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.ranks import CONSTANT
from cmiselect._core.data.sample import Columns
from cmiselect._core.models.crossfit import Problem
from cmiselect._core.proposals.blocks import Block, by_column, make_blocks
from cmiselect._core.proposals.pairs import TILE, Collinear, pairable
from cmiselect._core.proposals.reference import Reference
from cmiselect._core.proposals.scores import screen
from cmiselect._core.runtime.threads import Job


@dataclass(frozen=True)
class Survey:
    """The coded columns, the reference model, and the collinear pairs among the strongest."""

    blocks: list[Block]
    original: Array  # of each column: the first of its copies
    varies: Array
    reference: Reference
    collinear: Collinear

    @classmethod
    def of(cls, problem: Problem) -> Survey:
        blocks = make_blocks(problem.sample.matrix, problem.model.linear)
        signatures = by_column(blocks, [block.signatures for block in blocks])[: problem.n_columns]
        _, first, kind = np.unique(signatures, return_index=True, return_inverse=True)
        original, varies = first[kind], signatures != CONSTANT
        usable = varies & (original == np.arange(len(original)))
        scores = screen(problem, blocks, problem.refit(())).alone
        strongest = pairable(blocks, np.where(usable, scores, -np.inf))[:TILE]
        collinear = Job(partial(Collinear.find, problem.sample, blocks, strongest)).start()
        reference = Reference.of(problem, blocks, usable, scores)
        return cls(blocks, original, varies, reference, collinear.result())

    def unspent(self, selected: Columns) -> Array:
        """A mask of the columns that are neither constant nor a copy of a selected one."""
        spent = np.zeros_like(self.varies)
        spent[self.original[[j for j in selected if isinstance(j, int)]]] = True
        return self.varies & ~spent[self.original]

    def first_of_each(self, wanted: Array) -> Array:
        """A mask of the wanted columns that are no copy of an earlier wanted one."""
        columns, first = np.flatnonzero(wanted), np.full(len(wanted), len(wanted))
        np.minimum.at(first, self.original[columns], columns)
        return first[self.original] == np.arange(len(wanted))
