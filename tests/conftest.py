import gc
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

# The test data are small, so OpenMP and BLAS threads only add overhead.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

os.environ["MPLBACKEND"] = "agg"
# numba allocates millions of small objects, and compiles 10% faster with fewer collections.
gc.set_threshold(100_000, 50, 100)

settings.register_profile(
    "skperm",
    deadline=None,
    derandomize=True,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("skperm")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.fixture(autouse=True)
def force_threading(monkeypatch):
    """Set the minimum duration for threading to 0, so that short test runs use `n_jobs`."""
    monkeypatch.setattr("skperm.inference._parallel._MIN_THREADED_SECONDS", 0)


@pytest.fixture(autouse=True)
def silence_compilation(monkeypatch):
    """Keep the notice out of the output of whichever test compiles first."""
    monkeypatch.setattr("skperm._jit.compilers.announce_compilation", lambda: None)
