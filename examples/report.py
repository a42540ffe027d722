"""From a raw frame to a report that says why each column was kept or dropped."""

import numpy as np
import pandas as pd

from cmiselect import CMISelector, explain_selection

rng, n = np.random.default_rng(0), 3000
tenure, fee = rng.integers(1, 73, n), rng.uniform(20, 110, n).round(2)
contract = rng.choice(["monthly", "one year", "two years"], n, p=[0.55, 0.2, 0.25])
customers = pd.DataFrame(
    {
        "customer": [f"C{i:05d}" for i in range(n)],
        "tenure": tenure,
        "monthly_fee": fee,
        "total_paid": [f"${total:,.2f}" for total in tenure * fee * rng.normal(1, 0.05, n)],
        "contract": contract,
        "paperless": rng.random(n) < np.where(contract == "monthly", 0.8, 0.3),
        "complaints": np.where(rng.random(n) < 0.1, np.nan, rng.poisson(0.6, n)),
        "region": rng.choice(["north", "south", "east", "west"], n),
        "age": rng.integers(18, 85, n),
    }
)
risk = 1.4 * (contract == "monthly") - 0.04 * tenure + 0.025 * fee - 2.2
churned = risk + 0.6 * customers["complaints"].fillna(0) + rng.logistic(size=n) > 0

selector = CMISelector().fit(customers, churned)
print(explain_selection(selector, customers, churned, n_resamples=10))
