"""
Study: which products sell together?
====================================

Two products co-occur often if both are popular, if both sell mainly in large baskets, or if one
loyal customer always buys both. This study asks which co-occur more often than these effects
explain, and corrects for the thousands of combinations that were tested.

It replaces mlxtend's ``association_rules(fpgrowth(X, 0.01), metric="lift")``, which ranks rules but
cannot tell which of them are significant.
"""

import numpy as np
import pandas as pd

from skperm import ItemsetMiner, SignificanceWrapper, SwapNull, plot
from skperm.datasets import to_baskets

# %%
# These order lines are simulated: 100 customers come 20 times, each has four favorite products, and
# two pairs are really bought together. Yours would come from ``pandas.read_csv``.
rng = np.random.default_rng(0)
products = np.array(["gin", "tonic", "chips", "salsa", *(f"item_{j}" for j in range(4, 50))])
customers = np.repeat(np.arange(100), 20)
is_favorite = rng.random((100, 50)).argsort(axis=1) < 4
is_bought = rng.random((2000, 50)) < np.where(is_favorite, 0.6, 0.04)[customers]
is_bought[rng.random(2000) < 0.04, :2] = True
is_bought[rng.random(2000) < 0.04, 2:4] = True
orders, items = np.nonzero(is_bought)
lines = pd.DataFrame(
    {"order_id": orders, "customer_id": customers[orders], "product": products[items]}
)
baskets = to_baskets(lines)

# %%
# ``to_baskets`` has put the customers into the index. ``SwapNull`` therefore exchanges products
# only between one customer's baskets of similar size. The test asks which products a customer buys
# *on the same visit* more often than that customer's own purchases explain.
test = SignificanceWrapper(ItemsetMiner(), SwapNull(), random_state=0).fit(baskets)
table = test.summary(as_text=True)
columns = ["pattern", "support", "n_customers", "expected_support", "adjusted_pvalue"]
print(table[columns].head(4).to_string())

# %%
# The histogram shows the maximum itemset score of each random table. An itemset is significant if
# it exceeds nearly all of them.
plot.null_distribution(test)

# %%
# Differences in taste are another question: which products do *the same people* buy, on any visits?
# For that, make each customer one row, so that each counts once. Here the favorites are unrelated.
tastes = to_baskets(lines, basket="customer_id", item="product")
taste_test = SignificanceWrapper(ItemsetMiner(max_len=2), SwapNull(), random_state=0).fit(tastes)
print(taste_test.significant_.sum(), "pairs of products share their customers")

# %%
# For the paper:
best = table.iloc[0]
sentence = (
    f"Of {len(table):,} frequent itemsets, {table.significant.sum()} were significant against 999 "
    "random tables that kept each basket's size and each customer's purchases of each product in "
    f"baskets of similar size (family-wise error rate 5%); {best.pattern} was in {best.support} "
    f"baskets of {best.n_customers} customers, against {best.expected_support:.0f} expected "
    f"(adjusted p = {best.adjusted_pvalue:.3f})."
)
print(sentence)
