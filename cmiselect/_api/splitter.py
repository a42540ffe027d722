"""The supervised binner."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from cmiselect._core.binning.bins import bin_columns
from cmiselect._core.binning.criteria import make_criterion
from cmiselect._core.binning.cuts import Limits
from cmiselect._core.binning.summaries import class_summary, moment_summary, weight_of_evidence
from cmiselect._core.data.matrix import Array
from cmiselect._core.runtime.threads import thread_map, thread_pool
from cmiselect._input import parameters
from cmiselect._input.binned import (
    Binning,
    bin_codes,
    bin_labels,
    describe_bins,
    levels_by_bin,
    safe_names,
)
from cmiselect._input.container import as_container, native
from cmiselect._input.output import put_columns
from cmiselect._input.table import read_table
from cmiselect._input.target import Target, read_target

# Encodings that give zeros a value fill a sparse matrix, at 12 bytes a cell.
MAX_FILLED_CELLS = 200_000_000


class InfoGainSplitter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Bin each column at the thresholds that gain the most information about the label.

    The search is exact. Rows with x < t go left, the gain is the entropy before the cut less
    the expected entropy after it, and the search repeats inside each part. Gaps get a bin of
    their own, and the levels of a category are grouped. A continuous label has Gaussian entropy.

    Parameters
    ----------
    stopping : "mdl" or None, default="mdl"
        "mdl" keeps a cut only if it passes Fayyad and Irani's minimum description length rule.
        None applies only the limits below.
    max_depth : int, default=None
        How many times a part may be cut again. 1 gives the single best split.
    max_bins : int, default=None
        The most bins per column, besides the one for gaps. The best cuts are made first.
    min_samples_leaf : int, default=1
        The fewest rows in a bin, counted by weight.
    min_gain : float, default=0.0
        The fewest bits that a cut must gain, per row of the part that it cuts.
    encode : {"ordinal", "onehot", "woe"}, default="ordinal"
        Bin numbers, one flag per bin, or the weight of evidence (for two classes).
    monotonic : bool, default=False
        Keep the event rate, or the mean label, monotone over a numeric column's bins.
    categorical_features : "auto", list of str or int, or mask, default="auto"
        Columns to read as unordered categories, besides those of text or category type.
    task : {"auto", "classification", "regression"}, default="auto"
        The kind of label.
    n_jobs : int, default=None
        The number of threads. None uses as many as the process is allowed.

    Attributes
    ----------
    thresholds_ : list of ndarray
        Each column's rising cut points, midway between neighbouring values; none for a category.
    gains_ : ndarray
        The bits that each column's bins gain.
    n_bins_ : ndarray of int
        Each column's number of bins, with the one for gaps if ``fit`` saw any.
    task_ : str
        "classification" or "regression".
    classes_ : ndarray or None
        The sorted classes. Of two, the second is the event.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if all were strings.

    See Also
    --------
    gain_curve : The gain of every possible cut of one column.
    information_gain : ``gains_`` as a score function.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from cmiselect import InfoGainSplitter
    >>> X, y = load_iris(return_X_y=True)
    >>> splitter = InfoGainSplitter().fit(X, y)
    >>> splitter.thresholds_[2].round(2).tolist()
    [2.45, 4.75]
    >>> splitter.binning_table(2)["bin"].tolist()
    ['below_2.45', '2.45_to_4.75', 'from_4.75']

    The single best split of each column:

    >>> InfoGainSplitter(stopping=None, max_depth=1).fit(X, y).gains_.round(2).tolist()
    [0.56, 0.28, 0.92, 0.92]
    """

    def __init__(
        self,
        *,
        stopping: str | None = "mdl",
        max_depth: int | None = None,
        max_bins: int | None = None,
        min_samples_leaf: int = 1,
        min_gain: float = 0.0,
        encode: str = "ordinal",
        monotonic: bool = False,
        categorical_features: Any = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.stopping = stopping
        self.max_depth = max_depth
        self.max_bins = max_bins
        self.min_samples_leaf = min_samples_leaf
        self.min_gain = min_gain
        self.encode = encode
        self.monotonic = monotonic
        self.categorical_features = categorical_features
        self.task = task
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the bins of every column.

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
            The columns to bin.
        y : array-like of shape (n_samples,)
            The label.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights, which act as repeated rows.

        Returns
        -------
        self : InfoGainSplitter
            The fitted splitter.
        """
        limits = self._read_limits()
        table = read_table(X, self.categorical_features)
        validate_data(self, native(X), skip_check_array=True)
        target = read_target(y, sample_weight, self.task, table.matrix.n_rows)
        self._check_target(target)
        criterion = make_criterion(target.y, target.weight, target.n_classes)
        with thread_pool(self.n_jobs):
            found = bin_columns(
                table.matrix.take_rows(target.rows), criterion, limits, self.monotonic
            )

        self._binnings = [
            describe_bins(table.described.get(j), bins) for j, bins in enumerate(found)
        ]
        self._label_scale = criterion.label_scale
        self.thresholds_ = [binning["thresholds"] for binning in self._binnings]
        self.gains_ = np.array([bins.gain for bins in found])
        self.n_bins_ = np.array([len(_shown(binning)) for binning in self._binnings])
        self.task_, self.classes_ = target.task, target.classes
        return self

    def transform(self, X: Any) -> Any:
        """Replace each value with its bin.

        Gaps and unseen levels get the ordinal code after the last bin. If ``fit`` saw no gaps,
        they get no flag under "onehot", and 0 under "woe".

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
            The same columns as in ``fit``.

        Returns
        -------
        X_binned : ndarray of float, or sparse matrix
            Sparse if ``X`` is.
        """
        check_is_fitted(self)
        data, binnings = as_container(X), self._binnings
        validate_data(self, native(data), skip_check_array=True, reset=False)
        categories = [j for j, b in enumerate(binnings) if b["kind"] in ("category", "empty")]
        spellings = {j: b["spelling"] or "point" for j, b in enumerate(binnings)}
        table = read_table(data, categories, spellings)

        def encode(batch: Array) -> Array:
            return np.vstack(
                [self._encode(bin_codes(table, j, binnings[j]), binnings[j]) for j in batch]
            )

        is_sparse = sparse.issparse(data)
        needed = self._needed(data) if is_sparse else np.ones(len(binnings), bool)
        batches = table.matrix.batches(np.flatnonzero(needed), dense=True)
        with thread_pool(self.n_jobs):
            if not is_sparse:
                return np.vstack(thread_map(encode, batches), dtype=float).T
            blocks = thread_map(lambda batch: sparse.csr_array(encode(batch), dtype=float), batches)
        binned = sparse.vstack([sparse.csr_array((0, data.shape[0])), *blocks]).T
        return type(native(data))(binned if needed.all() else put_columns(binned, needed))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the output columns: as the input, or under "onehot" as in ``age_18.5_to_42``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns, if ``fit`` saw none.

        Returns
        -------
        names : ndarray of str
            Distinct names. Those under "onehot" hold no ``[``, ``]`` or ``<``.
        """
        names = super().get_feature_names_out(input_features)
        if self.encode != "onehot":
            return names
        flags = []
        for name, binning in zip(names, self._binnings, strict=True):
            labels = bin_labels(binning)
            flags += [f"{name}_{labels[code]}" for code in _shown(binning)]
        return np.array(safe_names(flags), dtype=object)

    def binning_table(self, column: str | int) -> dict[str, Array]:
        """Describe the bins of one column.

        Parameters
        ----------
        column : str or int
            Its name or position.

        Returns
        -------
        table : dict of ndarray
            One row per bin, ready for ``pandas.DataFrame``: ``bin``, then ``lower`` and
            ``upper`` or ``levels``, ``count`` and ``entropy`` in bits. For classes there is a
            ``share_<class>`` for each, and for two of them ``woe`` and the information value
            ``iv``. For a continuous label there are ``mean`` and ``std``.
        """
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self).tolist()
        binning = self._binnings[parameters.column_positions([column], names, "column")[0]]
        table = {"bin": np.array(bin_labels(binning), dtype=object), **_bounds(binning)}
        if self.classes_ is None:
            table |= moment_summary(binning["sums"], *self._label_scale)
        else:
            table |= class_summary(binning["sums"], self.classes_.tolist())
        return {key: values[list(_shown(binning))] for key, values in table.items()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _read_limits(self) -> Limits:
        parameters.check_option("stopping", self.stopping, ("mdl", None))
        parameters.check_integer("max_depth", self.max_depth, 1, optional=True)
        parameters.check_integer("max_bins", self.max_bins, 1, optional=True)
        parameters.check_integer("min_samples_leaf", self.min_samples_leaf, 1)
        parameters.check_amount("min_gain", self.min_gain)
        parameters.check_option("encode", self.encode, ("ordinal", "onehot", "woe"))
        parameters.check_option("monotonic", self.monotonic, (False, True))
        parameters.check_n_jobs(self.n_jobs)
        mdl = self.stopping == "mdl"
        return Limits(mdl, self.max_depth, self.max_bins, self.min_samples_leaf, self.min_gain)

    def _check_target(self, target: Target) -> None:
        found = f"{target.n_classes} classes" if target.n_classes else "continuous values"
        if self.encode == "woe" and target.n_classes != 2:
            raise ValueError(f"encode='woe' needs a binary target, but y has {found}.")
        if self.monotonic and target.n_classes > 2:
            raise ValueError(
                f"monotonic=True needs a binary or continuous target, but y has {found}."
            )

    def _needed(self, X: Any) -> Array:
        """A mask of the columns of a sparse matrix whose output is not all zeros."""
        needed = np.array(
            [b["n_bins"] > 1 or b["kind"] != "number" or b["has_gaps"] for b in self._binnings]
        )
        entries = X.tocoo()
        needed[entries.col[np.isnan(entries.data)]] = True
        needed |= self.encode == "onehot"
        if self.encode != "ordinal" and needed.sum() * X.shape[0] > MAX_FILLED_CELLS:
            raise ValueError(
                f"encode={self.encode!r} would fill more than the limit of {MAX_FILLED_CELLS:,} "
                "cells of a sparse matrix. Select columns first, or use encode='ordinal'."
            )
        return needed

    def _encode(self, codes: Array, binning: Binning) -> Array:
        """The output columns (columns, rows) for one column's bins."""
        if self.encode == "onehot":
            return codes == np.array(_shown(binning))[:, None]
        return (weight_of_evidence(binning["sums"])[codes] if self.encode == "woe" else codes)[None]


def _shown(binning: Binning) -> range:
    """The codes of the bins that held rows in ``fit``."""
    return range(binning["kind"] == "empty", binning["n_bins"] + binning["has_gaps"])


def _bounds(binning: Binning) -> dict[str, Array]:
    if binning["kind"] == "category":
        return {"levels": np.fromiter([*levels_by_bin(binning), []], object)}
    cuts = binning["thresholds"]
    if cuts.dtype.kind in "mM":
        low = high = gap = np.array(["NaT"], cuts.dtype)
    else:
        cuts = cuts if cuts.dtype.kind == "f" else cuts.astype(object)
        low, high, gap = np.array([[-np.inf], [np.inf], [np.nan]])
    return {"lower": np.concatenate([low, cuts, gap]), "upper": np.concatenate([cuts, high, gap])}
