"""The supervised binner."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cmiselect._core.binning.criteria import Criterion
from cmiselect._core.binning.cuts import Limits
from cmiselect._core.binning.weights import make_criterion
from cmiselect._core.data.matrix import Array
from cmiselect._core.runtime.threads import thread_map, thread_pool
from cmiselect._input import parameters
from cmiselect._input.binning import options
from cmiselect._input.binning.binned import Binning, bin_codes, shown_codes
from cmiselect._input.binning.fitting import Plan, fit_binnings
from cmiselect._input.binning.labels import bin_labels, safe_names
from cmiselect._input.binning.lazy import as_lazy, transform_lazily
from cmiselect._input.binning.migration import migrate
from cmiselect._input.binning.sql import select_statement
from cmiselect._input.binning.tables import Labels, NewRows, fitted_table, new_table
from cmiselect._input.container import as_container, native
from cmiselect._input.lazy.reading import load
from cmiselect._input.names import check_columns
from cmiselect._input.output import keeps_lazy, put_columns
from cmiselect._input.table import Table, read_table
from cmiselect._input.target import read_target

# Encodings that give zeros a value fill a sparse matrix, at 12 bytes a cell.
MAX_FILLED_CELLS = 200_000_000


@keeps_lazy
class InfoGainSplitter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Bin each column at the thresholds that gain the most information about the label.

    The search is exact. Rows with x < t go left, the gain is the entropy before the cut less
    the expected entropy after it, and the search repeats inside each part. Gaps get a bin of
    their own, and the levels of a category are grouped. A continuous label has Gaussian entropy.

    Parameters
    ----------
    stopping : "auto", "mdl" or None, default="auto"
        "auto" keeps the cuts that a test supports, corrected for the search, and gives a frequent
        value that differs from its neighbours a bin of its own. "mdl" keeps a cut only if it
        passes Fayyad and Irani's stricter rule. None applies only the limits below.
    max_depth : int, default=None
        How many times a part may be cut again. 1 gives the single best split.
    max_bins : int, default=None
        The most bins per column, besides those for gaps and special values. The best cuts are
        made first.
    min_samples_leaf : int or float, default=1
        The fewest rows in a bin, counted by weight; or below 1, its least share of all rows.
    min_gain : float, default=0.0
        The fewest bits that a cut must gain, per row of the part that it cuts.
    encode : {"ordinal", "onehot", "woe"}, default="ordinal"
        Bin numbers, one flag per bin, or the weight of evidence (for two classes).
    monotonic : bool or dict, default=False
        Keep the event rate, or the mean label, monotone over a numeric column's ordinary bins.
        A dict gives each column 1 for rising, -1 for falling, or True for whichever fits better.
    special_values : list or dict, default=None
        Values that each get a bin of their own, in every column or in a dict by column.
    cuts : dict, default=None
        By column, rising thresholds or groups of levels, which replace the search and its
        limits. Levels that are in no group share one more bin.
    pos_label : object, default=None
        The event, among two classes. By default it is the second of ``classes_``.
    categorical_features : "auto", list of str or int, or mask, default="auto"
        Columns to read as unordered categories, besides those of text or category type.
    task : {"auto", "classification", "regression"}, default="auto"
        The kind of label.
    n_jobs : int, default=None
        The number of threads. None uses as many as the process is allowed.

    Attributes
    ----------
    thresholds_ : tuple of ndarray
        Each column's rising cut points, midway between neighbouring values; none for a category.
        They are read-only: to change them, pass ``cuts`` and fit again.
    gains_ : ndarray
        The bits that each column's bins gain.
    n_bins_ : ndarray of int
        Each column's number of bins, with the special ones, and one for gaps if ``fit`` saw any.
    n_samples_ : int
        The number of rows that the fit rests on. Whole-number weights count as rows.
    task_ : str
        "classification" or "regression".
    classes_ : ndarray or None
        The sorted classes.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if all were strings.

    See Also
    --------
    gain_curve : The gain of every possible cut of one column.
    information_gain : The gain of each column, as a score function.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from cmiselect import InfoGainSplitter
    >>> X, y = load_iris(return_X_y=True)
    >>> splitter = InfoGainSplitter(stopping="mdl").fit(X, y)
    >>> splitter.thresholds_[2].round(2).tolist()
    [2.45, 4.75]
    >>> splitter.binning_table(2)["bin"].tolist()
    ['below_2.45', '2.45_to_4.75', 'from_4.75']

    The single best split of each column:

    >>> InfoGainSplitter(stopping=None, max_depth=1).fit(X, y).gains_.round(2).tolist()
    [0.56, 0.28, 0.92, 0.92]

    Thresholds of your own for one column, and a bin for one of its values:

    >>> splitter = InfoGainSplitter(cuts={3: [1, 2]}, special_values={3: [0.2]}).fit(X, y)
    >>> splitter.binning_table(3)["bin"].tolist()
    ['below_1', '1_to_2', 'from_2', 'special_0.2']
    """

    def __init__(
        self,
        *,
        stopping: str | None = "auto",
        max_depth: int | None = None,
        max_bins: int | None = None,
        min_samples_leaf: float = 1,
        min_gain: float = 0.0,
        encode: str = "ordinal",
        monotonic: bool | Mapping[Any, bool | int] = False,
        special_values: Any = None,
        cuts: Mapping[Any, Any] | None = None,
        pos_label: Any = None,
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
        self.special_values = special_values
        self.cuts = cuts
        self.pos_label = pos_label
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
            Whole numbers act as repeated rows. Other weights are relative.

        Returns
        -------
        self : InfoGainSplitter
            The fitted splitter.
        """
        self._check_parameters()
        X, y, _, sample_weight, *_ = load(X, y, None, sample_weight)
        data = as_container(X)
        table = read_table(data, self.categorical_features)
        target = read_target(y, sample_weight, self.task, table.matrix.n_rows, table.matrix)
        event = options.read_event(self.pos_label, target.classes)
        trends = options.read_trends(self.monotonic, table, event)
        found = options.label_kind(target.classes)
        if self.encode == "woe" and target.n_classes != 2:
            raise ValueError(f"encode='woe' needs a binary target, but y has {found}.")
        if trends and target.n_classes > 2:
            raise ValueError(f"monotonic needs a binary or continuous target, but y has {found}.")
        specials = options.read_specials(self.special_values, table)
        cuts = options.read_cuts(self.cuts, table)
        check_columns(self, X, reset=True)

        criterion = make_criterion(target.y, target.weight, target.n_classes)
        plan = Plan(self._limits(criterion), trends, specials, cuts)
        with thread_pool(self.n_jobs):
            self._binnings, self.gains_ = fit_binnings(data, table, target.rows, criterion, plan)
        self._event, self._unit, self._label_scale = event, criterion.unit, criterion.label_scale
        self._smoothing: float | None = None
        self.n_bins_ = np.array([len(shown_codes(binning)) for binning in self._binnings])
        self.n_samples_ = int(criterion.copies.sum())
        self.task_, self.classes_ = target.task, target.classes
        self._freeze()
        return self

    @property
    def thresholds_(self) -> tuple[Array, ...]:
        """Each column's rising cut points."""
        check_is_fitted(self)
        return self._thresholds

    def transform(self, X: Any) -> Any:
        """Replace each value with its bin.

        Gaps and unseen levels get the ordinal code after the last bin. If ``fit`` saw no gaps,
        they get no flag under "onehot", and 0 under "woe".

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
            The same columns as in ``fit``. A lazy frame of polars, Dask or DuckDB may have
            other columns too.

        Returns
        -------
        X_binned : ndarray of float, sparse matrix or lazy frame
            Sparse if ``X`` is, and lazy if ``X`` is.
        """
        check_is_fitted(self)
        binnings = self._binnings
        if (frame := as_lazy(X)) is not None:
            names, outputs = getattr(self, "feature_names_in_", None), map(self._outputs, binnings)
            return transform_lazily(frame, names, binnings, outputs, self.get_feature_names_out())
        data = as_container(X)
        table = self._read_again(data)

        def encode(batch: Array) -> Array:
            return np.vstack(
                [self._outputs(binnings[j]).take(self._codes(table, j), axis=1) for j in batch]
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
            flags += [f"{name}_{labels[code]}" for code in shown_codes(binning)]
        return np.array(safe_names(flags), dtype=object)

    def binning_table(
        self, column: str | int, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> dict[str, Array]:
        """Describe the bins of one column, on the fitted rows or on new ones.

        Parameters
        ----------
        column : str or int
            Its name or position.
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_features), default=None
            New rows, with the same columns as in ``fit``.
        y : array-like of shape (n_samples,), default=None
            Their labels. Without them, new rows are only counted.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        table : dict of ndarray
            One row per bin, ready for ``pandas.DataFrame``: ``bin``, then ``lower`` and
            ``upper`` or ``levels``, ``count`` and ``entropy`` in bits. For classes there is a
            ``share_<class>`` for each, and for two of them ``woe`` and the information value
            ``iv``. For a continuous label there are ``mean`` and ``std``. New rows also get
            ``psi``, each bin's term of the population stability index.
        """
        check_is_fitted(self)
        j = parameters.column_positions([column], self._names(), "column")[0]
        binning, new = self._binnings[j], self._new_rows(X, y, sample_weight)
        if new is None:
            return fitted_table(binning, self._labels())
        table, rows = new
        return new_table(binning, self._labels(), rows, rows.sums(self._codes(table, j), binning))

    def summary(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> dict[str, Array]:
        """Describe every column in one row, on the fitted rows or on new ones.

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_features), default=None
            New rows, with the same columns as in ``fit``.
        y : array-like of shape (n_samples,), default=None
            Their labels. Without them, ``gain`` and ``iv`` of new rows are NaN.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        summary : dict of ndarray
            ``feature``, ``n_bins``, ``gain`` in bits, the information value ``iv`` (NaN unless
            there are two classes), and the population stability index ``psi`` against the
            fitted rows.
        """
        check_is_fitted(self)
        fitted = labels = self._labels()
        sums = [binning["sums"] for binning in self._binnings]
        gains = self.gains_.tolist()
        if (new := self._new_rows(X, y, sample_weight)) is not None:
            (table, rows), labels = new, new[1].labels
            sums = [rows.sums(self._codes(table, j), b) for j, b in enumerate(self._binnings)]
            gains = [rows.criterion.partition_gain(s) if rows.labelled else np.nan for s in sums]
        pairs = zip(self._binnings, map(labels.sizes, sums), strict=True)
        return {
            "feature": np.array(self._names(), dtype=object),
            "n_bins": self.n_bins_.copy(),
            "gain": np.array(gains),
            "iv": np.array(
                [labels.evidence(s)[1].sum() if labels.binary else np.nan for s in sums]
            ),
            "psi": np.array([fitted.stability(*pair).sum() for pair in pairs]),
        }

    def to_sql(self, table: str | tuple[str, ...]) -> str:
        """Write ``transform`` as one SQL statement, which runs on SQLite and DuckDB.

        Parameters
        ----------
        table : str or tuple of str
            The name of a table that holds the columns as ``fit`` saw them, or its parts, as in
            ``("schema", "loans")``. It is quoted, as every name and level is.

        Returns
        -------
        sql : str
            A ``SELECT`` whose columns are ``get_feature_names_out()``.
        """
        check_is_fitted(self)
        outputs, names = map(self._outputs, self._binnings), self.get_feature_names_out()
        return select_statement(table, self._names(), self._binnings, outputs, names)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate(state))
        if hasattr(self, "_binnings"):
            self._freeze()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _freeze(self) -> None:
        """Make the fitted arrays read-only, since counts and gains would not follow an edit."""
        self._thresholds = tuple(binning["thresholds"] for binning in self._binnings)
        for array in (*self._thresholds, self.gains_, self.n_bins_, self.classes_):
            if array is not None:
                array.flags.writeable = False

    def _check_parameters(self) -> None:
        parameters.check_option("stopping", self.stopping, ("auto", "mdl", None))
        parameters.check_integer("max_depth", self.max_depth, 1, optional=True)
        parameters.check_integer("max_bins", self.max_bins, 1, optional=True)
        leaf = self.min_samples_leaf
        if not (
            leaf >= 1 if parameters.is_integer(leaf) else isinstance(leaf, Real) and 0 < leaf < 1
        ):
            raise ValueError(
                "min_samples_leaf must be an integer of at least 1, or a share between 0 and 1; "
                f"got {leaf!r}."
            )
        parameters.check_amount("min_gain", self.min_gain)
        parameters.check_option("encode", self.encode, ("ordinal", "onehot", "woe"))
        parameters.check_n_jobs(self.n_jobs)

    def _limits(self, criterion: Criterion) -> Limits:
        leaf = self.min_samples_leaf
        if leaf < 1:
            leaf *= float(criterion.size(criterion.total))
        elif leaf == 1:  # one row is always enough, however light it is
            leaf = min(leaf, criterion.weight.min())
        return Limits(self.stopping, self.max_depth, self.max_bins, leaf, self.min_gain)

    def _names(self) -> list[str]:
        return OneToOneFeatureMixin.get_feature_names_out(self).tolist()

    def _labels(self) -> Labels:
        return Labels(self.classes_, self._event, self._unit, self._label_scale, self._smoothing)

    def _read_again(self, data: Any) -> Table:
        """Read each column as the kind that it was in ``fit``."""
        check_columns(self, data, reset=False)
        categories = [j for j, b in enumerate(self._binnings) if b["kind"] in ("category", "empty")]
        spellings = {j: b["spelling"] or "point" for j, b in enumerate(self._binnings)}
        return read_table(data, categories, spellings)

    def _new_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, NewRows] | None:
        if X is None:
            if y is not None or sample_weight is not None:
                raise ValueError("y and sample_weight describe new rows, so they need X too.")
            return None
        table = self._read_again(as_container(X))
        return table, NewRows(self._labels(), table.matrix.n_rows, y, sample_weight)

    def _codes(self, table: Table, j: int) -> Array:
        return bin_codes(table.column(j), table.names[j], self._binnings[j])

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

    def _outputs(self, binning: Binning) -> Array:
        """The value of each output column for each of a column's codes: (columns, codes)."""
        if self.encode == "woe":
            return self._labels().evidence(binning["sums"])[0][None]
        codes = np.arange(binning["n_bins"] + 1)
        return (
            codes == np.array(shown_codes(binning))[:, None]
            if self.encode == "onehot"
            else codes[None]
        )
