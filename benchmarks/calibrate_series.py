"""Error rates and power of AutocorrelationNull: python calibrate_series.py [part ...]

The parts are series, classes, strata, space and targets. Each rate is the percentage of data sets
with a significant pattern, beside that of a shuffle on the first tenth of them.
"""

import sys
from functools import cache, partial

import numpy as np
from _common import load_table, print_table
from scipy import signal, stats
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from statsmodels.datasets import co2, elec_equip, elnino, macrodata, sunspots

from skperm import AutocorrelationNull, LabelNull, ShuffleNull, SignificanceWrapper

TRIAL_COUNT = 400
ROW_COUNT = 150
COLUMN_COUNT = 4
SITE_COUNT = 5


def draw_noise(rng, row_count=ROW_COUNT):
    return rng.normal(size=(row_count, COLUMN_COUNT))


def draw_autoregression(rng, coefficients=(0.9,)):
    denominator = [1, *np.negative(coefficients)]
    return signal.lfilter([1], denominator, draw_noise(rng, 2 * ROW_COUNT), axis=0)[ROW_COUNT:]


def draw_walks(rng, row_count=ROW_COUNT, drift=0):
    return (draw_noise(rng, row_count) + drift).cumsum(axis=0)


def draw_trends(rng, rise=None):
    rise = rng.normal(0, 3, COLUMN_COUNT) if rise is None else rise
    return draw_noise(rng) + rise * np.linspace(0, 1, ROW_COUNT)[:, None]


def draw_seasons(rng, period=12, phases=None):
    phases = rng.uniform(0, 2 * np.pi, COLUMN_COUNT) if phases is None else phases
    angles = 2 * np.pi * np.arange(ROW_COUNT)[:, None] / period + phases
    return draw_noise(rng) + 2 * np.sin(angles)


@cache
def load_real_series():
    """Return for each of five unrelated sources a table with a column for each of its series."""
    sources = [
        co2.load().data.resample("MS").mean().interpolate(),
        sunspots.load().data["SUNACTIVITY"],
        elnino.load().data.drop(columns="YEAR").stack(),
        elec_equip.load().data,
        macrodata.load().data.drop(columns=["year", "quarter"]),
    ]
    return [source.to_numpy(float).reshape(len(source), -1) for source in sources]


def draw_real_series(rng):
    """Return a random window of one series from each of several unrelated sources."""
    sources = load_real_series()
    windows = []
    for index in rng.choice(len(sources), COLUMN_COUNT, replace=False):
        series = rng.choice(sources[index], axis=1)
        start = rng.integers(len(series) - ROW_COUNT)
        windows.append(series[start : start + ROW_COUNT])
    return np.column_stack(windows)


def draw_planted(draw, correlation, rng):
    """Return ``draw(rng)`` with the given `correlation` between its first two columns."""
    X = draw(rng)
    X[:, 1] = correlation * X[:, 0] + (1 - correlation**2) ** 0.5 * X[:, 1]
    return X


def draw_binary(draw, rng):
    values = draw(rng)
    return values > np.quantile(values, rng.uniform(0.3, 0.7), axis=0)


def draw_sites(rng, shared_weight):
    """Return a series for each site, stacked. In each column, the sites share a random walk."""
    shared = shared_weight * draw_walks(rng, 40)
    return np.vstack([shared + draw_walks(rng, 40) for _ in range(SITE_COUNT)])


@cache
def get_points(point_count):
    """Return mite's 70 points, or random points in a square of the same length."""
    if point_count == 70:
        return load_table("mite_xy").to_numpy()
    return np.random.default_rng(0).uniform(0, 10, (point_count, 2))


@cache
def compute_covariance_factor(point_count, length_scale):
    points = get_points(point_count)
    return np.linalg.cholesky(np.exp(-cdist(points, points) / length_scale))


def draw_fields(rng, point_count=70, length_scale=2):
    return compute_covariance_factor(point_count, length_scale) @ draw_noise(rng, point_count)


def measure_rate(draw, null, trial_count, miner=None):
    """Return the percentage of data sets with a finding. `draw` returns X, or X and y."""
    finding_count = 0
    for seed in range(trial_count):
        data = draw(np.random.default_rng(seed))
        if isinstance(data, tuple):
            test = SignificanceWrapper(miner, null, n_resamples=19)
        else:
            data = (data,)
            test = SignificanceWrapper(
                None, null, "correlation", n_resamples=39, alternative="two-sided"
            )
        finding_count += test.set_params(random_state=seed).fit(*data).significant_.any()
    return 100 * finding_count / trial_count


def compare_nulls(name, draw, miner=None, **options):
    """Return a table row with the rates of ``AutocorrelationNull(**options)`` and of a shuffle."""
    has_target = isinstance(draw(np.random.default_rng(0)), tuple)
    strata = options.get("strata")
    shuffle = LabelNull(strata) if has_target else ShuffleNull(strata=strata, one_hot=False)
    trial_count = TRIAL_COUNT if miner is None else TRIAL_COUNT // 4
    return {
        "data": name,
        "data sets": trial_count,
        "rate": measure_rate(draw, AutocorrelationNull(**options), trial_count, miner),
        "shuffle": measure_rate(draw, shuffle, trial_count // 10, miner),
    }


def iter_series_rows():
    cases = {
        "white noise": draw_noise,
        "AR(0.9)": draw_autoregression,
        "AR(1.5, -0.8)": partial(draw_autoregression, coefficients=(1.5, -0.8)),
        "random walks": draw_walks,
        "random walks of 12 rows": partial(draw_walks, row_count=12),
        "random walks with one drift": partial(draw_walks, drift=1),
        "trends": draw_trends,
        "one steep trend": partial(draw_trends, rise=100),
        "exponential growth": lambda rng: np.exp(2 * draw_walks(rng, drift=1) / ROW_COUNT),
        "seasons": draw_seasons,
        "one season": partial(draw_seasons, phases=0),
        "one season of 3 cycles": partial(draw_seasons, period=50, phases=0),
        "real series": draw_real_series,
        "skewed": lambda rng: np.exp(0.4 * draw_autoregression(rng)),
        "counts": lambda rng: rng.poisson(np.exp(0.4 * draw_autoregression(rng))),
        "planted: AR(0.9), r = 0.75": partial(draw_planted, draw_autoregression, 0.75),
        "planted: white noise, r = 0.35": partial(draw_planted, draw_noise, 0.35),
    }
    return (compare_nulls(name, draw) for name, draw in cases.items())


def iter_class_rows():
    cases = {
        "0/1: AR(0.9)": draw_autoregression,
        "0/1: random walks": draw_walks,
        "0/1: trends": draw_trends,
        "0/1: one season": partial(draw_seasons, phases=0),
        "planted 0/1: AR(0.9), r = 0.9": partial(draw_planted, draw_autoregression, 0.9),
    }
    for name, draw in cases.items():
        # Persistent columns are often exclusive by chance, which one_hot="auto" refuses.
        yield compare_nulls(name, partial(draw_binary, draw), one_hot=False)


def iter_strata_rows():
    def draw_centered(draw, rng):
        sites = draw(rng).reshape(SITE_COUNT, -1, COLUMN_COUNT)
        return np.vstack(sites - sites.mean(axis=1, keepdims=True))

    cases = {
        "independent sites": partial(draw_sites, shared_weight=0),
        "sites with a shared walk": partial(draw_sites, shared_weight=2),
        "planted: sites, r = 0.8": partial(draw_planted, partial(draw_sites, shared_weight=0), 0.8),
    }
    strata = np.arange(SITE_COUNT).repeat(40)
    for name, draw in cases.items():
        yield compare_nulls(name, partial(draw_centered, draw), strata=strata)


def iter_space_rows():
    gradient = get_points(70)[:, 1:]
    cases = {
        "fields, range 0.5": partial(draw_fields, length_scale=0.5),
        "fields, range 2": draw_fields,
        "fields, range 10": partial(draw_fields, length_scale=10),
        "fields with one gradient": lambda rng: draw_fields(rng) + gradient,
        "skewed fields": lambda rng: np.exp(draw_fields(rng)),
        "count fields": lambda rng: rng.poisson(np.exp(draw_fields(rng))),
        "0/1 fields": partial(draw_binary, draw_fields),
        "planted: fields, r = 0.8": partial(draw_planted, draw_fields, 0.8),
    }
    for name, draw in cases.items():
        yield compare_nulls(name, draw, coordinates=get_points(70))
    draw = partial(draw_fields, point_count=300)
    yield compare_nulls("fields of 300 points", draw, coordinates=get_points(300))


def iter_target_rows():
    def split_target(draw, rng):
        table = draw(rng)
        return table[:, 1:], table[:, 0]

    def draw_walks_and_classes(rng):
        X, y = split_target(draw_walks, rng)
        return X, (3 * stats.rankdata(y) // (len(y) + 1)).astype(int)

    def draw_field_for_mite(rng):
        return load_table("mite"), draw_fields(rng)[:, 0]

    def draw_fields_for_species(rng):
        return draw_fields(rng), rng.choice(load_table("mite").to_numpy(), axis=1)

    walks = partial(split_target, draw_walks)
    spatial = {"coordinates": get_points(70), "randomize": "y"}
    yield compare_nulls("y: a field; X: mite", draw_field_for_mite, **spatial)
    yield compare_nulls("y: a mite species; X: fields", draw_fields_for_species, **spatial)
    yield compare_nulls("y: real series", partial(split_target, draw_real_series), randomize="y")
    yield compare_nulls("y: a random walk", walks, randomize="y")
    yield compare_nulls("y: 3 classes of a walk", draw_walks_and_classes, randomize="y")
    yield compare_nulls("the same, with X randomized", draw_walks_and_classes)
    yield compare_nulls("y: a random walk; Ridge", walks, Ridge(), randomize="y")
    yield compare_nulls("y: a random walk; k-NN", walks, KNeighborsRegressor(), randomize="y")


PARTS = {
    "series": iter_series_rows,
    "classes": iter_class_rows,
    "strata": iter_strata_rows,
    "space": iter_space_rows,
    "targets": iter_target_rows,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print_table(part, list(PARTS[part]()))
