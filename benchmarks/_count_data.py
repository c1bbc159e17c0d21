"""Count tables whose columns are independent given each row's depth."""

import numpy as np
from _common import load_table


def draw_means(rng, shape):
    """Return lognormal depths, which span a factor of about 10, times lognormal abundances."""
    return np.outer(rng.lognormal(0, 0.55, shape[0]), rng.lognormal(0.5, 1.3, shape[1]))


def draw_rates(rng, shape):
    """Return `draw_means` times gamma noise, with a shape from 0.3 to 3 for each column."""
    gamma_shapes = np.geomspace(0.3, 3, shape[1])
    return draw_means(rng, shape) * rng.gamma(gamma_shapes, 1 / gamma_shapes, shape)


def draw_reads(rng, rates, depths):
    """Return multinomial counts with the row totals `depths`, in proportion to `rates`."""
    return rng.multinomial(depths, rates / rates.sum(axis=1, keepdims=True))


def make_poisson(rng, shape):
    return rng.poisson(draw_means(rng, shape))


def make_negative_binomial(rng, shape):
    return rng.poisson(draw_rates(rng, shape))


def make_lognormal(rng, shape):
    return rng.poisson(draw_means(rng, shape) * rng.lognormal(-0.5, 1, shape))


def make_zero_inflated(rng, shape):
    is_kept = rng.random(shape) < rng.uniform(0.4, 0.9, shape[1])
    return rng.poisson(3 * draw_means(rng, shape)) * is_kept


def make_multinomial(rng, shape):
    depths = np.ceil(rng.lognormal(6, 0.55, shape[0])).astype(int)
    return draw_reads(rng, draw_rates(rng, shape), depths)


def make_rarefied(rng, shape):
    return draw_reads(rng, draw_rates(rng, shape), 300)


def make_shuffled_bci(rng, _shape):
    return rng.permuted(load_table("bci").to_numpy(), axis=0)


def make_thinned_bci(rng, shape):
    """Return shuffled bci, in which each row keeps from 10% to all of its trees."""
    counts = make_shuffled_bci(rng, shape)
    return rng.binomial(counts, 10 ** rng.uniform(-1, 0, (len(counts), 1)))


def make_scrambled_throat(rng, _shape):
    """Return reads at the real depths, from proportions that are shuffled within each OTU."""
    counts = load_table("throat_otus").to_numpy()
    depths = counts.sum(axis=1)
    return draw_reads(rng, rng.permuted(counts / depths[:, None], axis=0), depths)


def make_unequal_slopes(rng, shape):
    """Return counts in which each column grows with its own power of the depth."""
    depths = rng.lognormal(0, 0.55, (shape[0], 1))
    means = depths ** rng.uniform(0.6, 1.4, shape[1]) * rng.lognormal(0.5, 1, shape[1])
    return rng.poisson(means * rng.gamma(3, 1 / 3, shape))


def make_corpus(rng, shape, topic_count=1):
    """Return documents of lognormal length, each on one topic, from a Zipf vocabulary.

    Words come in bursts, as each document draws its own frequencies around those of its topic.
    """
    topics = rng.lognormal(0, 1, (topic_count, shape[1])) / np.arange(1, shape[1] + 1)
    frequencies = topics[rng.integers(topic_count, size=shape[0])]
    rates = rng.gamma(200 * frequencies / frequencies.sum(axis=1, keepdims=True))
    return draw_reads(rng, rates, np.ceil(rng.lognormal(4, 0.8, shape[0])).astype(int))
