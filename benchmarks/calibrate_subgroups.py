"""Error rates and power of subgroup tests on credit: python calibrate_subgroups.py [part ...]"""

import sys

import numpy as np
import pandas as pd
from _common import DATA_DIRECTORY, print_table

from skperm import HoldoutWrapper, LabelNull, SignificanceWrapper, SubgroupMiner
from skperm.base import FitContext
from skperm.miners._runner import MinerRunner
from skperm.statistics._targets.subgroups import SubgroupFisher, Subgroups

RANDOM_TARGET_COUNT = 400
DESIGN_TRIAL_COUNT = 200
SPIKED_TRIAL_COUNT = 20


def load_credit():
    return pd.read_csv(DATA_DIRECTORY / "credit.csv.gz").dropna(subset="Status")


def calibrate_default():
    """Test Status with the defaults, and then shuffled copies of it.

    All copies have the same class sizes and thus the same null distribution, which is drawn once.
    """
    X = load_credit()
    y = X.pop("Status").to_numpy()
    test = SignificanceWrapper(SubgroupMiner(), LabelNull(), n_resamples=4999, random_state=0)
    table = test.fit(X, y).summary(as_text=True)
    print_table("Distinct subgroups", table.query("significant and not redundant"))
    print_table("Missing income", table.query("pattern == 'Income is missing'"))
    print(f"{test.significant_.sum():,} of {len(table):,} subgroups are significant")
    context = FitContext(MinerRunner(test.miner), test.null_)
    data = test.null_.data_
    scorer = SubgroupFisher().make_scorer(Subgroups(test.miner_, data, context=context))
    rng = np.random.default_rng(0)
    false_count = 0
    for _ in range(RANDOM_TARGET_COUNT):
        patterns = Subgroups(test.miner_, data._replace(y=rng.permutation(y)), context=context)
        false_count += scorer.score_patterns(patterns).values.max() > test.critical_score_
    print(f"{false_count} of {RANDOM_TARGET_COUNT} random targets have a significant subgroup")


def run_design_trial(credit, target, design, seed):
    """Return whether 1,000 random rows have a significant subgroup for a shuffled `target`.

    With design="strata", it is shuffled within the values of Records, and so still depends on X.
    With design="groups", each row is repeated 1 to 3 times.
    """
    rng = np.random.default_rng(seed)
    X = credit.dropna(subset=target).sample(1000, random_state=rng, ignore_index=True)
    strata = X["Records"].to_numpy() if design == "strata" else np.zeros(len(X))
    y = X.pop(target).groupby(strata).transform(lambda part: rng.permutation(part.to_numpy()))
    rows = np.arange(len(X)).repeat(rng.integers(1, 4, len(X)) if design == "groups" else 1)
    null = LabelNull(strata[rows], rows if design == "groups" else None)
    test = SignificanceWrapper(SubgroupMiner(2), null, n_resamples=19, random_state=seed)
    if design == "holdout":
        test = HoldoutWrapper(SubgroupMiner(2), null, n_resamples=99, random_state=seed)
    return test.fit(X.iloc[rows], y.to_numpy()[rows]).significant_.any()


def calibrate_designs():
    credit = load_credit()
    rows = []
    for target in ("Status", "Job", "Amount"):
        row = {"target": target}
        for design in ("plain", "strata", "groups", "holdout"):
            first_seed = DESIGN_TRIAL_COUNT * (4 * len(rows) + len(row))
            seeds = range(first_seed, first_seed + DESIGN_TRIAL_COUNT)
            row[design] = np.mean([run_design_trial(credit, target, design, s) for s in seeds])
        rows.append(row)
    print_table(f"Fraction of {DESIGN_TRIAL_COUNT} shuffled targets with a finding", rows)


def calibrate_spiked():
    """Raise the rate of a random target from 28% to 55% in one subgroup."""
    X = load_credit().drop(columns="Status")
    is_planted = ((X["Age"] > 39) & (X["Home"] == "rent")).to_numpy()
    rows = []
    for seed in range(SPIKED_TRIAL_COUNT):
        y = np.random.default_rng(seed).random(len(X)) < np.where(is_planted, 0.55, 0.28)
        test = SignificanceWrapper(SubgroupMiner(), LabelNull(), n_resamples=499, random_state=seed)
        masks = test.fit_transform(X, y).T
        overlaps = (masks & is_planted).sum(axis=1) / (masks | is_planted).sum(axis=1)
        rows.append(
            {
                "significant": test.significant_.sum(),
                "distinct": len(masks),
                "best Jaccard index": overlaps.max(initial=0),
                "distinct subgroups": "; ".join(test.get_feature_names_out()),
            }
        )
    print_table(f"Planted: Age > 39 & Home = rent, {is_planted.sum()} rows", rows)


PARTS = {"default": calibrate_default, "designs": calibrate_designs, "spiked": calibrate_spiked}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
