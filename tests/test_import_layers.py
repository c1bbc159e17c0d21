"""Tests that imports follow LAYERS, and that inference imports no concrete miner or null."""

import ast
from importlib.util import resolve_name

import pytest
from support import ROOT

LAYERS = ["plot", "datasets", "inference", "statistics", "miners", "nulls", "base"]
LAYERS += ["_estimator", "_data"]
PACKAGE = ROOT / "skperm"
MODULES = [path for path in sorted(PACKAGE.rglob("*.py")) if path != PACKAGE / "__init__.py"]
ABSTRACT_IMPORTS = ("skperm.miners._runner.", "skperm.nulls._base.")


def get_layer_index(name):
    """Return the index of the layer of the dotted `name`, or -1 for a top-level public name.

    Private top-level modules follow LAYERS, and `_jit` is last.
    """
    layer = [*name.split("."), ""][1]
    if layer in LAYERS:
        return LAYERS.index(layer)
    return len(LAYERS) + (layer == "_jit") if layer.startswith("_") else -1


def is_type_checking_block(node):
    return isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"


def find_forbidden_imports(source, module):
    """Return the skperm names that `source` imports but `module` must not.

    `module` is a dotted name, which ends in ``__init__`` for a package.
    """
    names = []
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if not is_type_checking_block(node)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names += [f"{base}.{alias.name}" for alias in node.names]
    names = [name for name in names if name.split(".")[0] == "skperm"]
    concrete_packages = (
        ("skperm.miners", "skperm.nulls") if module.startswith("skperm.inference") else ()
    )
    return [
        name
        for name in names
        if get_layer_index(name) < get_layer_index(module)
        or (name.startswith(concrete_packages) and not name.startswith(ABSTRACT_IMPORTS))
    ]


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.relative_to(PACKAGE).as_posix())
def test_imports_follow_layer_order(path):
    module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
    assert find_forbidden_imports(path.read_text("utf-8"), module) == []


@pytest.mark.parametrize(
    ("source", "module"),
    [
        ("from ...miners import BiMDL", "skperm.nulls._real.meanvar"),
        ("import skperm.plot", "skperm.miners._itemsets.__init__"),
        ("from skperm import SwapNull", "skperm._data.binary"),
        ("from ...nulls._binary import swap", "skperm.inference._corrections.maximum"),
    ],
)
def test_import_check_detects_violation(source, module):
    assert len(find_forbidden_imports(source, module)) == 1
