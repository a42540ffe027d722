"""Make a label's criterion, with weights that count the evidence of their rows."""

import numpy as np

from cmiselect._core.binning.amounts import GaussianEntropy
from cmiselect._core.binning.classes import ClassEntropy
from cmiselect._core.binning.criteria import TINY, Criterion
from cmiselect._core.data.matrix import Array


def make_criterion(y: Array, weight: Array, n_classes: int) -> Criterion:
    """The criterion for class codes, or for a continuous target if ``n_classes`` is 0.

    Whole-number weights count rows. Other weights are scaled to their effective sample size.
    """
    copies, unit, squares = weight, 1.0, None
    if (weight != np.floor(weight)).any():
        copies, unit = np.ones(len(weight)), _design_effect(y, weight, n_classes)
        weight = weight / unit
        squares = weight**2 * (weight.sum() / (weight @ weight))
    criterion = ClassEntropy(y, weight, n_classes) if n_classes else GaussianEntropy(y, weight)
    criterion.copies, criterion.unit, criterion.squares = copies, unit, squares
    return criterion


def _design_effect(y: Array, weight: Array, n_classes: int) -> float:
    """The factor by which weights inflate G (Kish 1965; for classes, Rao and Scott 1981).

    It is taken class by class, so a sample that kept every rare event keeps their evidence.
    """
    scaled = weight / weight.max()
    labels = y if n_classes else np.zeros(len(y), int)
    mass, squares = np.bincount(labels, scaled), np.bincount(labels, scaled**2)
    others = np.where(mass > 0, 1 - mass / mass.sum() + 1e-12, 0)
    return float(weight.max() * np.average(squares / np.maximum(mass, TINY), weights=others))
