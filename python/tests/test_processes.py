"""Threads, signals, forks and clusters."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from margrave import SVC, GridSearchCV, _core
from margrave._run import thread_count

INTERRUPTED = """
import numpy as np, margrave
random = np.random.default_rng(0)
X, y = random.random((60000, 20)), random.integers(2, size=60000)
try:
    print("started", flush=True)
    {work}
except KeyboardInterrupt:
    print(margrave.SVC().fit([[0], [1]], [0, 1]).predict([[1]])[0], flush=True)
"""


@pytest.mark.parametrize(
    "work",
    [
        "margrave.SVC(C=1e5).fit(X, y)",
        "margrave.GridSearchCV(margrave.SVC(), {'C': [1e4, 1e5]}).fit(X, y)",
        "margrave.tune(X, y, C=1e5, gamma=1)",
    ],
)
def test_ctrl_c_ends_the_work_and_python_stays_usable(work):
    script = INTERRUPTED.format(work=work)
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout.readline() == "started\n"
        time.sleep(1)
        child.send_signal(signal.SIGINT)
        try:
            # Left alone, the work would take many minutes.
            assert child.communicate(timeout=20)[0] == "1\n"
        finally:
            child.kill()


def test_a_slow_fit_on_few_rows_ends_as_a_watched_one_does():
    random = np.random.default_rng(0)
    X, y = random.random((400, 2)), random.integers(2, size=400)
    fits = [SVC(C=1e6, gamma=30, verbose=verbose).fit(X, y) for verbose in (False, True)]
    assert fits[0].status_ == "converged"
    assert_array_equal(fits[0].dual_coef_, fits[1].dual_coef_)


def test_other_threads_run_during_a_fit(table, monkeypatch):
    X, y = table(rows=20000)
    ticks, fit, seen = [], _core.fit_svm, []

    def watched(*arguments):
        before = len(ticks)
        result = fit(*arguments)
        seen.append(len(ticks) - before)
        return result

    monkeypatch.setattr(_core, "fit_svm", watched)
    worker = threading.Thread(target=SVC(C=10, n_jobs=1).fit, args=(X, y))
    worker.start()
    while worker.is_alive():
        ticks.append(time.sleep(0.001))
    assert seen[0] > 5


def fitted_values(X, y):
    return SVC().fit(X, y).decision_function(X)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_hang(table):
    data = table(rows=3000)
    expected = fitted_values(*data)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for values in pool.starmap_async(fitted_values, [data] * 2).get(timeout=60):
            assert_array_equal(values, expected)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_share_the_cores(backend):
    threads = joblib.Parallel(2, backend=backend)(joblib.delayed(thread_count)(None) for _ in "ab")
    assert thread_count(None) is None and sum(threads) <= max(2, joblib.cpu_count())


@pytest.mark.parametrize("kills", [False, True])
def test_a_dask_cluster_gives_the_local_result(table, tmp_path, kills):
    from distributed import Client, LocalCluster

    X, y = table(rows=600)
    grid = {"C": [1, 10], "gamma": [0.01, 0.1, 1]}

    def score(model, X, y):
        """Notes which process works, and ends one of them once both have."""
        (tmp_path / f"worker-{os.getpid()}").touch()
        deadline = time.monotonic() + 30
        while len(list(tmp_path.glob("worker-*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        if kills and model.gamma == 0.1:
            try:
                (tmp_path / "killed").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                pass
        return model.score(X, y)

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster),
        joblib.parallel_config("dask"),
    ):
        spread = GridSearchCV(SVC(), grid, scoring=score, cv=3).fit(X, y)
    workers = {path.name for path in tmp_path.glob("worker-*")}
    assert len(workers) >= 2 and f"worker-{os.getpid()}" not in workers
    assert (tmp_path / "killed").exists() == kills
    local = GridSearchCV(SVC(), grid, cv=3).fit(X, y)
    assert np.array_equal(
        spread.cv_results_["mean_test_score"], local.cv_results_["mean_test_score"]
    )
