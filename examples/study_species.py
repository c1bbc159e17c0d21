"""
Study: do species avoid each other?
===================================

The table has a row for each site and a column for each species, with 1 where it was found. The
first test asks whether the community is segregated at all, and the second which pairs are.

It replaces vegan's ``oecosimu(X, nestedchecker, "curveball")``, and a test of each pair by hand.
"""

import numpy as np
import pandas as pd

from skperm import PairMiner, SignificanceWrapper, SwapNull, plot

# %%
# In these simulated islands, rich sites have more species, and four species pairs never co-occur.
rng = np.random.default_rng(0)
probabilities = np.outer(rng.uniform(0.5, 1, 120), np.r_[[0.8] * 8, rng.uniform(0.2, 0.7, 8)])
is_present = rng.random(probabilities.shape) < probabilities
favors_first = rng.random((120, 4)) < 0.5
is_present[:, :4] &= favors_first
is_present[:, 4:8] &= ~favors_first
sites = pd.DataFrame(is_present).add_prefix("species ")

# %%
# ``SwapNull`` is the fixed-fixed null: it preserves the richness of sites and the range of species.
# The C-score is the mean number of checkerboards that a pair of species forms. For the pairs, the
# null also preserves each species' preference for rich or poor sites.
community = SignificanceWrapper(None, SwapNull(), "c_score", random_state=0).fit(sites)
pairs = SignificanceWrapper(PairMiner(), SwapNull(), alternative="two-sided", random_state=0)
table = pairs.fit(sites).summary(as_text=True)
print(table[["pattern", "direction", "support", "z", "significant"]].head(6))
plot.effects(pairs, max_patterns=12)

# %%
# For the paper:
score = community.summary().iloc[0]
sentence = (
    f"The C-score was {score.statistic:.0f}, against {score.null_mean:.0f} in 999 matrices with "
    f"the same row and column totals (standardized effect size {score.z:.1f}, p = "
    f"{score.pvalue:.3f}). Of {len(table)} species pairs, {table.significant.sum()} departed from "
    "a null that also kept each species' frequency among sites of similar richness (two-sided, "
    "family-wise error rate 5%)."
)
print(sentence)
