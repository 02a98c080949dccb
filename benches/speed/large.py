"""Large tables: the reduced basis, a time budget, and Dask."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, kernel_approximation, pipeline, svm

import margrave
from speed import workloads
from speed.tools import medians

SETTING = {"C": 1, "gamma": 0.02}
BASIS = 2000
#: The peer holds 24 bytes for each row and basis row: its features, and LIBLINEAR's copy.
PEER_ROWS = 200_000
PEAK = """
import pathlib, re, margrave
from speed import large
X, y = large.simulated(1_000_000)
# getrusage would give the parent's peak.
size = lambda key: int(re.search(key + r":\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) / 1024
before = size("VmRSS")
margrave.NystroemSVC(large.BASIS, **large.SETTING).fit(X, y)
print(f"{size('VmHWM') - before:.0f} MiB beyond the {X.nbytes / 2**20:.0f} MiB of data")
"""


def simulated(rows: int, seed: int = 0) -> tuple[Any, Any]:
    """20 features, a curved boundary in six of them, and one label in ten turned."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, 20))
    side = (
        X[:, 0] * X[:, 1]
        + np.sin(2 * X[:, 2])
        + 0.5 * (X[:, 3] ** 2 - X[:, 4] ** 2)
        + 0.5 * X[:, 5]
    )
    return X, ((side > 0) ^ (random.random(rows) < 0.1)).astype(int)


def million(_: Path | None) -> Iterator[str]:
    (X, y), (new, truth) = simulated(1_000_000), simulated(100_000, 1)
    features = kernel_approximation.Nystroem(
        gamma=SETTING["gamma"], n_components=BASIS, random_state=0
    )
    tools = [
        ("NystroemSVC", margrave.NystroemSVC(BASIS, **SETTING), rows)
        for rows in (100_000, PEER_ROWS, 400_000, len(y))
    ]
    tools += [
        (
            "Nystroem and LinearSVC",
            pipeline.make_pipeline(features, svm.LinearSVC(C=SETTING["C"])),
            PEER_ROWS,
        )
    ]
    tools += [("HistGradientBoostingClassifier", ensemble.HistGradientBoostingClassifier(), len(y))]
    for name, tool, rows in tools:
        started = time.perf_counter()
        tool.fit(X[:rows], y[:rows])
        yield f"{name}, {rows:,} rows: {time.perf_counter() - started:.1f} s, accuracy {tool.score(new, truth):.2%}"
    yield "peak memory: " + subprocess.check_output([sys.executable, "-c", PEAK], text=True).strip()


def against_exact(folder: Path | None) -> Iterator[str]:
    for workload in workloads.listed(folder):
        if workload.name not in ("cod-rna", "a9a", "magic"):
            continue
        X, y, new, truth = workloads.data_of(folder, workload)
        X, new = workloads.inputs(workload, X, new, workloads.natural_form(workload, X))
        models = (
            margrave.SVC(**workload.params).fit(X, y),
            margrave.NystroemSVC(500, **workload.params).fit(X, y),
        )
        exact, reduced = medians([partial(model.predict, new) for model in models], 15)
        scores = " and ".join(f"{model.score(new, truth):.2%}" for model in models)
        yield f"{workload.name}: exact, with {len(models[0].support_):,} support vectors, and on 500: {scores}; predicts {exact / reduced:.1f}× as fast"


def time_budget(_: Path | None) -> Iterator[str]:
    (X, y), (new, truth) = simulated(1_000_000), simulated(200_000, 1)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_parquet(f"{folder}/rows.parquet")
        command = [
            os.environ.get("MARGRAVE_COMMAND", "margrave"),
            "tune",
            "rows.parquet",
            "-o",
            "m.model",
        ]
        started = time.perf_counter()
        done = subprocess.run(
            [*command, "--basis", "1000", "--time-budget", "120", "--json"],
            cwd=folder,
            capture_output=True,
            check=True,
        )
        seconds, found = time.perf_counter() - started, json.loads(done.stdout)
        model = margrave.load(f"{folder}/m.model")
    accuracy = model.score(pd.DataFrame(new).add_prefix("x"), truth)
    C, gamma = found["setting"]["C"], found["setting"]["gamma"]
    yield f"{seconds:.0f} s; {model.kernel}, C = {C}, gamma = {gamma}; {found['time_budget']}"
    yield f"it expected {1 - found['error']:.2%}, and got {accuracy:.2%} on the test rows"
