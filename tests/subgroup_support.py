"""A mixed table, and a brute-force reference for its subgroups."""

import numpy as np
import pandas as pd


def make_mixed_table(seed, row_count=120):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "Age": rng.integers(18, 70, row_count),
            "Home": rng.choice(["rent", "own", "parents"], row_count),
            "Income": rng.lognormal(4, 1, row_count).round(1),
            "Smoker": rng.random(row_count) < 0.4,
        }
    )
    X.loc[rng.random(row_count) < 0.2, "Income"] = np.nan
    X.loc[rng.random(row_count) < 0.1, "Home"] = None
    return X


def match_condition(X, condition):
    column = X[condition.column]
    if condition.operator == "is missing":
        return column.isna().to_numpy()
    compare = {"<=": column.le, ">": column.gt, "=": column.eq}[condition.operator]
    return compare(condition.value).to_numpy()


def match_subgroups(X, patterns):
    """Return a mask of the rows of X for each of `patterns`, computed by pandas."""
    conditions = {condition for pattern in patterns for condition in pattern.conditions}
    masks = {condition: match_condition(X, condition) for condition in conditions}
    return np.array([np.all([masks[c] for c in each.conditions], axis=0) for each in patterns])
