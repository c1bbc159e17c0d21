"""
Study: which genes are rarely mutated together?
===============================================

Some tumors have a hundred times the mutations of others, which makes any two genes seem to
co-occur and hides real exclusion. Genes also differ in how they depend on that burden: a passenger
is mutated mainly in high-burden tumors and a driver in any, so the two seem to exclude each other.
The null preserves each tumor's burden, and each gene's frequency among tumors of similar burden.
Tumors are rows here, so transpose a table of genes by tumors.

It replaces DISCOVER's ``pairwise_discover_test(DiscoverMatrix(X)[frequent_genes])``, which assumes
that every gene depends on the burden in the same way.
"""

import numpy as np
import pandas as pd

from skperm import PairMiner, SignificanceWrapper, SwapNull, plot

# %%
# In these simulated tumors, each of two pathways is mutated in at most one of its three genes.
rng = np.random.default_rng(0)
burdens = rng.lognormal(0, 0.6, 600)
tumors = pd.DataFrame(rng.random((600, 500)) < np.outer(burdens, rng.lognormal(-4.5, 1, 500)))
tumors = tumors.add_prefix("gene ")
for pathway in "AB":
    mutated_genes = np.where(rng.random(600) < 0.5 * burdens, rng.integers(3, size=600), -1)
    tumors[[f"{pathway}{gene}" for gene in (1, 2, 3)]] = mutated_genes[:, None] == np.arange(3)

# %%
# Only genes that are mutated in 30 tumors are paired, but all genes count towards the burden.
# With ``correction="fdr"``, the adjusted p-values are q-values.
test = SignificanceWrapper(
    PairMiner(30), SwapNull(), alternative="less", correction="fdr", alpha=0.01, random_state=0
)
table = test.fit(tumors).summary(as_text=True)
print(table[["pattern", "support", "expected_support", "z", "adjusted_pvalue"]].head(8))
plot.pairs(test)

# %%
# For the paper:
sentence = (
    f"Among {len(table):,} pairs of genes mutated in 30 tumors or more, {table.significant.sum()} "
    "were mutually exclusive at a false discovery rate of 1%, against 999 random matrices that "
    "kept each tumor's number of mutations, and each gene's frequency within classes of tumors "
    "with similar numbers."
)
print(sentence)
