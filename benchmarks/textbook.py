"""The regression that a textbook prescribes for the first column of each dependent law."""

import numpy as np
import pandas as pd
from scipy import stats

LAGS = 13


def pvalue(sample):
    """The t-test of a lagged, a fixed-effects or a correctly specified regression."""
    X, y, absorbed = pd.DataFrame(sample.X), pd.Series(np.asarray(sample.y, float)), 0
    x, given = pd.Series(X.iloc[:, 0].to_numpy()), sample.parameters.get("include")
    if given == ["stratum"] or X.index.has_duplicates:
        effect, levels = pd.factorize(X["stratum"] if given else X.index)
        others, absorbed = [], len(levels)
        x, y = (own - own.groupby(effect).transform("mean") for own in (x, y))
    elif given:
        others = [np.tanh(X[given].sum(axis=1))]
    else:
        series = sample.fit_params.get("groups", np.zeros(len(y)))
        others = [own.groupby(series).shift(lag) for own in (x, y) for lag in range(1, LAGS + 1)]
    table = pd.concat([y, x, *others], axis=1).assign(constant=1).dropna().to_numpy()
    y, design = table[:, 0], table[:, 1:]
    coef, df = np.linalg.lstsq(design, y, rcond=None)[0], len(y) - design.shape[1] - absorbed
    variance = np.sum((y - design @ coef) ** 2) / df * np.linalg.pinv(design.T @ design)[0, 0]
    return 2 * stats.t.sf(abs(coef[0]) / np.sqrt(variance), df)
