"""Show a warning once, however many resamples raise it.

Python would do that by itself, but scikit-learn resets its memory of warnings in every fit. The
user's filters stay in force, and only the warnings that pass them are buffered here.
"""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

type CaughtWarnings = dict[tuple[type[Warning], str], tuple[str, str, int]]

# Recording changes the state of the whole process, so one caller at a time records for all threads.
_caught_by_pid: dict[int, CaughtWarnings] = {}


@contextmanager
def deduplicate_warnings(filters: Sequence[Any] | None = None) -> Iterator[CaughtWarnings]:
    """Buffer warnings, and emit each once on exit. Messages that differ only in numbers are equal.

    A worker passes the caller's `filters`. It then emits the warnings only on an exception, and
    must otherwise return the yielded buffer to the caller.
    """
    caught: CaughtWarnings = {}
    if _caught_by_pid.setdefault(os.getpid(), caught) is not caught:
        yield caught
        return

    def record_warning(
        message: object, category: type[Warning], filename: str, line: int, *_: object
    ) -> None:
        key = category, re.sub(r"-?\d[\d.e+-]*", "", str(message))
        caught.setdefault(key, (str(message), filename, line))

    has_finished = False
    try:
        with warnings.catch_warnings():
            warnings.filters = list(warnings.filters if filters is None else filters)
            warnings.showwarning = record_warning  # type: ignore[assignment]
            yield caught
        has_finished = True
    finally:
        del _caught_by_pid[os.getpid()]
        if filters is None or not has_finished:
            emit_warnings(caught)


def emit_warnings(caught: CaughtWarnings) -> None:
    for (category, _), (message, filename, line) in caught.items():
        # Some categories need more than a message to construct.
        warning = category.__new__(category)
        warning.args = (message,)
        warnings.showwarning(warning, category, filename, line)
