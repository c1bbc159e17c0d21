"""
A few itemsets explain the rest
===============================

Each round adds the most significant itemset to the null's constraints, and counts those that remain
significant. Given the path of the Paleo table (a CSV of sites by genera, with a header and an
index column), this draws figure 4.1 of Hanhijärvi (2012), which used lift.
"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

from skperm import ItemsetMiner, IterativeMiner, SwapNull, plot
from skperm.datasets import make_baskets

if len(sys.argv) > 1:
    X = pd.read_csv(sys.argv[1], index_col=0)
else:
    planted = [("gin", "tonic", "lime"), ("chips", "salsa", "beer"), ("tea", "milk", "sugar")]
    X = make_baskets(500, 25, planted=planted, planted_support=0.1, random_state=0)

miner = ItemsetMiner(min_support=7, max_len=3)
searches = {
    statistic: IterativeMiner(miner, SwapNull(), statistic, random_state=0).fit(X)
    for statistic in ("interaction", "lift")
}
history = searches["interaction"].history_
names = history["selected"].map(lambda itemset: ", ".join(sorted(itemset)), na_action="ignore")
print(history.assign(selected=names).round(3).to_string())

# %%
# Plot the number of significant itemsets per round, and the null distribution of the last round.

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for statistic, search in searches.items():
    left.plot(search.history_["n_significant"], marker="o", label=statistic)
left.set(xlabel="itemsets kept by the null", ylabel="significant itemsets", ylim=(0, None))
left.xaxis.get_major_locator().set_params(integer=True)
left.legend()

plot.null_distribution(searches["interaction"].tests_[-1], ax=right)
plt.show()
