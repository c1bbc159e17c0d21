"""
Study: which features go with a target?
=======================================

``LabelNull`` permutes the target and preserves the features and their correlations. This study
tests single columns, and then combinations of them, which it passes to a classifier.

It replaces scikit-learn's ``SelectFwe(f_classif)``, whose Bonferroni correction ignores those
correlations, and ``PolynomialFeatures(interaction_only=True)``, which builds every product.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline, make_union

from skperm import ItemsetMiner, LabelNull, SignificanceWrapper, plot

# %%
# With no miner, each column is a pattern. Here are 60 tumors of the Wisconsin data.
X, y = (part[::9][:60] for part in load_breast_cancer(return_X_y=True, as_frame=True))
columns = SignificanceWrapper(None, LabelNull(), random_state=0).fit(X, y)
print(columns.summary()[["pattern", "t", "adjusted_pvalue"]].head())
plot.effects(columns, max_patterns=30)

# %%
# For the paper:
sentence = (
    f"Of {X.shape[1]} measurements, {columns.significant_.sum()} differed between benign and "
    "malignant tumors (t statistics, step-down maxT with 999 permutations, family-wise error rate "
    "5%)."
)
print(sentence)

# %%
# These simulated customers leave if they have certain pairs of products, which a linear model
# cannot express. The test runs inside the cross-validation, so no test labels leak into it.
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.random((1500, 12)) < 0.4).add_prefix("product_")
at_risk = (X.product_0 & X.product_1) | (X.product_2 & X.product_3) | (X.product_4 & X.product_5)
y = np.where(rng.random(len(X)) < np.where(at_risk, 0.95, 0.05), "left", "stayed")

test = SignificanceWrapper(ItemsetMiner(max_len=2), LabelNull(), random_state=0)
with_itemsets = make_pipeline(make_union("passthrough", test), LogisticRegression())
plain_accuracy = cross_val_score(LogisticRegression(), X, y).mean()
accuracy = cross_val_score(with_itemsets, X, y).mean()
print(f"Accuracy: {plain_accuracy:.2f} with the products, and {accuracy:.2f} with itemsets too")

# %%
# The three planted pairs rank first. An itemset that adds nothing to one of its items is redundant.
table = test.fit(X, y).summary(as_text=True).query("significant and not redundant")
print(table[["pattern", "support_left", "support_stayed", "odds_ratio"]].head())
features = test.get_feature_names_out().tolist()
