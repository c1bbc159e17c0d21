"""MeanVarNull and the biclusterers compared with other libraries: python speed_matrices.py"""

from functools import partial

import numpy as np
from _common import load_table, measure_seconds, print_table
from sklearn.cluster import KMeans, SpectralBiclustering
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from skperm import BiMDL, KMeansBiclustering, MeanVarNull, SignificanceWrapper, SwapNull
from skperm.datasets import make_coherent_biclusters, make_margin_noise


def time_step(null):
    """Return the seconds per step and per proposal.

    Idle SIMD lanes and NaN cells make no proposal.
    """
    chain = null._chain
    n_steps = 1 + 10**6 // chain.moments.X.size
    move = partial(chain.move, chain.start(0), 0, 0, n_steps)
    elapsed = measure_seconds(move, 0.3)
    return elapsed / n_steps, elapsed / move()[1]


def measure_mixing(null):
    """Return the distance from the data at the default steps, relative to ten times as many."""
    chain = null._chain
    seeds = range(2 + 200_000 // null._chain.moments.X.size)
    short, long = (
        np.mean(
            [chain.compute_distance(chain.run(chain.start(0), seed, 0, n_steps)) for seed in seeds]
        )
        for n_steps in (null.n_steps_, 10 * null.n_steps_)
    )
    return short / long


def benchmark_sampling():
    golub = load_table("golub").to_numpy()
    rows = []
    tables = {
        "additive 40 x 12": make_margin_noise(random_state=0),
        "additive 120 x 24": make_margin_noise((120, 24), random_state=0),
        "planted 500 x 40": make_coherent_biclusters(random_state=0)[0],
        "digits": load_digits().data,
        "golub": golub,
        "yeast_tavazoie": load_table("yeast_tavazoie").replace(-1, np.nan).to_numpy(),
        "yeast_gasch_prelic": load_table("yeast_gasch_prelic").to_numpy(),
    }
    for name, X in tables.items():
        null = MeanVarNull().fit(X)
        rotation = MeanVarNull("rotation").fit(X)
        X = X[~np.isnan(X).any(axis=1)]
        test = SignificanceWrapper(BiMDL(), MeanVarNull(), n_resamples=99, random_state=0)
        cells = np.resize(X, max(X.size, 10**5))
        permutation = measure_seconds(partial(np.random.default_rng(0).permutation, cells), 0.3)
        sample = measure_seconds(null.sample, 0.3)
        rows.append(
            {
                "data": name,
                "ms a sample": 1e3 * sample,
                "ns a proposal": 1e9 * time_step(null)[1],
                "permutation ns": 1e9 * permutation / cells.size,
                "steps": null.n_steps_,
                "mixed": measure_mixing(null),
                "x rotation": measure_seconds(rotation.sample, 0.3) / sample,
                "BiMDL test, ms a resample": 10 * measure_seconds(partial(test.fit, X), 0),
            }
        )
    print_table("MeanVarNull(), and a whole BiMDL test of 99 resamples", rows)
    small, large = (MeanVarNull().fit(np.tile(golub, (n, 1))) for n in (1, 10))
    print(
        f"golub stacked ten times: "
        f"{measure_seconds(large.sample) / measure_seconds(small.sample):.3g} times the "
        f"time a sample, with {large.n_steps_} steps against {small.n_steps_}, each "
        f"{time_step(large)[0] / time_step(small)[0]:.3g} times as long"
    )


def benchmark_bimdl():
    rows = []
    for name in ("planted", "yeast_gasch_prelic", "golub"):
        X = make_coherent_biclusters(random_state=0)[0] if name == "planted" else load_table(name)
        skperm_seconds, peer = (
            measure_seconds(partial(m.fit, X)) for m in (BiMDL(), SpectralBiclustering())
        )
        rows.append(
            {"data": name, "BiMDL ms": 1e3 * skperm_seconds, "SpectralBiclustering ms": 1e3 * peer}
        )
    print_table("One fit", rows)


def benchmark_checkerboard():
    X = load_table("paleo")
    samples = SwapNull().fit(X.to_numpy(float)).sample(100)
    loop_seconds = (
        measure_seconds(lambda: [KMeans(3, n_init=10).fit(Y) for X in samples for Y in (X, X.T)])
        / 100
    )
    skperm_seconds = (
        measure_seconds(partial(SignificanceWrapper(KMeansBiclustering(), SwapNull()).fit, X))
        / 1000
    )
    errors = [
        np.mean([KMeansBiclustering(clusterer=clusterer).fit(sample).error_ for sample in samples])
        for clusterer in (None, KMeans(n_init=10))
    ]
    print(
        f"\nA KMeansBiclustering test on paleo: {1e3 * skperm_seconds:.3g} ms a resample, "
        f"{loop_seconds / skperm_seconds:.3g} "
        "times faster than the KMeans fits alone; "
        f"mean error {errors[0]:.0f} against {errors[1]:.0f}"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        benchmark_sampling()
        benchmark_bimdl()
        benchmark_checkerboard()
