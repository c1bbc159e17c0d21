"""Serial sampling against independent sampling, on six data sets: python calibrate_serial.py"""

import sys
from unittest.mock import patch

import numpy as np
from _common import MIN_SUPPORTS, load_binary, print_table
from joblib import Parallel, delayed
from scipy.stats import rankdata

from skperm import ItemsetMiner, SignificanceWrapper, SwapNull
from skperm.nulls._chains import chain
from skperm.nulls._chains.samplers import ARM_LENGTH, choose_spacing


def run_test(name, seed, is_serial):
    """Return the significant count, the critical score and the null distribution of one test."""
    miner = ItemsetMiner(MIN_SUPPORTS[name], max_len=3)
    test = SignificanceWrapper(miner, SwapNull(one_hot=False), random_state=seed)
    get_spacing = choose_spacing if is_serial else lambda n_steps, _: n_steps
    with patch.object(chain, "choose_spacing", get_spacing):
        test.fit(load_binary(name))
    return test.significant_.sum(), test.critical_score_, test.null_distribution_


def estimate_effective_fraction(distributions):
    """Return the effective sample size over the real one, from the ranks' autocorrelations."""
    # The last two arms have the data's position and a shorter arm.
    ranks = np.array([rankdata(scores) for scores in distributions])[:, : 38 * ARM_LENGTH]
    arms = (ranks - ranks.mean()).reshape(-1, ARM_LENGTH) / ranks.std()
    covariance_sum = sum(np.sum(arms[:, lag:] * arms[:, :-lag]) for lag in (1, 2, 3))
    return 1 / (1 + 2 * covariance_sum / arms.size)


def compare_methods(name, seed_count):
    row = {"data": name}
    distributions = {}
    for method in ("independent", "serial"):
        counts, critical_scores, distributions[method] = zip(
            *Parallel(-1)(
                delayed(run_test)(name, seed, method == "serial") for seed in range(seed_count)
            ),
            strict=True,
        )
        for label, values in (("significant", counts), ("critical", critical_scores)):
            row[f"{label}, {method}"] = f"{np.mean(values):.4g} ± {np.std(values, ddof=1):.2g}"
    # A resample resembles the data if it exceeds all independent ones by a standard deviation.
    bound = np.max(distributions["independent"]) + np.std(distributions["independent"])
    row["most resembling"] = np.sum(np.array(distributions["serial"]) > bound, axis=1).max()
    row["effective size"] = estimate_effective_fraction(distributions["serial"])
    return row


if __name__ == "__main__":
    seed_count = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    rows = [compare_methods(name, seed_count) for name in MIN_SUPPORTS]
    print_table(f"Mean and standard deviation over {seed_count} tests of 999 resamples", rows)
