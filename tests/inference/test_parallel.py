"""Tests of parallel resampling on the joblib and dask backends."""

import os
import signal
import subprocess
import sys
import time
import warnings

import joblib
import numpy as np
import pytest
import sklearn
from sklearn.cluster import KMeans
from support import make_binary_table, run_test
from threadpoolctl import threadpool_info, threadpool_limits
from wrapper_support import assert_results_equal

from skperm import GaussianNull, ItemsetMiner, SwapNull

X = make_binary_table(0, (80, 10))
JOBS = [
    (ItemsetMiner(4), SwapNull()),
    (ItemsetMiner(12, algorithm="fpgrowth"), SwapNull()),
    (KMeans(3), GaussianNull()),
]


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


@pytest.fixture(params=["default", "threading", "loky", "dask"])
def backend(request):
    if request.param == "dask":
        request.getfixturevalue("client")
    config = {} if request.param == "default" else {"backend": request.param}
    return lambda: joblib.parallel_config(**config)


@pytest.mark.parametrize(("miner", "null"), JOBS)
def test_parallel_results_are_independent_of_backend(backend, miner, null):
    serial = run_test(X, miner, null)
    with backend():
        parallel = run_test(X, miner, null, n_jobs=2)
    assert_results_equal(serial, parallel)
    np.testing.assert_allclose(serial.null_distribution_, parallel.null_distribution_, rtol=1e-12)


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.long
def test_parallel_supports_multiprocessing_backend():
    with joblib.parallel_config(backend="multiprocessing"):
        parallel = run_test(X, *JOBS[0], n_jobs=2)
    assert_results_equal(run_test(X, *JOBS[0]), parallel)


def test_parallel_runs_fast_resamples_serially(monkeypatch):
    parallel = run_test(X, *JOBS[0], n_jobs=2)
    monkeypatch.setattr("skperm.inference._parallel._MIN_THREADED_SECONDS", np.inf)
    monkeypatch.delattr(joblib, "Parallel")
    serial = run_test(X, *JOBS[0], n_jobs=2)
    assert_results_equal(serial, parallel)


def test_parallel_deduplicates_warnings(backend):
    def warn_and_score(mined, table):
        warnings.warn(f"{table[0].sum()} is odd", FutureWarning, stacklevel=1)
        if table[:3, 0].all():
            warnings.warn("rare", RuntimeWarning, stacklevel=1)
        return table[0].sum()

    with backend(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run_test(X[::-1], statistic=warn_and_score, n_jobs=2, n_resamples=199)
    assert [warning.category for warning in caught] == [FutureWarning, RuntimeWarning]


def test_parallel_workers_get_thread_limit_and_sklearn_config(backend):
    def get_thread_count(mined, table):
        assert sklearn.get_config()["working_memory"] == 77
        return max(pool["num_threads"] for pool in threadpool_info())

    with backend(), threadpool_limits(2), sklearn.config_context(working_memory=77):
        test = run_test(X, statistic=get_thread_count, n_jobs=2, n_resamples=19)
        assert get_thread_count(None, X) == 2
    assert set(test.null_distribution_[1:]) == {1}


def test_parallel_worker_error_names_resample(backend):
    def score_or_fail(mined, table):
        return np.nan if table[:5, 0].all() else 0.0

    with backend(), pytest.raises(ValueError, match=r"score_or_fail failed on resample [1-9]"):
        run_test(X, statistic=score_or_fail, n_jobs=2, n_resamples=999)


def test_parallel_uses_processes_for_gil_bound_jobs():
    pids = run_test(X, statistic=lambda m, X: os.getpid(), n_jobs=2).null_distribution_
    assert os.getpid() not in pids[1:]


def test_parallel_sends_job_once_per_dask_worker(client, tmp_path):
    class UnpickleLoggingStatistic:
        def __call__(self, mined, table):
            time.sleep(0.005)
            return os.getpid()

        def __setstate__(self, state):
            vars(self).update(state)
            with open(self.log_path, "a") as log:
                log.write(f"{os.getpid()}\n")

    statistic = UnpickleLoggingStatistic()
    statistic.log_path = tmp_path / "unpickle.log"
    with joblib.parallel_config(backend="dask"):
        pids = run_test(X, statistic=statistic, n_resamples=199).null_distribution_[1:]
    assert sorted(map(int, statistic.log_path.read_text().split())) == sorted(set(pids))
    assert len(set(pids)) == 2


@pytest.mark.parametrize("worker_index", [0, pytest.param(1, marks=pytest.mark.long)])
def test_parallel_tolerates_dask_worker_exit(client, tmp_path, worker_index):
    client.wait_for_workers(2)
    terminated_pid = sorted(client.run(os.getpid).values())[worker_index]

    def score_or_exit(mined, table):
        time.sleep(0.005)
        if os.getpid() == terminated_pid and table[:3, 0].all():
            (tmp_path / "exited").touch()
            os._exit(1)
        return table[:, 0] @ table[:, 1]

    with joblib.parallel_config(backend="dask"):
        parallel = run_test(X, statistic=score_or_exit, n_resamples=299)
    assert (tmp_path / "exited").exists()
    serial = run_test(X, statistic=score_or_exit, n_resamples=299)
    assert np.array_equal(parallel.null_distribution_, serial.null_distribution_)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.parametrize(
    "options",
    ["SwapNull(), n_jobs=2", pytest.param("SwapNull(n_steps=10**9)", marks=pytest.mark.long)],
)
def test_parallel_run_stops_on_sigint(options):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from skperm import *; X = datasets.make_baskets(20_000)\n"
        "SignificanceWrapper(ItemsetMiner(), SwapNull(), n_resamples=19).fit(X)\n"
        "print(flush=True)\n"
        f"SignificanceWrapper(ItemsetMiner(), {options}, n_resamples=10**6).fit(X)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(1.5)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()
