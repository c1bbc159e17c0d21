"""Progress bars, which by default appear only in a long run that someone watches."""

import multiprocessing
import sys
import threading

from tqdm.auto import tqdm

_DELAY_SECONDS = 2


def make_progress_bar(total: int, unit: str, verbose: int | str) -> tqdm:
    """Return a bar for `total` units. For "auto", it appears after a delay and is then erased."""
    if verbose != "auto":
        return tqdm(total=total, unit=unit, disable=not verbose)
    return tqdm(
        total=total, unit=unit, disable=not _is_interactive(), delay=_DELAY_SECONDS, leave=False
    )


def _is_interactive() -> bool:
    """Return whether this is the main thread of a terminal or a notebook, and not a worker."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or multiprocessing.parent_process() is not None or sys.stderr is None:
        return False
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
