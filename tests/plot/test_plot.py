"""Tests of skperm.plot."""

import numpy as np
import pytest
from matplotlib import pyplot
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from support import ignore_constant_score_warning, make_dataframe, run_test

from skperm import (
    GaussianNull,
    GraphNull,
    ItemsetMiner,
    IterativeMiner,
    KMeansBiclustering,
    NoSplit,
    ShuffleNull,
    SwapNull,
    plot,
    significance_scorer,
)
from skperm.datasets import make_baskets, make_binary_checkerboard

MARKUP = (r"$\bad{$", "_5$ & 10$")
BASKETS = make_baskets(500, 12, planted=[MARKUP], planted_support=0.15, random_state=0)
MINER = ItemsetMiner(10, max_len=2)


def render_figure(display):
    """Draw the figure and return `display`. Drawing raises if a label is parsed as mathtext."""
    display.figure_.canvas.draw()
    return display


def get_tick_positions(rug):
    return sorted(segment[0, 0] for segment in rug.get_segments())


@pytest.mark.parametrize("alternative", ["greater", "less", "two-sided"])
def test_plot_null_distribution_threshold_separates_significant_patterns(alternative):
    test = run_test(BASKETS, MINER, SwapNull(), alternative=alternative, n_resamples=99)
    _, ax = pyplot.subplots()
    display = render_figure(plot.null_distribution(test, ax=ax))
    assert display.ax_ is ax
    assert {sum(bars.datavalues) for bars in display.bars_} == {99}
    limits = [line.get_xdata()[0] for line in display.thresholds_]
    low, high = {"greater": [-np.inf, *limits], "less": [*limits, np.inf]}.get(alternative, limits)
    assert not test.significant_.all()
    assert test.significant_.any() or alternative == "less"
    assert get_tick_positions(display.others_) == sorted(test.statistics_[~test.significant_])
    assert all(low <= x <= high for x in get_tick_positions(display.others_))
    assert not any(low <= x <= high for x in get_tick_positions(display.significant_))
    assert get_tick_positions(display.significant_) == sorted(test.statistics_[test.significant_])


def test_plot_null_distribution_of_marginal_pvalues():
    test = run_test(BASKETS, MINER, SwapNull(), pattern_groups="size", n_resamples=99)
    display = render_figure(plot.null_distribution(test))
    assert get_tick_positions(display.significant_) == [2]
    assert max(get_tick_positions(display.others_)) <= display.thresholds_[0].get_xdata()[0] < 2


@ignore_constant_score_warning
@pytest.mark.parametrize(
    ("miner", "null", "statistic", "total"),
    [(ItemsetMiner(999), SwapNull(), "auto", 0), (PCA(1), GaussianNull(), "score", 39)],
)
def test_plot_null_distribution_with_no_patterns_or_only_ties(miner, null, statistic, total):
    display = render_figure(plot.null_distribution(run_test(BASKETS, miner, null, statistic)))
    assert sum(display.bars_[0].datavalues) == total


def test_plot_convergence_shows_trace_and_n_steps():
    null = SwapNull().fit(BASKETS)
    display = render_figure(plot.convergence(null))
    assert np.array_equal(display.line_.get_xydata(), null.convergence_)
    assert display.n_steps_.get_xdata()[0] == null.n_steps_
    with pytest.raises(TypeError, match="runs a chain; got ShuffleNull"):
        plot.convergence(ShuffleNull().fit(BASKETS))


def test_plot_data_and_sample_shows_both_tables():
    null = SwapNull().fit(BASKETS)
    display = render_figure(plot.data_and_sample(null))
    data, sample = (image.get_array() for image in display.images_)
    assert np.array_equal(data, BASKETS)
    assert np.array_equal(sample, null.sample(random_state=0)[0])
    assert display.ax_[0].get_xticklabels()[0].get_text() == MARKUP[0]


def test_plot_data_and_sample_downsamples_large_tables():
    image = (
        plot.data_and_sample(SwapNull().fit(sparse.eye_array(120_000, format="csr")))
        .images_[0]
        .get_array()
    )
    np.testing.assert_allclose(image, np.eye(600) / 200)


@pytest.mark.parametrize("as_list", [False, True])
def test_plot_data_and_sample_shows_adjacency_matrices(as_list):
    networkx = pytest.importorskip("networkx")
    graph = networkx.cycle_graph(9)
    display = render_figure(
        plot.data_and_sample(GraphNull().fit([graph, graph] if as_list else graph))
    )
    data, sample = (image.get_array() for image in display.images_)
    assert np.array_equal(data[:9, :9], networkx.to_numpy_array(graph))
    assert sample.sum(axis=0).tolist() == [2] * (18 if as_list else 9)


def test_plot_biclusters_are_contiguous():
    rng = np.random.default_rng(0)
    checkerboard = make_binary_checkerboard(flip=0, random_state=0)[0]
    table = make_dataframe(rng.permutation(rng.permutation(checkerboard), axis=1)).rename(
        index={"r0": MARKUP[0]}
    )
    display = render_figure(
        plot.biclusters(run_test(table, KMeansBiclustering(2), ShuffleNull("all")))
    )
    assert np.ptp(np.abs(display.image_.get_array() - checkerboard)) == 0
    boxes = [outline.get_paths()[0].get_extents() for (outline,) in display.outlines_]
    assert sorted((box.x0, box.y0, box.width, box.height) for box in boxes) == [
        (x, y, 10, 10) for x in (-0.5, 9.5) for y in (-0.5, 9.5)
    ]
    with pytest.raises(TypeError, match="biclusters"):
        plot.biclusters(run_test(BASKETS, MINER))


def test_plot_iterations_shows_history():
    search = IterativeMiner(MINER, SwapNull(), n_resamples=39, random_state=0).fit(BASKETS)
    display = render_figure(plot.iterations(search))
    assert display.bars_.datavalues.tolist() == search.history_["n_significant"].tolist()
    assert display.ax_.get_yticklabels()[1].get_text() == f"+ {MARKUP[0]}, {MARKUP[1]}"


def test_plot_compare_nulls_accepts_tests_or_search():
    nulls = [ShuffleNull("all"), SwapNull()]
    tests = {
        name: run_test(BASKETS, MINER, null, "leverage")
        for name, null in zip(MARKUP, nulls, strict=True)
    }
    search = GridSearchCV(
        tests[MARKUP[0]], {"null": nulls}, cv=NoSplit(), scoring=significance_scorer, refit=False
    )
    best_first = sorted(tests.values(), key=lambda test: -test.score(BASKETS))
    for source in (tests, search.fit(BASKETS)):
        counts = render_figure(plot.compare_nulls(source)).bars_.datavalues
        assert counts.tolist() == [test.significant_.sum() for test in best_first]
