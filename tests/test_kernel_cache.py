"""Tests of the disk cache of numba kernels, and of importing skperm without the JIT."""

import errno
import os
import subprocess
import sys

import pytest
from numba.core.caching import IndexDataCacheFile

from skperm._jit import kernel


def add_one(value):
    return value + 1


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("truncated_size", [0, 40])
def test_kernel_cache_replaces_corrupt_file(cache_directory, pattern, truncated_size):
    kernel(add_one)(1)
    (path,) = cache_directory.rglob(pattern)
    path.write_bytes(path.read_bytes()[:truncated_size])
    assert kernel(add_one)(1) == 2
    reloaded = kernel(add_one)
    assert reloaded(1) == 2
    assert reloaded.stats.cache_hits


def test_kernel_cache_replaces_index_that_names_moved_module(cache_directory):
    kernel(add_one)(1)
    (path,) = cache_directory.rglob("*.nbi")
    assert b"numba.core" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"numba.core", b"moved.core"))
    assert kernel(add_one)(1) == 2


def test_kernel_cache_tolerates_full_disk(cache_directory, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", raise_disk_full)
    assert kernel(add_one)(1) == 2


def test_package_imports_with_jit_disabled():
    subprocess.run(
        [sys.executable, "-c", "import skperm"],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        check=True,
    )


@pytest.mark.long
def test_kernel_compilation_is_announced_once_and_only_on_cache_miss(tmp_path):
    script = (
        "import numpy as np\n"
        "from skperm.nulls._binary.lane_kernel import gather_indices as gather\n"
        "for dtype in 'HI': gather(*np.zeros((3, 1), dtype))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, check=True
        )
        for _ in range(2)
    ]
    assert [run.stderr.count(b"compiling") for run in runs] == [1, 0]
