"""Run a job on every resample, in batches, on whatever joblib backend is active."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import batched, islice, pairwise, takewhile
from typing import Any, NamedTuple

import joblib
import numpy as np
import sklearn
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
lazy import cloudpickle  # It comes with joblib and dask.

from ..base import ScoreConsumer
from ._job import ResampleJob
from ._progress import make_progress_bar
from ._warnings import CaughtWarnings, deduplicate_warnings, emit_warnings

# Short enough for Ctrl-C and the progress bar, long enough to hide the cost of dispatch.
_BATCH_SECONDS = 0.25
_BATCHES_PER_WORKER = 8
_BATCH_BYTES = 2**23
# On shorter resamples than this, threads lose more by handing over the GIL than they gain.
_MIN_THREADED_SECONDS = 1.2e-4
# The first resamples fill caches, so a few are timed if they are quick.
_MAX_TIMED_COUNT = 8
_TIMING_SECONDS = 0.01


class _CallerState(NamedTuple):
    """The process id, scikit-learn configuration and warning filters that workers inherit."""

    pid: int
    config: dict[str, object]
    filters: list[Any]


def run_resamples(
    job: ResampleJob,
    seeds: np.ndarray,
    consumers: Sequence[ScoreConsumer],
    n_jobs: int | None,
    verbose: int | str,
) -> None:
    """Pass the job's results to `consumers` in the order of `seeds`, until one of them stops."""
    _stop_heap_trimming()
    with make_progress_bar(len(seeds), "resample", verbose) as progress:
        # joblib requests batches from its own thread, which must not call the consumers.
        has_stopped = threading.Event()

        def consume_results(results: Iterable[list[object]]) -> None:
            for result in () if has_stopped.is_set() else results:
                is_last = False
                for index, consumer in enumerate(consumers):
                    consumer.update(result[index])
                    is_last = is_last or consumer.should_stop()
                progress.update()
                if is_last:
                    return has_stopped.set()

        all_results = job(0, seeds)
        done_count, seconds, last_result = _time_first_resamples(job, all_results, consume_results)
        # Asking for a preference would hide the configured number of workers.
        n_jobs = n_jobs or get_active_backend()[1] or 1
        options = {"prefer": "threads"} if job.releases_gil else {}
        backend, _ = get_active_backend(**options)
        is_threaded = job.releases_gil and getattr(backend, "uses_threads", False)
        is_too_short = is_threaded and seconds * job.scorer.batch_size < _MIN_THREADED_SECONDS
        if has_stopped.is_set() or done_count == len(seeds):
            return
        if is_too_short or (n_workers := backend.effective_n_jobs(n_jobs)) == 1:
            consume_results(all_results)
            return
        # A serial batch is split only if there would otherwise be fewer batches than workers.
        step = min(job.batch_size, max(job.scorer.batch_size, len(seeds) // n_workers))
        max_steps = len(seeds) // (step * _BATCHES_PER_WORKER * n_workers)
        max_steps = min(max_steps, _BATCH_BYTES // (step * len(cloudpickle.dumps(last_result))))
        size = step * max(1, min(int(_BATCH_SECONDS / (seconds * step)), max_steps))
        return_as = "generator" if backend.supports_return_generator else "list"
        # scikit-learn's Parallel would reset the warning state of the process in every thread.
        # Memory maps are read-only, and numba would compile every kernel again for them.
        parallel = joblib.Parallel(
            n_workers, return_as=return_as, batch_size=1, max_nbytes=None, **options
        )
        caller = _CallerState(os.getpid(), sklearn.get_config(), list(warnings.filters))
        shared_job = _broadcast_job(job, backend)
        # joblib buffers all unread results, so it gets the batches in chunks.
        stops = range(done_count - done_count % size + size, len(seeds) + size, size)
        ranges = pairwise([done_count, *stops])
        chunks = batched(ranges, 2 * _BATCHES_PER_WORKER * n_workers, strict=False)
        # Threads share the BLAS limit, so it is set once around them all.
        with _get_thread_pools(len(sys.modules)).limit(limits=1), parallel:
            for chunk in takewhile(lambda _: not has_stopped.is_set(), chunks):
                for results, caught in parallel(
                    joblib.delayed(_run_batch)(shared_job, start, seeds[start:stop], caller)
                    for start, stop in takewhile(lambda _: not has_stopped.is_set(), chunk)
                ):
                    emit_warnings(caught)
                    consume_results(results)


def _time_first_resamples(
    job: ResampleJob,
    all_results: Iterator[list[object]],
    consume_results: Callable[[Iterable[list[object]]], None],
) -> tuple[int, float, object]:
    """Consume the first of `all_results` in this thread.

    Return their number, the minimum seconds for one, and the last result.
    """
    batch_size = job.scorer.batch_size
    n_timed = _MAX_TIMED_COUNT if job.releases_gil and batch_size == 1 else 1
    durations: list[float] = []
    done_count = 0
    while len(durations) < n_timed and sum(durations) < _TIMING_SECONDS:
        start_time = time.perf_counter()
        results = list(islice(all_results, batch_size))
        consume_results(results)
        done_count += len(results)
        durations.append(time.perf_counter() - start_time)
    return done_count, max(min(durations), 1e-6) / batch_size, results[-1:]


def _broadcast_job(job: ResampleJob, backend: Any) -> object:
    """Return `job` or, on dask, a future of it. Scattered data would be lost with its worker."""
    if not hasattr(backend, "client"):
        return job
    return backend.client.submit(cloudpickle.loads, cloudpickle.dumps(job), pure=False)


def _run_batch(
    job: ResampleJob, start: int, seeds: np.ndarray, caller: _CallerState
) -> tuple[list[list[object]], CaughtWarnings]:
    """Return the results of `job` for `seeds` under the caller's settings, and the warnings."""
    _stop_heap_trimming()
    pools = _get_thread_pools(len(sys.modules))
    # Only OpenMP's limit is per thread. Restoring the others out of order would leave them set.
    pools = pools.select(user_api="openmp") if os.getpid() == caller.pid else pools
    with (
        deduplicate_warnings(caller.filters) as caught,
        sklearn.config_context(**caller.config),
        pools.limit(limits=1),
    ):
        return list(job(start, seeds)), caught


@cache
def _stop_heap_trimming() -> None:
    """Free one large block, once a process.

    Until then, glibc returns each resample's arrays to the system and faults them in again for
    the next (see the dynamic mmap threshold in mallopt(3)). That made a test of correlations on
    2,000 x 40 Gaussian samples take 1.6 times as long.
    """
    np.empty(30 * 2**20, np.uint8)


@lru_cache(maxsize=1)
def _get_thread_pools(n_modules: int) -> ThreadpoolController:
    """Return a controller, cached until `n_modules` changes, as a search takes milliseconds."""
    return ThreadpoolController()
