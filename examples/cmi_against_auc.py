"""On a made-up loan book, AUC picks one signal four times and misses two that need each other.

Needs pandas and matplotlib. Writes ``comparison.png``.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cmiselect import compare_with_auc, plot

rng, n = np.random.default_rng(0), 3000
wealth, rate_change = rng.normal(size=(2, n))
loans = pd.DataFrame(
    {
        "income": np.exp(10.5 + 0.5 * wealth).round(-2),
        "tax paid": np.exp(9 + 0.5 * wealth + 0.15 * rng.normal(size=n)),
        "card limit": np.where(rng.random(n) < 0.1, np.nan, wealth + 0.4 * rng.normal(size=n)),
        "rent": 900 + 150 * wealth + 90 * rng.normal(size=n),
        "purpose": rng.choice(["car", "home", "study", "business"], n),
        "customer since": pd.Timestamp("2015") + pd.to_timedelta(rng.integers(3000, size=n), "D"),
        "rate type": rng.choice(["fixed", "floating"], n),
        "rate change": rate_change,
        "branch": rng.choice([f"B{i}" for i in range(30)], n),
    }
)
risk = (
    -1.3 * wealth
    + 1.2 * (loans["purpose"] == "business")
    + 0.9 * (loans["customer since"] > "2020")
    + np.where(loans["rate type"] == "floating", 1.2, -1.2) * rate_change
)
defaulted = risk + rng.logistic(size=n) > 1.5

comparison = compare_with_auc(loans, defaulted, max_features=5)
print(comparison)

figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.4), layout="constrained")
plot.plot_features(comparison, ax=left)
plot.plot_comparison(comparison, ax=right)
figure.savefig("comparison.png", dpi=130)
