"""Which kept features a column depends on. The label plays no part.

If a column adds nothing to the kept features, and depends on them only through a few, then it
adds nothing to those few (the contraction property of conditional independence).
"""

from itertools import combinations

import numpy as np
from scipy.special import chdtri

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.projection import Span
from cmiselect._core.proposals.blocks import Block, as_vectors, over_blocks

# A kept feature explains a dropped one only if it passes an F-test at this level.
LEVEL = 1e-4
# It must also explain this share of what the most telling kept feature does.
MIN_SHARE = 0.1
# A bin needs this many rows inside it, and outside, for its flag to be tested.
MIN_BIN_ROWS = 30
N_CURVES, PAIRED = 3, 6


def dependence_on_kept(sample: Sample, blocks: list[Block], kept: list[Columns]) -> Array:
    """How much of each column each kept feature alone explains (kept, columns); zero if little."""
    coded = [[sample.coded(j) for j in feature] for feature in kept]
    terms = [np.vstack([t for c in own for t in (c.linear, c.curves[:N_CURVES])]) for own in coded]
    owners = [[k] for k, own in enumerate(terms) for _ in own]
    for a, b in combinations(range(min(len(kept), PAIRED)), 2):
        terms.append(coded[a][0].trend * coded[b][0].trend)
        owners.append([a, b])
    span = Span(terms, np.ones(sample.n_rows, np.float32))
    root, vectors = span.root.astype(float), as_vectors([span.terms])
    parts = [1 + np.flatnonzero([k in own for own in owners]) for k in range(len(kept))]
    # The directions, among the orthonormal terms, that are lost without each feature.
    lost = [np.linalg.qr(root[:, part])[0] for part in parts]
    alone = [Span([span.terms[part]], span.weight).root for part in parts]

    def of_block(block: Block) -> Array:
        sums = np.concatenate([block.correlate(*vectors), _best_flag(block, vectors, root)[None]])
        along = sums @ root.T
        noise = np.maximum(sample.n_rows - np.sum(along**2, axis=2), 1e-3 * sample.n_rows)
        noise /= max(sample.n_rows - len(root), 1)

        def telling(explained: list[Array]) -> Array:
            found = np.array(explained)  # (kept, 3, columns)
            levels = LEVEL / len(kept) / np.array([1, 1, block.count.shape[1]])
            bars = np.array([chdtri(len(part), levels) for part in parts])
            found *= found > bars[:, :, None] * noise
            return found[:, 0] + MIN_SHARE * (found[:, 1] + found[:, 2])

        unique = telling([np.sum((along @ own) ** 2, axis=2) for own in lost])
        # Among kept features that are alike, none may be needed, but the likest one will do.
        pairs = zip(parts, alone, strict=True)
        single = telling(
            [np.sum((sums[..., [0, *part]] @ own.T) ** 2, axis=2) for part, own in pairs]
        )
        found = np.where(unique.any(axis=0), unique, single * (single == single.max(axis=0)))
        return found * (found >= MIN_SHARE * found.max(axis=0))

    return over_blocks(blocks, of_block)


def _best_flag(block: Block, vectors: tuple[Array, Array], root: Array) -> Array:
    """The products (columns, terms) with the standardised flag of each column's best known bin.

    Gaps, codes and levels may depend on other columns in a way that no trend shows.
    """
    share = block.count / block.n_rows
    sums = block.bin_sums(*vectors) - vectors[1][:, None, None] * share
    usable = np.minimum(block.count, block.n_rows - block.count) >= MIN_BIN_ROWS
    sums *= usable / np.sqrt(share * (1 - share) + 1e-30)
    explained = np.sum(np.tensordot(root, sums, 1) ** 2, axis=0)
    return sums[:, np.arange(len(share)), explained.argmax(axis=1)].T
