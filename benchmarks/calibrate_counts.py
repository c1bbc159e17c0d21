"""Error rates and power of CountNull: python benchmarks/calibrate_counts.py [part ...] [-n 400]"""

import argparse

import _count_data as data
import numpy as np
from _common import load_table, print_table
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import NMF, LatentDirichletAllocation

from skperm import CountNull, ShuffleNull, SignificanceWrapper
from skperm.base import PatternSet, PatternStability, Scores, Statistic
from skperm.statistics._registry import resolve_statistic

SHAPE = (50, 60)
CORPUS_SHAPE = (40, 100)
KINDS = {
    "Poisson": data.make_poisson,
    "negative binomial": data.make_negative_binomial,
    "lognormal": data.make_lognormal,
    "zero-inflated": data.make_zero_inflated,
    "multinomial": data.make_multinomial,
    "rarefied": data.make_rarefied,
    "bci shuffled": data.make_shuffled_bci,
    "bci thinned": data.make_thinned_bci,
}
NAMED_STATISTICS = ("spearman", "correlation", "c_score", "nodf")
STATISTICS = (*NAMED_STATISTICS, "CA axis", "PCoA axis")


def compute_residuals(counts):
    """Return the Pearson residuals of `counts` from its margins, with 0 in empty lines."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return (counts - expected) / np.sqrt(np.where(expected > 0, expected, 1))


def compute_first_axes(counts):
    """Return the first eigenvalue of correspondence analysis, and of PCoA on Bray-Curtis."""
    counts = counts[counts.any(axis=1)]
    residuals = compute_residuals(counts)
    gram = residuals @ residuals.T if len(counts) < counts.shape[1] else residuals.T @ residuals
    squares = squareform(pdist(counts / counts.sum(axis=1, keepdims=True), "braycurtis")) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    return np.linalg.eigvalsh(gram)[-1] / counts.sum(), np.linalg.eigvalsh(-squares / 2)[-1]


class BothTails(Statistic):
    """The highest scores of `STATISTICS`, then their negated lowest, from the same samples.

    The unadjusted p-value of each is the smallest adjusted one of that statistic's own test.
    """

    def score(self, patterns):
        counts = patterns.data.numbers()
        presences = PatternSet(
            None, patterns.data._replace(packed=counts.clip(max=1)), context=patterns.context
        )
        inputs = (patterns, patterns, presences, presences)
        scores = [
            resolve_statistic(name, each).score(each).values
            for name, each in zip(NAMED_STATISTICS, inputs, strict=True)
        ]
        scores += compute_first_axes(counts)
        extremes = [*map(np.max, scores), *(-np.min(each) for each in scores)]
        return Scores(np.array(extremes), stability=PatternStability.FIXED)


def run_test(X, miner, null, statistic, seed, **options):
    options = {"n_resamples": 19, "random_state": seed} | options
    return SignificanceWrapper(miner, null, statistic, **options).fit(X)


def measure_rates(make_table, shape, null, trial_count):
    """Return the percent of tables that each statistic rejects, as "greater / less"."""
    pvalues = []
    for seed in range(trial_count):
        X = make_table(np.random.default_rng(seed), shape)
        test = run_test(X, None, null, BothTails(), seed, correction="max")
        pvalues.append(test.summary().sort_values("pattern")["pvalue"])
    rates = 100 * np.mean(np.array(pvalues) <= 0.05, axis=0).reshape(2, -1)
    return dict(zip(STATISTICS, map("{:.1f} / {:.1f}".format, *rates, strict=True), strict=True))


def report_rates(title, kinds, shape, null, trial_count):
    rows = [
        {"kind": kind} | measure_rates(make_table, shape, null, trial_count)
        for kind, make_table in kinds.items()
    ]
    print_table(f"{title}: percent of {trial_count} tables rejected, greater / less", rows)


def calibrate_kinds(trial_count):
    report_rates("CountNull()", KINDS, SHAPE, CountNull(), trial_count)


def calibrate_alternatives(trial_count):
    kinds = {kind: KINDS[kind] for kind in ("Poisson", "negative binomial")}
    for null in (CountNull("patefield"), ShuffleNull(one_hot=False)):
        report_rates(repr(null), kinds, SHAPE, null, trial_count // 10)


def calibrate_large(trial_count):
    kinds = {"zero-inflated": data.make_zero_inflated, "unequal slopes": data.make_unequal_slopes}
    report_rates("300 rows", kinds, (300, 60), CountNull(), trial_count // 4)


def compute_topic_contrasts(model, counts):
    """Return the variance of the standardized residuals along each topic, less the overall one."""
    residuals = compute_residuals(counts)
    residuals /= np.maximum(residuals.std(axis=0), 1e-12)
    frequencies = counts.sum(axis=0) / counts.sum()
    profiles = model.components_ / np.maximum(model.components_.sum(axis=1, keepdims=True), 1e-12)
    directions = (profiles - frequencies) / np.sqrt(np.where(frequencies > 0, frequencies, np.inf))
    return np.var(residuals @ directions.T / np.linalg.norm(directions, axis=1), axis=0)


def calibrate_topics(trial_count):
    models = {
        "LDA, its score": (
            LatentDirichletAllocation(3, max_iter=3, max_doc_update_iter=20),
            "score",
        ),
        "NMF, each topic": (
            NMF(3, init="random", tol=1e-2, max_iter=1000),
            compute_topic_contrasts,
        ),
    }
    rows = []
    for topic_count, corpus_count in ((1, trial_count), (3, trial_count // 10)):
        corpora = [
            data.make_corpus(np.random.default_rng(seed), CORPUS_SHAPE, topic_count)
            for seed in range(corpus_count)
        ]
        row = {"topics": topic_count, "corpora": corpus_count}
        for name, (model, statistic) in models.items():
            tests = (
                run_test(X, model, CountNull(), statistic, seed, correction="max")
                for seed, X in enumerate(corpora)
            )
            row[name] = 100 * np.mean([test.significant_.any() for test in tests])
        rows.append(row)
    print_table("Percent of corpora with a significant result", rows)


def calibrate_throat(trial_count):
    table = load_table("throat_otus")
    rows = []
    for min_rows in (1, 6, 15):
        X = table.loc[:, (table > 0).sum() >= min_rows]
        test = run_test(X, None, CountNull(), "spearman", 0, n_resamples=999)
        row = {"OTUs": X.shape[1], "pairs": test.significant_.sum()}
        rows.append(row | {"critical score": test.critical_score_})
    print_table("throat_otus, without the OTUs in fewer than 1, 6 and 15 samples", rows)
    tests = (
        run_test(
            data.make_scrambled_throat(np.random.default_rng(seed), None),
            *(None, CountNull(), "spearman", seed),
        )
        for seed in range(trial_count // 4)
    )
    rejections = [test.significant_.any() for test in tests]
    print(f"Scrambled tables with a pair: {sum(rejections)} of {len(rejections)}")


def calibrate_spiked(trial_count):
    """Give two of the common species of shuffled bci the same order of rows, up to noise."""
    rows = []
    for n_steps in ("auto", 200):
        found = []
        for seed in range(trial_count // 10):
            rng = np.random.default_rng(seed)
            X = data.make_shuffled_bci(rng, None)
            pair = tuple(sorted(rng.choice(np.argsort(-X.sum(axis=0))[:50], 2, replace=False)))
            gradient = rng.normal(size=len(X))
            for column in pair:
                order = np.argsort(gradient + rng.normal(0, 0.5, len(X)))
                X[order, column] = np.sort(X[:, column])
            test = run_test(X, None, CountNull(n_steps=n_steps), "spearman", seed)
            patterns = set(test.patterns_[test.significant_])
            found.append((pair in patterns, bool(patterns - {pair})))
        power, error_rate = 100 * np.mean(found, axis=0)
        rows.append({"n_steps": n_steps, "pair found": power, "another pair": error_rate})
    print_table(f"A planted pair: percent of {len(found)} tables", rows)


PARTS = {
    "kinds": calibrate_kinds,
    "topics": calibrate_topics,
    "throat": calibrate_throat,
    "spiked": calibrate_spiked,
    "large": calibrate_large,
    "alternatives": calibrate_alternatives,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("-n", "--trial-count", type=int, default=400)
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.trial_count)
