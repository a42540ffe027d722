"""Weighted least squares on terms of shape (terms, rows), in float32.

Sums over the rows use ``np.inner`` or ``np.dot`` throughout the package, as ``@`` keeps the
interpreter's lock whenever its result is small.
"""

import numpy as np
from scipy.linalg import lapack

from cmiselect._core.cached import cached
from cmiselect._core.data.matrix import Array, row_batches

# Residuals of several outputs are searched for interactions in at most this many directions.
MAX_DIRECTIONS = 3


def gram(terms: Array, weight: Array | None = None) -> Array:
    """The weighted products of the terms, raised enough to stay positive despite rounding."""
    products = np.zeros((len(terms), len(terms)))
    for rows in row_batches(terms.shape[1]):
        scaled = terms[:, rows] if weight is None else terms[:, rows] * np.sqrt(weight[rows])
        products += np.inner(scaled, scaled)
    products.flat[:: len(terms) + 1] *= 1 + max(2e-5, 2e-7 * len(terms))
    return products


def inverse_root(matrix: Array) -> Array:
    """The inverse of a positive definite matrix's Cholesky factor."""
    return lapack.dtrtri(np.linalg.cholesky(matrix), lower=1)[0].astype(np.float32)


class Span:
    """A constant and some terms, as regressors. Dependent terms count for nothing."""

    def __init__(self, terms: list[Array], weight: Array) -> None:
        self.terms, self.weight = np.vstack([np.ones_like(weight), *terms]), weight
        self._blocks, self._products = [self.terms], gram(self.terms, weight)

    def __len__(self) -> int:
        return len(self._products)

    def extended(self, terms: Array) -> "Span":
        """The same with further terms, of which only the new products are computed."""
        longer, old = Span.__new__(Span), len(self)
        products = np.zeros((old + len(terms),) * 2)
        products[:old, :old], products[old:, old:] = self._products, gram(terms, self.weight)
        products[old:, :old] = self._products_with(terms)
        longer.terms, longer.weight = self.terms, self.weight
        longer._blocks, longer._products = [*self._blocks, terms], products
        return longer

    @cached
    def root(self) -> Array:
        """The matrix that makes the terms orthonormal."""
        return inverse_root(self._products + 1e-7 * self._products[0, 0] * np.eye(len(self)))

    def coefficients(self, terms: Array) -> Array:
        """The coefficients of other terms' regression on these."""
        return self._products_with(terms) @ self.root.T @ self.root

    def outside(self, terms: Array) -> Array:
        """What is left of other terms once these are regressed out."""
        coef, first, left = (
            self.coefficients(terms),
            0,
            terms.astype(np.result_type(terms, self.terms)),
        )
        for block in self._blocks:
            own = coef[..., first : (first := first + len(block))]
            for rows in row_batches(len(self.weight)):
                left[..., rows] -= own @ block[:, rows]
        return left

    def _products_with(self, terms: Array) -> Array:
        weighted = terms * self.weight
        return np.concatenate([np.inner(block, weighted) for block in self._blocks]).T


def orthonormal(terms: list[Array], weight: Array) -> Array:
    """A constant and the terms, made orthonormal in order. Dependent ones shrink to zero."""
    span = Span(terms, weight)
    return span.root @ span.terms


def main_directions(outputs: Array) -> Array:
    """The leading principal components of some outputs, each as large as an average output."""
    if len(outputs) <= MAX_DIRECTIONS:
        return outputs
    size, axes = np.linalg.eigh(outputs @ outputs.T)
    scale = np.sqrt(size.mean() / np.maximum(size[-MAX_DIRECTIONS:], 1e-30))
    return (axes[:, -MAX_DIRECTIONS:] * scale).T @ outputs
