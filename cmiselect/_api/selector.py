"""The feature selector."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cmiselect._api.search import feature_name, read_arguments, search
from cmiselect._core.data.features import flatten
from cmiselect._core.data.matrix import Array
from cmiselect._core.search.path import Pick
from cmiselect._input.names import check_columns
from cmiselect._input.output import keeps_lazy, restore_columns, select_columns


@keeps_lazy
class CMISelector(SelectorMixin, BaseEstimator):
    """Greedy forward selection by conditional mutual information.

    Each step takes the feature with the largest I(X_j; Y | selected), measured as the fall in
    held-out log-loss when a cross-fitted model gets that feature too. Text, categories, dates
    and gaps need no encoding.

    Parameters
    ----------
    n_features_to_select : "auto", "significant", int or float, default="auto"
        "auto" keeps enough features to hold the table's information about the label.
        "significant" keeps only those that a test of conditional independence proves. A number
        is how many to keep, or what fraction; the first k picks are the same at every depth.
    estimator : "auto", "linear" or estimator, default="auto"
        The model whose loss is measured. "auto" stacks boosted trees with smooth models.
        "linear" is faster, and suits a linear final model. A classifier needs ``predict_proba``.
    loss : {"log_loss", "squared_error", "poisson"}, default="log_loss"
        "log_loss" asks about the label's whole distribution, and the others about its mean
        alone. A regressor as ``estimator`` turns "log_loss" into "squared_error".
    search : {"screened", "exhaustive"}, default="screened"
        Cross-fit only the finalists of a fast screen, or every candidate at every step.
    cv : int, splitter or iterable of splits, default=5
        An integer gives shuffled folds, stratified for classes, that keep each group whole.
        Rows are in time order if every split trains on the past, or if ``X`` has a sorted date
        index; an integer then gives contiguous blocks.
    alpha : float, default=0.05
        For "significant", the chance of keeping any feature that adds nothing. For "auto", the
        chance of keeping anything when no feature tells anything.
    tol : float, default=None
        For "auto" and "significant", also stop when a step gains fewer nats than this.
    include : list of str or int, default=None
        Columns that are always kept. They come first, and count towards the total.
    feature_groups : list of lists of str or int, default=None
        Columns that enter together and count as one feature, such as a one-hot block.
    categorical_features : "auto", list of str or int, or mask, default="auto"
        Columns to read as unordered categories, besides those of text or category type.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" goes by the estimator if one is given, and otherwise by the values of ``y``.
    memory : str, path or joblib.Memory, default=None
        Where to save each step, so that fits at other depths go on from it.
    n_jobs : int, default=None
        The number of threads. None uses as many as the process is allowed. Results never
        depend on it.
    random_state : int, RandomState or None, default=0
        Seeds the folds and all sampling.
    verbose : bool, default=False
        Show a progress bar with the latest pick and its gain.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the kept columns, in the order picked.
    support_ : ndarray of bool
        A mask of the kept columns.
    ranking_ : ndarray of int
        A rank for every column, from 1: the picks in their order, then the others by what they
        would add to the picks.
    path_ : dict of ndarray
        One row per kept feature, ready for ``pandas.DataFrame``: ``feature``, its ``gain`` in
        nats given the rows above, ``gain_se``, ``pvalue``, ``total_gain``, the ``runner_up``, and
        the ``partner`` with which it entered as a pair, if any. P-values are corrected to the
        scale of ``alpha``. That of a proved feature is given the other proved ones, and any other
        is given the rows above; a pick that shows nothing at all is not tested, and gets 1. The
        gain of a winner among many is optimistic.
    remaining_gain_ : float
        The nats that the dropped columns are estimated to hold, given the kept ones.
    stop_reason_ : str
        Which rule ended the search, and what the backward pass dropped.
    task_ : str
        "classification", "regression", "survival" or "multioutput".
    n_features_to_select_ : int
        The number of features kept.
    n_samples_in_ : int
        The number of rows in the table.
    n_samples_used_ : int
        The number of them that the results rest on.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if all were strings.

    See Also
    --------
    conditional_mutual_info : The same estimate, for columns of your choice.
    explain_selection : Why each column was kept or dropped.
    compare_with_auc : This selection beside marginal-AUC screening.

    Examples
    --------
    Column 1 nearly repeats column 0, and columns 2 and 3 matter only together:

    >>> import numpy as np
    >>> from cmiselect import CMISelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1000, 20))
    >>> X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    >>> y = X[:, 0] + X[:, 2] * X[:, 3] + 0.5 * rng.normal(size=1000)
    >>> CMISelector().fit(X, y).get_feature_names_out().tolist()
    ['x0', 'x2', 'x3']

    Ask for a fixed depth instead:

    >>> CMISelector(1).fit_transform(X, y).shape
    (1000, 1)
    """

    # With metadata routing on, groups arrive without a request, as they do at a splitter.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012 - scikit-learn's convention

    def __init__(
        self,
        n_features_to_select: str | float = "auto",
        *,
        estimator: Any = "auto",
        loss: str = "log_loss",
        search: str = "screened",
        cv: Any = 5,
        alpha: float = 0.05,
        tol: float | None = None,
        include: Any = None,
        feature_groups: Any = None,
        categorical_features: Any = "auto",
        task: str = "auto",
        memory: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.estimator = estimator
        self.loss = loss
        self.search = search
        self.cv = cv
        self.alpha = alpha
        self.tol = tol
        self.include = include
        self.feature_groups = feature_groups
        self.categorical_features = categorical_features
        self.task = task
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Select features.

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
            The candidate columns. For a lazy frame of polars, Dask or DuckDB, the other
            arguments are names of its columns, and about 150,000 rows are drawn if it has more.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Classes, an ordered category, numbers, a table of up to 64 of these, or a record
            array of events and times.
        groups : array-like of shape (n_samples,), default=None
            Marks rows that are not independent. They go to the splitter, and count in the
            standard errors and the test.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. A row of weight zero is as if absent.

        Returns
        -------
        self : CMISelector
            The fitted selector.
        """
        data = read_arguments(self, X, y, groups, sample_weight)
        found = search(self, data, show=self.verbose)
        names, picks = data.table.names, found.picks
        check_columns(self, data.X, reset=True)
        self.selected_ = np.array(flatten(pick.feature for pick in picks), dtype=np.intp)
        self.support_ = np.isin(np.arange(len(names)), self.selected_)
        self.ranking_ = found.ranking
        self.path_ = _path_table(picks, names)
        self.remaining_gain_ = found.remaining_gain
        self.stop_reason_ = found.reason
        self.task_ = data.task
        self.n_features_to_select_ = len(picks)
        self.n_samples_in_, self.n_samples_used_ = data.n_rows, found.n_used
        if not picks:
            warnings.warn(f"No features were selected. {self.stop_reason_}", stacklevel=2)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected columns, in their order in ``fit`` and with their values untouched.

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
            The same columns as in ``fit``, or a frame of just the selected ones, in any order.
            A lazy frame needs the selected columns, and may have any others.

        Returns
        -------
        X_selected : ndarray, sparse matrix or dataframe
            Under ``set_output``, a frame keeps its types and index. A lazy frame stays lazy.
        """
        check_is_fitted(self)
        library = getattr(self, "_output", None) or get_config()["transform_output"]
        return select_columns(self, X, library)

    def inverse_transform(self, X: Any) -> Any:
        """Put the selected columns back in their places, with zeros in the others.

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_selected)
            The output of ``transform``.

        Returns
        -------
        X_original : ndarray or sparse matrix of shape (n_samples, n_features)
            ``X`` with columns of zeros inserted.
        """
        return restore_columns(self, X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what ``transform`` returns.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            The kind of table. None leaves the setting as it is.

        Returns
        -------
        self : CMISelector
            This selector.
        """
        # scikit-learn has no public way to read the setting back, so it is noted here too.
        if transform is not None:
            self._output = transform
        return super().set_output(transform=transform)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Give a selector from before 0.3 the parameters that do what it did, and a ranking."""
        if "loss" not in state:
            depth, regression = state["n_features_to_select"], state.get("task_") == "regression"
            state = state | {
                "n_features_to_select": "significant" if depth == "auto" else depth,
                "loss": "squared_error" if regression else "log_loss",
            }
            if "selected_" in state:
                ranking = np.full(len(state["support_"]), len(state["selected_"]) + 1)
                ranking[state["selected_"]] = np.arange(1, len(state["selected_"]) + 1)
                unknown = ("remaining_gain_", "n_samples_in_", "n_samples_used_")
                state |= {"ranking_": ranking, **dict.fromkeys(unknown, np.nan)}
        super().__setstate__(state)

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_output(transform=getattr(self, "_output", None))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_


def _path_table(rows: tuple[Pick, ...], names: list[str]) -> dict[str, Array]:
    gain = np.array([row.gain for row in rows])
    return {
        "feature": np.array([feature_name(row.feature, names) for row in rows], dtype=object),
        "gain": gain,
        "gain_se": np.array([row.se for row in rows]),
        "pvalue": np.array([row.pvalue for row in rows]),
        "total_gain": np.cumsum(gain),
        "runner_up": np.array([feature_name(row.runner_up, names) for row in rows], dtype=object),
        "partner": np.array([feature_name(row.partner, names) for row in rows], dtype=object),
    }
