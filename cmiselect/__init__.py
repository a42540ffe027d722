"""Feature selection by conditional mutual information, and entropy-based binning."""

import importlib
from types import ModuleType

from cmiselect._api.comparison import AUCComparison, compare_with_auc
from cmiselect._api.information import CMIResult, conditional_mutual_info
from cmiselect._api.report import SelectionReport, explain_selection
from cmiselect._api.scores import entropy, gain_curve, information_gain, marginal_auc
from cmiselect._api.selector import CMISelector
from cmiselect._api.splitter import InfoGainSplitter
from cmiselect._version import __version__

__all__ = [
    "AUCComparison",
    "CMIResult",
    "CMISelector",
    "InfoGainSplitter",
    "SelectionReport",
    "__version__",
    "compare_with_auc",
    "conditional_mutual_info",
    "entropy",
    "explain_selection",
    "gain_curve",
    "information_gain",
    "marginal_auc",
]


def __getattr__(name: str) -> ModuleType:
    """Import ``cmiselect.plot``, and with it matplotlib, only when it is asked for."""
    if name == "plot":
        return importlib.import_module("cmiselect.plot")
    raise AttributeError(f"module 'cmiselect' has no attribute {name!r}")
