"""The estimate of conditional mutual information, on its own."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from cmiselect._core.data.matrix import Array
from cmiselect._core.independence.pvalue import pvalue
from cmiselect._core.runtime.threads import thread_pool
from cmiselect._core.runtime.cluster import mapper
from cmiselect._core.models.crossfit import Problem
from cmiselect._input import parameters
from cmiselect._input.problem import prepare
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
    """

    value: float
    se: float
    pvalue: float
    unit: str
    pointwise: Array = field(repr=False)
    df: float = field(repr=False)
    n_samples: int = field(repr=False, default=0)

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
    ``given``. For a continuous ``y`` it is half the log of the ratio of squared errors. On the
    same folds it equals the gain in `CMISelector`'s ``path_``, unless the table has copied rows
    that these columns alone do not reveal.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_columns)
        A column, or several.
    y : array-like of shape (n_samples,)
        The label.
    given : array-like of shape (n_samples,) or (n_samples, n_columns), default=None
        The columns to condition on. None gives the plain mutual information.
    estimator : "auto", "linear" or estimator, default="auto"
        The model, as in `CMISelector`.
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
    table = read_columns(x, "x")
    matrix, names = table.matrix, table.names
    if given is not None and np.shape(given)[1:] != (0,):
        known = read_columns(given, "given")
        if known.matrix.n_rows != matrix.n_rows:
            raise ValueError(
                f"Found inconsistent numbers of samples: x has {matrix.n_rows}, and given has "
                f"{known.matrix.n_rows}."
            )
        matrix, names = matrix.beside(known.matrix), names + known.names
    columns = tuple(range(matrix.n_columns))
    new, old = columns[: len(table.names)], columns[len(table.names) :]
    with thread_pool(n_jobs):
        problem, rows = prepare(
            Table(matrix, names, {}),
            x,
            y,
            groups=groups,
            sample_weight=sample_weight,
            estimator=estimator,
            loss=loss,
            cv=cv,
            task=task,
            random_state=random_state,
            max_rows=MAX_ROWS,
        )
        old += problem.sample.stratum_means(old, new)
        before, after = mapper(problem)(Problem.refit, [(old,), (old + new,)])
        gain, found = problem.gain(before, after), pvalue(problem, before, new)
    pointwise = np.append(gain.pointwise, np.nan)[rows.place] / size
    return CMIResult(gain.value / size, gain.se / size, found, unit, pointwise, gain.df, rows.n_used)
