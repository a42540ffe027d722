"""Tell whether a label's whole numbers are codes for classes, or amounts."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc
from scipy.stats import rankdata
from sklearn.utils import gen_batches

from cmiselect._core.data.matrix import Array, Matrix

# Up to `FEW_VALUES` distinct values are classes, and over `MANY_VALUES` are amounts.
FEW_VALUES, MANY_VALUES = 10, 100
# Codes have this many rows each on average, and use this share of the numbers in their range.
ROWS_PER_CODE, UNBROKEN_SHARE = 3, 0.9
# Codes differ from counts in that their highest value has this share of an average one's rows.
LAST_CODE_SHARE = 0.1
# The columns are asked on a sample of the rows, in batches of bounded size.
ROWS, CELLS = 3000, 1_000_000
# The level at which the columns' evidence counts.
LEVEL = 1e-3


def are_classes(distinct: Array, codes: Array, matrix: Matrix | None) -> bool:
    """Whether rising values, at which ``codes`` points, are classes. Weights play no part."""
    if len(distinct) == 2:
        return True
    if (distinct != np.floor(distinct)).any():
        return False
    span = float(distinct[-1]) - float(distinct[0]) + 1
    repeated = len(distinct) <= min(MANY_VALUES, len(codes) / ROWS_PER_CODE)
    if len(distinct) <= FEW_VALUES:
        # In a handful of rows, even prices take few values; but they are far apart.
        return bool(repeated or span <= 2 * FEW_VALUES)
    if not repeated:
        return False
    if matrix is not None and (ordered := order_matters(codes, matrix)) is not None:
        return not ordered
    count = np.bincount(codes)
    unbroken = distinct[0] in (0, 1) and len(distinct) > UNBROKEN_SHARE * span
    return bool(unbroken and count[-1] >= LAST_CODE_SHARE * count.mean())


def order_matters(codes: Array, matrix: Matrix) -> bool | None:
    """Whether rows with neighbouring codes are alike; None if the columns cannot tell.

    The Kruskal-Wallis statistic of each column is split into the part that a cubic in the code's
    rank explains, and the lack of fit. The order matters if the cubic holds most of the signal.
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(codes))[:ROWS])
    part = matrix.take_rows(rows)
    _, codes, count = np.unique(codes[rows], return_inverse=True, return_counts=True)
    if not (degree := min(3, (len(count) - 1) // 3)):
        return None
    flags = sparse.csr_array((count[codes] ** -0.5, codes, np.arange(len(codes) + 1)))
    batches = gen_batches(matrix.n_columns, CELLS // len(rows))
    sums = np.vstack([_standard_ranks(part, range(b.start, b.stop)) @ flags for b in batches])
    powers = np.vander(np.cumsum(count) / len(codes) - 0.5, degree + 1, increasing=True)
    basis = np.linalg.qr(powers * np.sqrt(count)[:, None])[0]
    smooth, rough_df = np.sum((sums @ basis) ** 2, axis=1), len(count) - 1 - degree
    rough = np.sum(sums**2, axis=1) - smooth
    telling = np.minimum(chdtrc(degree, smooth), chdtrc(rough_df, rough)) * len(sums) < LEVEL
    if not telling.any():
        return None
    smooth, rough = np.sum(smooth[telling] - degree), np.sum(rough[telling] - rough_df)
    # Among unordered classes the cubic holds its share of the degrees of freedom.
    return bool(smooth > (smooth + rough) * (0.3 + degree / (len(count) - 1)))


def _standard_ranks(matrix: Matrix, columns: range) -> Array:
    """The standardised ranks of those among some columns that are not nearly constant."""
    values = np.nan_to_num([matrix.column(j) for j in columns], nan=-np.inf)
    varies = np.sum(values != values.min(axis=1, keepdims=True), axis=1) >= FEW_VALUES
    ranks = rankdata(values[varies], axis=1)
    return (ranks - ranks.mean(axis=1, keepdims=True)) / ranks.std(axis=1, keepdims=True)
