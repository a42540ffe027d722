"""The estimate of conditional mutual information, on its own."""

from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
from scipy.special import stdtrit
from sklearn.model_selection import TimeSeriesSplit

from cmiselect._core.data.matrix import Array
from cmiselect._core.independence.pvalue import pvalue
from cmiselect._core.models.crossfit import Problem
from cmiselect._core.runtime.cluster import mapper
from cmiselect._core.runtime.threads import thread_pool
from cmiselect._input import parameters
from cmiselect._input.container import as_columns
from cmiselect._input.lazy.reading import load, split_given
from cmiselect._input.order import warn_of_order
from cmiselect._input.problem import make_problem, read_data, read_rows
from cmiselect._input.table import Table, read_columns

# The estimate uses this many rows at most.
MAX_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class CMIResult:
    """An estimate of conditional mutual information.

    Attributes
    ----------
    value : float
        The mean fall in held-out log-loss. It can be slightly negative when the truth is zero.
    se : float
        Its standard error, which counts weights and groups.
    pvalue : float
        For the hypothesis that ``x`` and ``y`` are independent given the other columns. It
        comes from a test with far more power than ``value / se``.
    unit : str
        "nats" or "bits".
    pointwise : ndarray of shape (n_samples,)
        Each row's gain; their weighted mean is ``value``. NaN for a row that was not scored.
    df : float
        The degrees of freedom of ``se``: the effective number of rows or groups, less one.
    n_samples : int
        The number of rows that the estimate rests on.
    """

    value: float
    se: float
    pvalue: float
    unit: str
    pointwise: Array = field(repr=False)
    df: float = field(repr=False)
    n_samples: int = field(repr=False)

    def confidence_interval(self, confidence_level: float = 0.95) -> tuple[float, float]:
        """Give a two-sided interval for ``value``.

        Parameters
        ----------
        confidence_level : float, default=0.95
            How often such intervals should cover the truth.

        Returns
        -------
        low, high : float
            The ends of the interval.
        """
        parameters.check_probability("confidence_level", confidence_level)
        reach = float(stdtrit(self.df, (1 + confidence_level) / 2)) * self.se
        return self.value - reach, self.value + reach


def conditional_mutual_info(
    x: Any,
    y: Any,
    given: Any = None,
    *,
    estimator: Any = "auto",
    loss: str = "log_loss",
    cv: Any = 5,
    groups: Any = None,
    sample_weight: Any = None,
    task: str = "auto",
    unit: str = "nats",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> CMIResult:
    """Estimate I(x; y | given): what ``x`` says of ``y`` that ``given`` does not.

    The estimate is the fall in held-out log-loss when a model of ``y`` gets ``x`` as well as
    ``given``. Both models are fitted afresh, so the value can differ a little from the gain in
    `CMISelector`'s ``path_``, which comes from a running cross-fit.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_columns)
        A column, or several. For a lazy frame, the other arguments are names of its columns,
        and ``x`` stands for the rest of them.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The label, as in `CMISelector`.
    given : array-like of shape (n_samples,) or (n_samples, n_columns), default=None
        The columns to condition on. None gives the plain mutual information.
    estimator : "auto", "linear" or estimator, default="auto"
        The model, as in `CMISelector`.
    loss : {"log_loss", "squared_error", "poisson"}, default="log_loss"
        "log_loss" measures information about the whole distribution of ``y``. The others ask
        about its mean alone, and give half the log of a ratio of deviances.
    cv : int, splitter or iterable of splits, default=5
        The folds, as in `CMISelector`.
    groups : array-like of shape (n_samples,), default=None
        Marks rows that are not independent.
    sample_weight : array-like of shape (n_samples,), default=None
        Relative weights.
    task : {"auto", "classification", "regression"}, default="auto"
        The kind of label.
    unit : {"nats", "bits"}, default="nats"
        The unit of the result.
    n_jobs : int, default=None
        The number of threads. None uses as many as the process is allowed.
    random_state : int, RandomState or None, default=0
        Seeds the folds and all sampling.

    Returns
    -------
    result : CMIResult
        The ``value``, ``se``, ``pvalue``, ``confidence_interval()`` and ``pointwise`` gains.

    Examples
    --------
    A noisy copy says much about ``y`` alone, and nothing given the original:

    >>> import numpy as np
    >>> from cmiselect import conditional_mutual_info
    >>> rng = np.random.default_rng(0)
    >>> z, noise, error = rng.normal(size=(3, 4000))
    >>> copy, y = z + noise, z + error
    >>> round(conditional_mutual_info(copy, y).value, 1)
    0.1
    >>> conditional_mutual_info(copy, y, given=z).pvalue > 0.05
    True
    """
    parameters.check_n_jobs(n_jobs)
    size = parameters.nats_per(unit)
    seed = parameters.draw_seed(random_state)
    loaded = load(x, y, groups, sample_weight, seed, ordered=isinstance(cv, TimeSeriesSplit))
    table, n_new = _read_both(*split_given(loaded, given))
    columns = tuple(range(table.matrix.n_columns))
    new, old = columns[:n_new], columns[n_new:]
    loaded = loaded._replace(X=_as_one_frame(*split_given(loaded, given)))
    with thread_pool(n_jobs):
        data = read_data(loaded, table, estimator=estimator, loss=loss, task=task)
        rows = read_rows(data, cv, seed, MAX_ROWS)
        problem = make_problem(rows, estimator, loss)
        old += problem.sample.stratum_means(old, new)
        before, after = mapper(problem)(Problem.refit, [(old,), (old + new,)])
        if problem.has_lost(before, after):
            after = problem.update(before, new, trees=False)
        gain, found = problem.gain(before, after), pvalue(problem, before, new)
    warn_of_order(problem, before, new, stacklevel=3)
    pointwise = np.append(gain.pointwise, np.nan)[rows.place] / size
    return CMIResult(
        gain.value / size, gain.se / size, found, unit, pointwise, gain.df, rows.n_used
    )


def _read_both(x: Any, given: Any) -> tuple[Table, int]:
    """One table of the new columns and then the given ones, and the number of new ones."""
    new = read_columns(x, "x")
    if given is None or np.shape(given)[1:] == (0,):
        return new, len(new.names)
    old = read_columns(given, "given")
    if old.matrix.n_rows != new.matrix.n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: x has {new.matrix.n_rows}, and given has "
            f"{old.matrix.n_rows}."
        )
    names = new.names + [f"given {name}" if name in new.names else name for name in old.names]
    return Table(new.matrix.beside(old.matrix), names, {}), len(new.names)


def _as_one_frame(x: Any, given: Any) -> Any:
    """What a splitter and an estimator see: both arguments if they are frames alike, or else x."""
    parts = [(x, "x")] if given is None else [(x, "x"), (given, "given")]
    first, *rest = (nw.from_native(as_columns(*part), pass_through=True) for part in parts)
    if not isinstance(first, nw.DataFrame):
        return x
    for other in rest:
        alike = isinstance(other, nw.DataFrame) and other.implementation is first.implementation
        if alike and not set(other.columns) & set(first.columns):
            return first.with_columns(other[:, j] for j in range(other.shape[1])).to_native()
    return first.to_native()
