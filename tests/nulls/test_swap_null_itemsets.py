"""Tests of SwapNull(itemsets=...): its chains against enumeration, calibration and power."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    assert_matches_distribution,
    assert_type_one_error_rate,
    enumerate_tables,
    estimate_rejection_rate,
    load_table,
    make_binary_table,
    make_binary_table_strategy,
    make_dataframe,
    run_test,
    sample_chain,
)

from skperm import ItemsetMiner, RuleMiner, SwapNull
from skperm._data.binary import read_binary
from skperm.datasets import make_baskets
from skperm.miners._itemsets.rule_miner import Rule
from skperm.nulls._binary import itemset_chain
from skperm.nulls._binary.constrained_swap_kernel import build_row_index, swap_constrained_columns
from skperm.nulls._binary.itemset_chain import ItemsetChain, bin_net_sizes
from skperm.nulls._binary.relocation_kernel import relocate_occurrences
from skperm.nulls._binary.support_penalty import ERRORS

pytestmark = pytest.mark.kernel

SMALL = np.array([[1, 1, 1, 0, 0], [1, 1, 0, 1, 0], [0, 0, 1, 0, 1], [0, 0, 0, 0, 1]])
TALL = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 0], [0, 0, 1]])
STRONG_ITEMSETS = [("a", "b", "c")]


def count_supports(X, itemsets):
    return np.array([np.asarray(X)[:, list(items)].all(axis=1).sum() for items in itemsets])


def count_constraints(X, itemsets):
    """Return the supports of `itemsets`, followed by the row count of each net size class."""
    classes = bin_net_sizes(X.sum(axis=1))
    covered_sizes = sum(len(items) * X[:, items].all(axis=1) for items in itemsets)
    net_classes = classes[np.maximum(X.sum(axis=1) - covered_sizes, 0)]
    return np.append(
        count_supports(X, itemsets), np.bincount(net_classes, minlength=classes[-1] + 1)
    )


def pad_to_length(values, template):
    return np.pad(np.ravel(values), (0, len(template) - np.size(values)))


def build_chain(X, itemsets, omega, tilts=0, strata=None):
    strata = np.zeros(len(X), int) if strata is None else np.asarray(strata)
    chain = ItemsetChain(read_binary(X)[1], strata, itemsets, omega)
    chain.offsets = chain.variances * pad_to_length(tilts, chain.variances)
    return chain


def decode_table(cells, template):
    return np.frombuffer(cells, np.int8).reshape(template.shape)


def compute_target_weights(X, itemsets, omega, tilts, strata=None):
    """Return the unnormalized stationary probability of each table with the margins of `X`."""
    weights = {}
    for cells in enumerate_tables(X, strata):
        errors = count_constraints(decode_table(cells, X), itemsets) - count_constraints(
            X, itemsets
        )
        penalty = omega * np.abs(errors[: len(itemsets)]).sum()
        weights[cells] = np.exp(pad_to_length(tilts, errors) @ errors - penalty)
    return weights


@pytest.mark.parametrize(
    ("X", "itemsets", "omega", "tilts", "strata"),
    [
        (SMALL, [[0, 1]], 1.0, [0.0], None),
        (SMALL, [[0, 1], [0, 1, 2], [2, 4]], 0.5, [0.4, -0.3, 0.2], None),
        (SMALL, [[0, 1], [3, 4]], 0.0, [1.0, -0.5], None),
        (TALL, [[0, 1], [1, 2]], 0.7, [0.5, 0.0], [0, 1, 0, 1, 1, 2, 0]),
    ],
)
def test_swap_null_itemsets_samples_match_enumerated_distribution(
    X, itemsets, omega, tilts, strata
):
    chain = build_chain(X, itemsets, omega, np.array(tilts), strata)
    draws = (sample_chain(chain, seed, 25).tobytes() for seed in range(8000))
    assert_matches_distribution(
        draws, compute_target_weights(X, itemsets, omega, np.array(tilts), strata)
    )


def test_swap_null_itemsets_samples_match_distribution_with_size_classes(monkeypatch):
    monkeypatch.setattr(itemset_chain, "_ROWS_PER_SIZE_CLASS", 2)
    monkeypatch.setattr(itemset_chain, "_MIN_ROWS_FOR_CLASSES", 0)
    itemsets = [[0, 1], [2, 4]]
    tilts = np.array([0.3, 0.5, 0.9, -0.6, 0.2])
    chain = build_chain(SMALL, itemsets, 0.5, tilts)
    assert bin_net_sizes(SMALL.sum(axis=1)).tolist() == [0, 1, 1, 2]
    draws = (sample_chain(chain, seed, 25).tobytes() for seed in range(6000))
    assert_matches_distribution(draws, compute_target_weights(SMALL, itemsets, 0.5, tilts))


def test_swap_null_itemsets_preserve_mean_size_of_supporting_rows():
    """If the itemset moved to larger rows, other items would co-occur too rarely in samples."""
    options = {"density": 0.1, "planted_support": 0.2, "random_state": 0}
    X = make_baskets(1000, 24, planted=STRONG_ITEMSETS, **options).to_numpy()
    null = SwapNull(itemsets=[[0, 1, 2]], omega=4, one_hot=False, random_state=0).fit(X)
    sizes = [table[table[:, :3].all(axis=1)].sum(axis=1).mean() for table in (X, *null.sample(30))]
    assert np.mean(sizes[1:]) == pytest.approx(sizes[0], abs=0.1)


def test_swap_null_itemsets_preserve_joint_support_if_independent():
    """If each itemset kept its exact row sizes, their joint support in samples would be too low."""
    itemsets = [list("ab"), list("cde")]
    X = make_baskets(8000, 25, planted=itemsets, planted_support=0.2, random_state=0)
    null = SwapNull(itemsets=itemsets, omega=4, random_state=0).fit(X)
    joint_supports = [table.iloc[:, :5].all(axis=1).sum() for table in null.sample(30)]
    assert np.mean(joint_supports) == pytest.approx(X.iloc[:, :5].all(axis=1).sum(), rel=0.1)


def run_single_kernel(apply_moves, chain, seed):
    """Return the table after one call of the kernel `apply_moves` on the initial state."""
    chain_state = chain.start(-seed)
    penalty = chain.build_penalty()
    index = build_row_index(chain_state.indices, chain.rows, penalty)
    kernel_seed = np.random.default_rng(seed).bit_generator.random_raw(1)[0]
    apply_moves(
        kernel_seed,
        chain_state.indices,
        index,
        chain.rows,
        penalty,
        chain_state.counters,
        bool(seed % 2),
    )
    return chain.build_sample(chain_state).to_entries().to_dense(np.int8)


@pytest.mark.parametrize(
    "move",
    [
        partial(sample_chain, n_steps=1),
        partial(run_single_kernel, relocate_occurrences),
        partial(run_single_kernel, swap_constrained_columns),
    ],
    ids=["step", "relocations", "swaps"],
)
def test_swap_null_itemsets_moves_satisfy_detailed_balance(move):
    """Each kernel is also tested alone, because one could mask a bias in the other."""
    X = np.array([[1, 1, 1, 0, 0], [1, 0, 0, 1, 0], [0, 1, 1, 1, 1]])
    itemsets = [[0, 1], [1, 2]]
    tilts = np.array([0.6, 0])
    weights = compute_target_weights(X, itemsets, 0.0, tilts)
    index_by_table = {cells: i for i, cells in enumerate(weights)}
    transition_counts = np.zeros((len(index_by_table), len(index_by_table)))
    for cells, i in index_by_table.items():
        chain = build_chain(decode_table(cells, X), itemsets, 0.0, tilts)
        chain.rows.n_attempts[:] = 2
        for seed in range(1000 * i, 1000 * (i + 1)):
            transition_counts[i, index_by_table[move(chain, seed).tobytes()]] += 1
    weight = np.array(list(weights.values()))[:, None]
    flows = weight * transition_counts
    variances = weight**2 * transition_counts
    assert np.count_nonzero(transition_counts) > 2 * len(transition_counts)
    assert np.all(np.abs(flows - flows.T) <= 4 * np.sqrt(variances + variances.T))


@given(X=make_binary_table_strategy(300, 70), data=st.data())
def test_swap_null_itemsets_preserve_margins_and_track_errors(X, data):
    X = np.column_stack([X, 1 - X[:, 0]])
    columns = st.integers(0, min(X.shape[1] - 1, 6))
    itemset = st.sets(columns, min_size=2, max_size=4).map(sorted)
    itemsets = data.draw(st.lists(itemset, min_size=1, max_size=5))
    strata = np.arange(len(X)) % data.draw(st.integers(1, 3))
    chain = build_chain(X, itemsets, 0.3, 0, strata)
    chain_state = chain.run(chain.start(0), 1, 0, 4)
    sample = chain.build_sample(chain_state).to_entries().to_dense(int)
    assert np.array_equal(sample.sum(axis=1), X.sum(axis=1))
    assert not any((sample - X)[strata == s].sum(axis=0).any() for s in range(3))
    errors = count_constraints(sample, itemsets) - count_constraints(X, itemsets)
    assert np.array_equal(chain_state.counters[ERRORS], errors)
    chain.step_cost = 1e12
    assert np.array_equal(chain.run(chain.start(0), 1, 0, 4).indices, chain_state.indices)


def test_swap_null_itemsets_centering_removes_support_bias():
    X = make_baskets(400, 25, planted=[list("abcde")], planted_support=0.1, random_state=0)
    X = X.to_numpy()
    itemsets = [[0, 1, 2, 3, 4]]
    uncentered = build_chain(X, itemsets, 4.0)
    centered = SwapNull(itemsets=itemsets, omega=4, n_steps=100).fit(X).sample(20, random_state=0)
    assert (
        count_supports(sample_chain(uncentered, 0, 200), itemsets)
        < count_supports(X, itemsets) - 10
    )
    assert (
        abs(np.mean([count_supports(s, itemsets) for s in centered]) - count_supports(X, itemsets))
        < 0.5
    )


def test_swap_null_itemsets_paleo_preserves_supports_and_mixes():
    paleo = load_table("paleo")
    miner = ItemsetMiner(7, max_len=3)
    unconstrained = run_test(paleo, miner, SwapNull())
    itemsets = unconstrained.summary()["pattern"][:10].tolist()
    test = run_test(paleo, miner, SwapNull(itemsets=itemsets, omega=4), n_resamples=99)
    assert test.summary().set_index("pattern").loc[itemsets, "adjusted_pvalue"].min() > 0.5
    assert test.significant_.sum() > 100

    X = paleo.to_numpy()
    column_indices = [paleo.columns.get_indexer(list(s)) for s in itemsets]
    samples, unconstrained_samples = (
        np.array(t.null_.sample(200, random_state=0)) for t in (test, unconstrained)
    )
    means = np.mean([count_supports(sample, column_indices) for sample in samples], axis=0)
    assert np.abs(means - count_supports(X, column_indices)).max() < 0.5
    assert 1 - np.mean(samples[:, X > 0]) > 0.99 * (1 - np.mean(unconstrained_samples[:, X > 0]))
    # The occurrences of the first itemset have also moved to other rows.
    is_supporting_row = X[:, column_indices[0]].all(axis=1)
    assert samples[:, is_supporting_row][:, :, column_indices[0]].all(axis=2).mean() < 0.3


def make_planted_baskets(seed, itemsets=STRONG_ITEMSETS):
    return make_baskets(200, 12, planted=itemsets, planted_support=0.2, random_state=seed)


@pytest.mark.long
@pytest.mark.parametrize("omega", [None, 4])
def test_swap_null_itemsets_calibration(omega):
    miner = ItemsetMiner(5, max_len=3)
    null = SwapNull(itemsets=STRONG_ITEMSETS, omega=omega)
    assert_type_one_error_rate(make_planted_baskets, 200, miner, null)
    assert (
        estimate_rejection_rate(make_planted_baskets, 10, miner, SwapNull(size_classes=False)) == 1
    )


def test_swap_null_itemsets_power_for_weaker_itemset():
    for seed in range(8):
        X = make_baskets(
            600, 20, planted=[*STRONG_ITEMSETS, list("de")], planted_support=0.1, random_state=seed
        )
        X.iloc[:100, :3] = True
        unconstrained, test = (
            run_test(X, ItemsetMiner(5, max_len=3), SwapNull(itemsets=s))
            for s in (None, STRONG_ITEMSETS)
        )
        assert unconstrained.summary()["pattern"][0] <= set("abc")
        assert frozenset("de") in test.patterns_[test.significant_]


@pytest.mark.parametrize("miner_type", [ItemsetMiner, RuleMiner])
def test_swap_null_itemsets_fast_path_equals_general_path(miner_type):
    null = SwapNull(np.arange(200) % 2, STRONG_ITEMSETS)
    fast, general = (
        run_test(make_planted_baskets(0), miner(5, max_len=3), null, alternative="two-sided")
        for miner in (miner_type, type("Subclass", (miner_type,), {}))
    )
    assert fast.patterns_.tolist() == general.patterns_.tolist()
    np.testing.assert_allclose(fast.statistics_, general.statistics_)
    np.testing.assert_allclose(fast.adjusted_pvalues_, general.adjusted_pvalues_)
    np.testing.assert_allclose(fast.null_distribution_, general.null_distribution_)


def test_swap_null_itemsets_accept_rules_and_collections():
    X = make_dataframe(make_binary_table(0))
    rule = Rule(frozenset({"c1", "c2"}), frozenset({"c0"}))
    forms = [[rule], [{"c2", "c1", "c0"}, ["c2", "c1"], ("c1", "c2"), ["c5"]]]
    nulls = [SwapNull(itemsets=itemsets, random_state=0).fit(X) for itemsets in forms]
    assert nulls[0].itemsets_ == nulls[1].itemsets_ == [{"c0", "c1", "c2"}, {"c1", "c2"}]
    assert nulls[0].sample()[0].equals(nulls[1].sample()[0])


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"itemsets": [("c0", "gin")]}, ValueError, "holds 'gin', which is not a column"),
        ({"itemsets": [(0, 1)]}, ValueError, "holds 0, which is not a column"),
        ({"itemsets": ["c0", "c1"]}, TypeError, "list of itemsets.*contains 'c0'"),
        ({"itemsets": "c0"}, TypeError, "list of itemsets"),
        ({"itemsets": iter([("c0", "c1")])}, TypeError, "list of itemsets"),
        ({"itemsets": [("c0", "c1")], "strata": [0, 1]}, ValueError, "each of 30 rows"),
        ({"omega": -1}, ValueError, "omega == -1"),
        ({"omega": np.inf}, ValueError, "omega == inf"),
    ],
)
def test_swap_null_itemsets_invalid_constraints_raise(options, error_type, message):
    with pytest.raises(error_type, match=message):
        SwapNull(**options).fit(make_dataframe(make_binary_table(0)))
