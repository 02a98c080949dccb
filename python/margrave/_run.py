"""How work runs: threads, progress, and what to say when a limit stops it."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

_SHORTFALLS = {
    "iteration-limit": "the limit on steps; raise it, or scale the features",
    "time-limit": "the time limit; raise it, or scale the features",
    "precision-limit": "the limit of floating-point precision; scale the features, or lower C",
}


class Run(NamedTuple):
    tol: float = 1e-3
    max_iter: int | None = None
    time_limit: float | None = None
    cache_mb: float | None = None
    threads: int | None = None
    progress: Callable[[int, int, int, float], None] | None = None


def thread_count(n_jobs: int | None) -> int | None:
    """The threads to use, or None for every core."""
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0; None uses every core")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    if joblib.parallel.get_active_backend()[0].nesting_level:
        # In a joblib worker. Its parent says there what share of the cores is this worker's.
        share = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, int(share)) if share.isdecimal() else 1
    return None if n_jobs in (None, -1) else max(1, int(joblib.cpu_count()) + 1 + (n_jobs or 0))


def seed_of(random_state: int | np.random.RandomState | None) -> int:
    """An integer is the seed itself, so that it gives what `--seed` gives."""
    if isinstance(random_state, int | np.integer):
        if random_state < 0:
            raise ValueError(f"random_state is {random_state}, but it must not be negative")
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def progress_printer(parts: str) -> Callable[[int, int, int, float], None]:
    """Prints a line to stderr at most once a second."""
    last = -float("inf")

    def show(done: int, total: int, steps: int, violation: float) -> None:
        nonlocal last
        if time.monotonic() - last >= 1:
            last = time.monotonic()
            detail = f", step {steps}, violation {violation:.3g}" if steps else ""
            print(f"[margrave] {done} of {total} {parts} done{detail}", file=sys.stderr)

    return show


@contextmanager
def undisturbed() -> Iterator[None]:
    """Lets a file be written before a signal ends the process, so that no temporary one is left."""
    is_main, received = threading.current_thread() is threading.main_thread(), []
    fatal = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) is signal.SIG_DFL]
    for number in fatal if is_main else ():
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield
    finally:
        for number in fatal if is_main else ():
            signal.signal(number, signal.SIG_DFL)
        for each in received:
            signal.raise_signal(each)


def spare_name(output: str | os.PathLike[str]) -> Path:
    """Where an interrupted run's result goes, so that it replaces no file. The command's rule is the same."""
    if not (path := Path(output)).is_file():
        return path
    marks = (f".interrupted-{number}" if number > 1 else ".interrupted" for number in count(1))
    spare = next(own for mark in marks if not (own := path.with_stem(path.stem + mark)).exists())
    print(
        f"[margrave] {path} stays as it was, and the best so far goes to {spare}", file=sys.stderr
    )
    return spare


def warn_if_short(status: str, subject: str = "The fit", depth: int = 3) -> None:
    if status in _SHORTFALLS:
        message = f"{subject} did not converge: it stopped at {_SHORTFALLS[status]}."
        warnings.warn(message, ConvergenceWarning, stacklevel=depth)


def warn_about_data(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, UserWarning, stacklevel=3)
