"""Error rates of the tests against a target: python calibrate_labels.py [part ...]"""

import sys

import numpy as np
import pandas as pd
from _common import DATA_DIRECTORY, load_binary, load_table, print_table
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

from skperm import ItemsetMiner, LabelNull, SignificanceWrapper

N_TRIALS = 400


def load_genes():
    return load_table("golub").to_numpy().T[:, :300]


def load_baskets():
    return load_binary("groceries")[:1000]


CASES = {
    "association, binary": (load_genes, None, "auto", 2),
    "association, 3 classes": (load_genes, None, "auto", 3),
    "association, continuous": (load_genes, None, "auto", None),
    "fisher": (load_baskets, ItemsetMiner(5), "auto", 2),
    "itemsets, continuous": (load_baskets, ItemsetMiner(5), "auto", None),
    "cv_score": (load_genes, GaussianNB(), "auto", 2),
    "importance": (load_genes, RidgeClassifier(), "importance", 2),
}


def run_trial(case, design, seed):
    """Return whether any pattern is significant for a random target.

    With design="strata", the target depends on strata derived from X. With design="groups", each
    group is three copies of one row.
    """
    (load, miner, statistic, n_classes) = CASES[case]
    rng = np.random.default_rng(seed)
    X = load()
    strata = np.asarray(X[:, :20].sum(axis=1) > np.median(X[:, :20].sum(axis=1)))
    y = rng.normal(size=X.shape[0]) + strata * (design == "strata")
    y = y if n_classes is None else y.argsort().argsort() * n_classes // len(y)
    rows = np.arange(len(y)).repeat(3 if design == "groups" else 1)
    null = LabelNull(strata if design == "strata" else None, rows if design == "groups" else None)
    options = {"cv": 2} if case == "cv_score" else {}
    test = SignificanceWrapper(miner, null, statistic, n_resamples=19, random_state=rng, **options)
    return test.fit(X[rows], y[rows]).significant_.any()


def measure_random_targets():
    rows = [{"statistic": case} for case in CASES]
    for row in rows:
        for design in ("plain", "strata", "groups"):
            jobs = (delayed(run_trial)(row["statistic"], design, seed) for seed in range(N_TRIALS))
            row[design] = np.mean(Parallel(-1)(jobs))
    print_table(f"The share of {N_TRIALS} random targets with anything significant", rows)


def run_variance_trial(case, seed):
    """Return, per statistic, whether any column is significant if only class variances differ."""
    rng = np.random.default_rng(seed)
    if case == "golub's class variances":
        table = load_table("golub").T
        y = table.index.str.contains("AML")
        X = rng.normal(size=table.shape) * table.groupby(y).transform("std").to_numpy()
    else:
        y = np.arange(50) < 10
        noise = (
            rng.normal(size=(50, 100)) if "normal" in case else rng.exponential(size=(50, 100)) - 1
        )
        X = noise * (1 + y[:, None])
    tests = {
        name: SignificanceWrapper(None, LabelNull(), name, n_resamples=99, random_state=rng)
        for name in ("association", "student", "rank")
    }
    return {name: test.fit(X, y).significant_.any() for name, test in tests.items()}


def measure_unequal_variances():
    rows = []
    for case in ("golub's class variances", "10 against 40, normal", "10 against 40, skewed"):
        trials = Parallel(-1)(delayed(run_variance_trial)(case, seed) for seed in range(N_TRIALS))
        rows.append({"case": case} | pd.DataFrame(trials).mean().to_dict())
    print_table(f"The share of {N_TRIALS} tables with equal means and anything significant", rows)


def run_importance_test(credit, y, tree_count, seed, **options):
    forest = RandomForestClassifier(tree_count)
    test = SignificanceWrapper(
        forest, LabelNull(), "importance", n_resamples=19, random_state=seed, **options
    )
    test.fit(credit.select_dtypes("number"), y)
    return test.patterns_[test.significant_].tolist()


def measure_importance():
    credit = pd.read_csv(DATA_DIRECTORY / "credit.csv.gz")
    y = credit.pop("Status")
    print("A forest on credit finds", run_importance_test(credit, y, 20, 0))
    rng = np.random.default_rng(0)
    found = Parallel(-1)(
        delayed(run_importance_test)(
            credit.sample(300, random_state=seed), rng.choice(y, 300), 5, seed, cv=2
        )
        for seed in range(N_TRIALS)
    )
    print(f"On random labels, {np.mean(list(map(bool, found))):.1%} of {N_TRIALS} find anything")


if __name__ == "__main__":
    parts = {
        "spreads": measure_unequal_variances,
        "importance": measure_importance,
        "random": measure_random_targets,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
