"""Weighted least squares on terms of shape (terms, rows), in float32."""

import numpy as np
from scipy.linalg import lapack

from cmiselect._core.data.matrix import Array, row_batches

# A multiclass residual is searched for interactions in at most this many directions.
MAX_DIRECTIONS = 3


def gram(terms: Array, weight: Array) -> Array:
    """The weighted products of the terms, raised enough to stay positive despite rounding."""
    products = np.zeros((len(terms), len(terms)))
    for rows in row_batches(len(weight)):
        scaled = terms[:, rows] * np.sqrt(weight[rows])
        products += scaled @ scaled.T
    return products + np.diag(np.diag(products) * max(2e-5, 2e-7 * len(terms)))


def inverse_root(matrix: Array) -> Array:
    """The inverse of a positive definite matrix's Cholesky factor."""
    return lapack.dtrtri(np.linalg.cholesky(matrix), lower=1)[0].astype(np.float32)


def orthonormal(terms: list[Array], weight: Array) -> Array:
    """A constant and the terms, made orthonormal in order. Dependent ones shrink to zero."""
    stacked = np.vstack([np.ones_like(weight), *terms])
    products = gram(stacked, weight)
    root = inverse_root(products + 1e-7 * products[0, 0] * np.eye(len(products)))
    for rows in row_batches(len(weight)):
        stacked[:, rows] = root @ stacked[:, rows]
    return stacked


def outside(terms: Array, basis: Array, weight: Array) -> Array:
    """What is left of terms once an orthonormal basis is regressed out."""
    return terms - ((terms * weight) @ basis.T) @ basis


def main_directions(outputs: Array) -> Array:
    """The leading principal components of some outputs, each as large as an average output."""
    if len(outputs) <= MAX_DIRECTIONS:
        return outputs
    size, axes = np.linalg.eigh(outputs @ outputs.T)
    scale = np.sqrt(size.mean() / np.maximum(size[-MAX_DIRECTIONS:], 1e-30))
    return (axes[:, -MAX_DIRECTIONS:] * scale).T @ outputs
