"""
Study: which expression modules are real?
=========================================

A module, or bicluster, is a set of genes that vary together in some of the samples. A search finds
some in any matrix. This study finds those that are stronger than the best in random matrices whose
genes and samples have the same means, variances and shapes.

It replaces scikit-learn's ``SpectralBiclustering(n_clusters).fit(X)``, which returns as many
biclusters as it is asked for, real or not.
"""

from skperm import BiMDL, MeanVarNull, SignificanceWrapper, plot
from skperm.datasets import make_coherent_biclusters

# %%
# Genes are rows. This simulated matrix has two modules. Take logarithms of counts first.
expression, _, _ = make_coherent_biclusters((200, 24), 2, (30, 8), random_state=0)

test = SignificanceWrapper(BiMDL(), MeanVarNull(), n_resamples=199, random_state=0).fit(expression)
table = test.summary()
print(table[["pattern", "n_rows", "n_columns", "statistic", "adjusted_pvalue"]])

# %%
# A pattern is the index of a module. The miner has the names of its genes and samples.
genes = test.miner_.row_names_[table["pattern"][0]]
plot.biclusters(test)

# %%
# For the paper:
sentence = (
    f"We found {table.significant.sum()} modules, the strongest with {len(genes)} genes in "
    f"{table.n_columns[0]} samples (adjusted p = {table.adjusted_pvalue[0]:.3f}), against the best "
    "module of each of 199 random matrices that kept four moments of every gene and sample."
)
print(sentence)
