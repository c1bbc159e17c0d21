"""
Pictures
========

Each function of ``skperm.plot`` takes ``ax`` and returns its artists.
"""

from matplotlib import pyplot as plt

from skperm import (
    BiMDL,
    ItemsetMiner,
    MeanVarNull,
    ShuffleNull,
    SignificanceWrapper,
    SwapNull,
    plot,
)
from skperm.datasets import make_baskets, make_coherent_biclusters

baskets = make_baskets(planted=[("gin", "tonic"), ("chips", "salsa")], random_state=0)
nulls = {
    "density": ShuffleNull("all"),
    "item frequencies": ShuffleNull(),
    "both margins": SwapNull(),
}
tests = {
    name: SignificanceWrapper(ItemsetMiner(max_len=3), null, "leverage", random_state=0).fit(
        baskets
    )
    for name, null in nulls.items()
}

# %%
# A pattern is significant if it scores beyond the best patterns of nearly all resamples.
plot.null_distribution(tests["both margins"])

# %%
# The more properties a null preserves, the fewer patterns are significant.
plot.compare_nulls(tests)

# %%
# Samples take enough steps for the distance from the data to converge.
plot.convergence(tests["both margins"])

# %%
# Three biclusters planted in noise, with rows and columns sorted by bicluster.
X, _, _ = make_coherent_biclusters((200, 40), random_state=0)
test = SignificanceWrapper(BiMDL(), MeanVarNull(), n_resamples=99, random_state=0).fit(X)
display = plot.biclusters(test)

# %%
# A sample preserves the variances of rows and columns, but not the biclusters.
plot.data_and_sample(MeanVarNull().fit(X[display.row_order_][:, display.column_order_]))
plt.show()
