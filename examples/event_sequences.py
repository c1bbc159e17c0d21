"""
Ordered sequences of events
===========================

Which events follow each other more often than chance? The data are ragged lists, which skperm
does not know, so this example defines a container, a null, a miner and its patterns.
"""

from collections import Counter
from itertools import pairwise, product

import numpy as np

from skperm import BaseNull, SignificanceWrapper
from skperm.base import Container, Dataset, PatternSet, PatternStability, Scores, Statistic


class SequenceContainer(Container):
    """Converts one flat array of events back to a list of sequences."""

    def __init__(self, lengths):
        self.lengths = lengths
        self.shape = (len(lengths),)

    def restore(self, packed):
        return [part.tolist() for part in np.split(packed, np.cumsum(self.lengths)[:-1])]

    def get_labels(self):
        return self.lengths


class OrderNull(BaseNull):
    """Shuffles the events within each sequence."""

    def pack(self, X):
        events = np.array([event for sequence in X for event in sequence], object)
        return Dataset(events, SequenceContainer([len(sequence) for sequence in X]))

    def _draw(self, events, rng):
        lengths = self.data_.container.lengths
        sequence_indices = np.repeat(np.arange(len(lengths)), lengths)
        return events[np.lexsort((rng.random(len(events)), sequence_indices))]


class BigramCount(Statistic):
    name = "bigram_count"

    def score(self, patterns):
        counts = patterns.mined.counts_.astype(float)
        # Every resample has the same events, and so the same possible bigrams.
        return Scores(counts, patterns.get_patterns, stability=PatternStability.FIXED)


class Bigrams(PatternSet):
    @classmethod
    def get_statistics(cls):
        return [BigramCount()]

    def get_patterns(self):
        return np.fromiter(product(self.mined.events_, repeat=2), object)


class BigramMiner:
    """Counts how often each event directly follows each event."""

    __skperm_pattern_set__ = Bigrams

    def fit(self, X):
        self.events_ = sorted({event for sequence in X for event in sequence})
        counts = Counter(pair for sequence in X for pair in pairwise(sequence))
        self.counts_ = np.array([counts[pair] for pair in product(self.events_, repeat=2)])
        return self


rng = np.random.default_rng(0)
pages = ["home", "search", "product", "reviews", "cart", "checkout"]
visits = [rng.choice(pages, rng.integers(2, 12)).tolist() for _ in range(300)]
for visit in visits[:60]:
    visit += ["cart", "checkout"]

test = SignificanceWrapper(BigramMiner(), OrderNull(), n_jobs=2, random_state=0).fit(visits)
print(test.summary()[["pattern", "statistic", "null_mean", "adjusted_pvalue"]].head(3))
print(f"score: {test.score(visits):.2f}")


# %%
# A function is enough for longer runs, too many to list in advance. Its keys differ between data
# sets, so the test compares each count with what the null expects of that run.
def count_trigrams(mined, X):
    return Counter(
        trigram for visit in X for trigram in zip(visit, visit[1:], visit[2:], strict=False)
    )


refunds = [[*visit, "help", "contact", "refund"] for visit in visits[-40:]]
trigram_test = SignificanceWrapper(
    None, OrderNull(), count_trigrams, n_resamples=199, random_state=0
)
table = trigram_test.fit(visits[:-40] + refunds).summary()
print(table[["pattern", "statistic", "expected_count", "adjusted_pvalue"]].head(3))
