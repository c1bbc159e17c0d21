"""Error rates on categorical tables in each input format: python calibrate_categories.py"""

import numpy as np
import pandas as pd
from _common import load_attributes, print_table
from joblib import Parallel, delayed

from skperm import ItemsetMiner, ShuffleNull, SignificanceWrapper, SwapNull

N_TRIALS = 400
N_ROWS = 1000
FORMATS = {
    "text": lambda X, flags: X,
    "dummies": lambda X, flags: pd.get_dummies(X),
    "text and flags": lambda X, flags: X.join(flags),
    "dummies and flags, unnamed": lambda X, flags: pd.get_dummies(X).join(flags).to_numpy(),
}


def run_trial(mushroom, input_format, null, seed):
    """Return whether scrambled data have a significant itemset, and whether a planted pair is
    found.
    """
    rng = np.random.default_rng(seed)
    columns = rng.choice(mushroom.columns[mushroom.nunique() > 1], 6, replace=False)
    X = pd.DataFrame({name: rng.choice(mushroom[name], N_ROWS) for name in columns})
    X["color"], X["size"] = (rng.choice(list("abc"), N_ROWS) for _ in range(2))
    flags = pd.DataFrame(rng.random((N_ROWS, 6)) < rng.uniform(0.1, 0.5, 6)).add_prefix("flag")
    test = SignificanceWrapper(ItemsetMiner(), null, n_resamples=99, random_state=10**6 + seed)
    has_false_positive = test.fit(FORMATS[input_format](X, flags)).significant_.any()
    X.loc[rng.random(N_ROWS) < 0.12, ["color", "size"]] = "a"
    test.fit(FORMATS[input_format](X, flags))
    colors, sizes = test.null_.one_hot_[-2:]
    return has_false_positive, frozenset([colors[0], sizes[0]]) in set(
        test.patterns_[test.significant_]
    )


if __name__ == "__main__":
    mushroom = load_attributes("mushroom")
    rows = []
    for input_format in FORMATS:
        for null in (SwapNull(size_classes=False), ShuffleNull()):
            trials = Parallel(-1)(
                delayed(run_trial)(mushroom, input_format, null, seed) for seed in range(N_TRIALS)
            )
            false_positive_rate, power = np.mean(trials, axis=0)
            rows.append(
                {
                    "form": input_format,
                    "null": null,
                    "any false": false_positive_rate,
                    "spike found": power,
                }
            )
    print_table(f"{N_TRIALS} tables of scrambled mushroom attributes", rows)
