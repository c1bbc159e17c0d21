"""
Do clusters explain itemsets, or itemsets clusters?
===================================================

Two miners may describe the same structure. To find out, let the null preserve the result of one
and test the other. Run the script without arguments, or with the path of the Paleo table (a CSV
with a header and an index column).
"""

import sys

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from skperm import ItemsetMiner, IterativeMiner, SignificanceWrapper, SwapNull

if len(sys.argv) > 1:
    X = pd.read_csv(sys.argv[1], index_col=0)
else:
    # Three kinds of site, each with three species that are rare elsewhere.
    rng = np.random.default_rng(0)
    is_typical = np.arange(300)[:, None] % 3 == np.arange(16) // 3
    X = pd.DataFrame(rng.random(is_typical.shape) < np.where(is_typical, 0.9, 0.1), dtype=int)

miner = ItemsetMiner(min_support=7, max_len=3)
kmeans = KMeans(3, n_init=3)

# %%
# Test the itemsets given the margins, and then given the margins of each cluster.

n_significant = {}
for name, null in {"margins": SwapNull(), "clusters": SwapNull(strata=kmeans)}.items():
    test = SignificanceWrapper(miner, null, random_state=0).fit(X)
    n_significant[name] = test.significant_.sum()
    print(f"Given the {name}, {n_significant[name]} of {len(test.patterns_)} itemsets stand out.")

# %%
# Test the clustering given the margins, and then given the supports of a few itemsets too. The gap
# is the relative excess of the resamples' mean inertia over that of the data.

selected = IterativeMiner(miner, SwapNull(), n_resamples=199, random_state=0).fit(X).selected_
relative_differences = {}
for name, null in {"margins": SwapNull(), "itemsets": SwapNull(itemsets=selected)}.items():
    test = SignificanceWrapper(kmeans, null, n_resamples=199, random_state=0).fit(X)
    relative_differences[name] = test.null_distribution_.mean() / test.statistics_[0] - 1
    (pvalue,) = test.adjusted_pvalues_
    print(f"Given the {name}, the gap is {relative_differences[name]:.1%} and p = {pvalue:.3f}.")
