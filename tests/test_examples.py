"""Tests that the examples run and produce the results that their text states."""

import runpy
import sys

import numpy as np
import pytest
from sklearn.base import clone
from support import ROOT

from skperm import SwapNull


@pytest.fixture
def run_example(monkeypatch):
    """Return a function that runs an example script with arguments and returns its globals."""

    def run_script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")

    return run_script


def test_example_significant_itemsets_output_matches_readme(run_example, capsys):
    run_example("significant_itemsets")
    readme = (ROOT / "README.md").read_text("utf-8")
    assert capsys.readouterr().out == readme.split("```text\n")[1].split("```")[0]
    namespace = {}
    exec(readme.split("```python\n")[1].split("```")[0], namespace)
    assert (
        namespace["test"].significant_.sum()
        == run_example("significant_itemsets")["test"].significant_.sum()
    )


def test_example_significant_itemsets_reads_file(run_example, tmp_path, capsys):
    (tmp_path / "own.csv").write_text("tea,milk\nbread,jam\nbread,milk\ntea,milk\n" * 20)
    assert run_example("significant_itemsets", tmp_path / "own.csv")["test"].significant_.any()
    reading, _, _, *rows = capsys.readouterr().out.splitlines()
    assert "--layout baskets --sep , --no-header: 80 baskets of 4 items" in reading
    assert "milk, tea" in "".join(rows)


def test_example_significant_itemsets_saves_output_and_reports_errors(run_example, tmp_path):
    path = tmp_path / "own.csv"
    output_path = tmp_path / "table.csv"
    path.write_text("".join(f"{i},=tea\n{i},@milk\n{i}0x,-jam\n{i}0x,+gin\n" for i in range(30)))
    with pytest.raises(SystemExit, match=r"^error: .*\n- .*--basket 0 --item 1: 60 baskets"):
        run_example("significant_itemsets", path)
    run_example(
        "significant_itemsets",
        path,
        "--basket",
        0,
        "--item",
        1,
        "--no-one-hot",
        "--output",
        output_path,
    )
    assert '"{=tea, @milk}"' in output_path.read_text()
    with pytest.raises(SystemExit, match=r"^error: --encoding x is not a known"):
        run_example("significant_itemsets", path, "--encoding", "x")


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        pytest.param("baskets", "itemsets, 2 were significant", marks=pytest.mark.long),
        ("species", "pairs, 4 departed"),
        ("mutations", "more, 6 were mutually exclusive"),
        pytest.param("expression", "found 2 modules", marks=pytest.mark.long),
        ("motifs", "639 cliques"),
    ],
)
def test_example_studies_report_expected_findings(run_example, name, finding):
    assert finding in run_example(f"study_{name}")["sentence"]


def test_example_study_features_selects_planted_pairs(run_example):
    result = run_example("study_features")
    assert {f"product_{j} & product_{j + 1}" for j in (0, 2, 4)} <= set(result["features"])
    assert result["accuracy"] > result["plain_accuracy"] + 0.1


def test_example_any_miner_finds_planted_structure(run_example):
    result = run_example("any_miner")
    assert (result["in_blobs"], result["in_cloud"]) == (["neg_inertia"], [])
    assert result["components"] == [0, 1, 2]
    assert result["biclusters"] == [0, 1, 2]


def test_example_how_many_selects_three_components(run_example):
    result = run_example("how_many")
    assert (result["search"].selected_, result["splits"].n_clusters_) == ([0, 1, 2], 3)


def test_example_own_null_and_statistic_finds_planted_pair(run_example):
    found = run_example("own_null_and_statistic")["found"]
    assert found["RotationNull"] == [("a", "b")]
    assert len(found["ShuffleNull"]) > 1


def test_example_event_sequences_finds_planted_bigram(run_example):
    result = run_example("event_sequences")
    test = result["test"]
    visits = result["visits"]
    assert test.patterns_[test.significant_].tolist() == [("cart", "checkout")]
    assert test.score(visits) == np.log(test.adjusted_pvalues_).sum()
    assert test.score([sorted(visit) for visit in visits]) < test.score(visits)
    serial = clone(test).set_params(n_jobs=1).fit(visits)
    assert serial.summary().equals(test.summary())
    trigrams = result["trigram_test"]
    assert ("help", "contact", "refund") in trigrams.patterns_[trigrams.significant_].tolist()


def test_example_search_over_nulls_selects_swap_null(run_example):
    result = run_example("search_over_nulls")
    assert isinstance(result["search"].best_params_["null"], SwapNull)
    assert (result["table"]["mean_test_n_significant"] > 0).tolist() == [True, True, False]


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_example_pictures_outlines_three_biclusters(run_example):
    assert len(run_example("pictures")["display"].outlines_) == 3


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_example_iterative_mining_selects_planted_itemsets(run_example):
    result = run_example("iterative_mining")
    selected = result["searches"]["interaction"].selected_
    assert set(selected) == set(map(frozenset, result["planted"]))
    assert result["left"].lines[0].get_ydata()[-1] == 0


@pytest.mark.long
def test_example_clusters_and_itemsets_explain_each_other(run_example):
    result = run_example("clusters_and_itemsets")
    assert result["n_significant"]["clusters"] < result["n_significant"]["margins"] / 5
    assert (
        result["relative_differences"]["itemsets"] < result["relative_differences"]["margins"] / 2
    )
