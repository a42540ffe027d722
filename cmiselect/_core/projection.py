"""Weighted least squares on terms of shape (terms, rows), in float32."""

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
        products += scaled @ scaled.T
    products.flat[:: len(terms) + 1] *= 1 + max(2e-5, 2e-7 * len(terms))
    return products


def inverse_root(matrix: Array) -> Array:
    """The inverse of a positive definite matrix's Cholesky factor."""
    return lapack.dtrtri(np.linalg.cholesky(matrix), lower=1)[0].astype(np.float32)


class Span:
    """A constant and some terms, as regressors. Dependent terms count for nothing."""

    def __init__(self, terms: list[Array], weight: Array) -> None:
        self.terms, self.weight = np.vstack([np.ones_like(weight), *terms]), weight
        products = gram(self.terms, weight)
        products.flat[:: len(products) + 1] += 1e-7 * products[0, 0]
        self.root = inverse_root(products)

    def extended(self, terms: Array) -> "Span":
        """The same with more terms."""
        return Span([self.terms[1:], terms], self.weight) if len(terms) else self

    def coefficients(self, terms: Array) -> Array:
        """The coefficients of other terms' regression on these."""
        return (self.terms @ (terms * self.weight).T).T @ self.root.T @ self.root

    def outside(self, terms: Array) -> Array:
        """What is left of other terms once these are regressed out."""
        return terms - self.coefficients(terms) @ self.terms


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
