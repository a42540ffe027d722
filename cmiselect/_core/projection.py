"""Weighted least squares on terms of shape (terms, rows), in float32.

The heavy sums over rows use ``np.inner``, as ``@`` keeps the interpreter's lock whenever its result
is small.
"""

from copy import copy

import numpy as np
from scipy.linalg import lapack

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
        self.weight, self._blocks = weight, [np.vstack([np.ones_like(weight), *terms])]
        self._products = gram(self._blocks[0], weight)
        self.root = self._root()

    def __len__(self) -> int:
        return len(self._products)

    @property
    def terms(self) -> Array:
        return np.vstack(self._blocks) if len(self._blocks) > 1 else self._blocks[0]

    def extended(self, terms: Array) -> Span:
        """The same with further terms, of which only the new products are computed."""
        longer, cross = copy(self), self._products_with(terms)
        longer._blocks = [*self._blocks, terms]
        longer._products = np.block([[self._products, cross.T], [cross, gram(terms, self.weight)]])
        longer.root = longer._root()
        return longer

    def coefficients(self, terms: Array) -> Array:
        """The coefficients of other terms' regression on these."""
        return self._products_with(terms) @ self.root.T @ self.root

    def outside(self, terms: Array) -> Array:
        """What is left of other terms once these are regressed out."""
        coef = self.coefficients(terms)
        left = terms.astype(coef.dtype)
        for block in self._blocks:
            own, coef = coef[..., : len(block)], coef[..., len(block) :]
            for rows in row_batches(len(self.weight)):
                left[..., rows] -= own @ block[:, rows]
        return left

    def _root(self) -> Array:
        """The matrix that makes the terms orthonormal."""
        return inverse_root(self._products + 1e-7 * self._products[0, 0] * np.eye(len(self)))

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
