"""Tests of serial sampling: exactness against enumeration, and its use in a test."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from support import assert_uniform, enumerate_tables, run_test

from skperm import GraphNull, ItemsetMiner, SwapNull
from skperm.base import Dataset
from skperm.datasets import make_baskets
from skperm.inference._corrections import CORRECTIONS
from skperm.nulls._chains import star
from skperm.nulls._chains.chain import Chain, HubSampler
from skperm.nulls._chains.star import StarSampler

TABLE = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 1]])
BASKETS = make_baskets(300, 15, planted=[("a", "b")], planted_support=0.2, random_state=0)


class EnumeratedChain(Chain):
    """A chain on the indices of all tables like TABLE, which proposes one swap in a step."""

    can_move = True
    step_cost = 1

    def __init__(self):
        tables = [np.frombuffer(cells, np.int8).reshape(4, 4) for cells in enumerate_tables(TABLE)]
        index_by_table = {table.tobytes(): index for index, table in enumerate(tables)}
        rectangles = [
            np.ix_(r, c) for r in combinations(range(4), 2) for c in combinations(range(4), 2)
        ]
        self.successors = np.empty((len(tables), len(rectangles)), int)
        for index, table in enumerate(tables):
            for move, rectangle in enumerate(rectangles):
                proposal = table.copy()
                proposal[rectangle] ^= 1
                self.successors[index, move] = index_by_table.get(proposal.tobytes(), index)
        self.first_index = 0

    def start(self, seed):
        return [self.first_index]

    def advance(self, chain_state, seed, first_step, last_step):
        move_count = self.successors.shape[1]
        for step in range(first_step, last_step):
            chain_state[0] = self.successors[chain_state[0], seed // move_count**step % move_count]

    def compute_distance(self, chain_state):
        return float(chain_state[0] != self.first_index)

    def build_sample(self, chain_state):
        return chain_state[0]


@pytest.mark.parametrize("resample_count", [3, 7, 9])
def test_star_sampler_rank_is_uniform_at_spacing_of_one_proposal(monkeypatch, resample_count):
    """Most resamples equal their neighbors here, so a wrong layout would bias the data's rank."""
    monkeypatch.setattr(star, "ARM_LENGTH", 4)
    rng = np.random.default_rng(0)
    chain = EnumeratedChain()
    sampler = HubSampler(Dataset(None, None), chain, None, 6)
    ranks = []
    for trial in range(60 * len(chain.successors)):
        chain.first_index = trial % len(chain.successors)
        serial = StarSampler(sampler, rng.integers(2**62, size=resample_count), 1, rng)
        indices = np.array([sample.packed for sample in serial.iter_samples(0, resample_count)])
        tie_count = np.sum(indices == chain.first_index)
        ranks.append(np.sum(indices > chain.first_index) + rng.integers(tie_count + 1))
    assert_uniform(ranks, range(resample_count + 1))


@pytest.mark.parametrize("seed", range(4))
def test_star_sampler_gives_same_resamples_from_any_index(seed):
    rng = np.random.default_rng(seed)
    serial = StarSampler(SwapNull().fit(BASKETS).sampler(rng), np.arange(60), 1, rng)
    hashes = [sample.compute_hash() for sample in serial.iter_samples(0, 60)]
    assert len(set(hashes)) == 60
    assert [next(serial.iter_samples(i, i + 1)).compute_hash() for i in range(60)] == hashes


def test_star_sampler_result_does_not_depend_on_n_jobs():
    first, second = (
        run_test(BASKETS, ItemsetMiner(), SwapNull(), n_resamples=999, n_jobs=n_jobs)
        for n_jobs in (1, 2)
    )
    assert np.array_equal(first.null_distribution_, second.null_distribution_)


@pytest.mark.parametrize(
    ("null_options", "options", "is_serial"),
    [
        ({}, {}, True),
        ({"itemsets": [("a", "b")]}, {}, True),
        ({"itemsets": [("a", "b")], "omega": 4}, {"alpha": 0.5, "n_resamples": 79}, False),
        ({}, {"n_resamples": 199}, False),
        ({}, {"alpha": 0.01}, False),
        ({}, {"n_resamples": "auto"}, False),
        ({}, {"correction": CORRECTIONS["max"]}, False),
    ],
)
def test_star_sampler_is_used_only_where_neighbors_cost_little(
    monkeypatch, null_options, options, is_serial
):
    stars = []
    monkeypatch.setattr(
        "skperm.inference._resampling.StarSampler",
        lambda *arguments: stars.append(StarSampler(*arguments)) or stars[0],
    )
    run_test(BASKETS, ItemsetMiner(), SwapNull(**null_options), **{"n_resamples": 999} | options)
    assert bool(stars) == is_serial


def test_star_sampler_neighbors_do_not_inflate_null_std():
    graph = nx.relaxed_caveman_graph(100, 10, 0.0, seed=0)
    serial, independent = (
        run_test(graph, None, GraphNull(), "clustering", n_resamples=999, alpha=alpha).summary()
        for alpha in (0.05, 0.01)
    )
    assert serial["null_std"][0] == pytest.approx(independent["null_std"][0], rel=0.1)
