"""
Which null explains the result?
===============================

These baskets have no structure but their row and column sums. A search by ``score`` picks the
null under which the itemsets are least surprising, which is the one that made the data.
"""

import pandas as pd
from sklearn.model_selection import GridSearchCV

from skperm import (
    ItemsetMiner,
    NoSplit,
    ShuffleNull,
    SignificanceWrapper,
    SwapNull,
    significance_scorer,
)
from skperm.datasets import make_baskets

baskets = make_baskets(random_state=0)
test = SignificanceWrapper(ItemsetMiner(0.02, max_len=3), SwapNull(), "leverage", random_state=0)
nulls = [ShuffleNull("all"), ShuffleNull("columns"), SwapNull()]
search = GridSearchCV(
    test, {"null": nulls}, cv=NoSplit(), scoring=significance_scorer, refit="score"
)
search.fit(baskets)

table = pd.DataFrame(search.cv_results_).set_index("param_null").filter(like="mean_test_")
print(table.rename(columns=lambda name: name.removeprefix("mean_test_")).round(3))
print("best:", search.best_params_["null"])
