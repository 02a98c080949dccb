"""How fast, and in how much memory, the command line reads simulated files."""

import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow.parquet import read_table
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from speed.tools import timed

COLUMNS = 50
#: These make 100 MB of LIBSVM text.
ROWS = 173_000


def _run(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak MiB of one command."""
    command = ["/usr/bin/time", "--format=%M", os.environ["MARGRAVE_COMMAND"], *arguments, "-q"]
    run = partial(
        subprocess.run, command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    runs = [timed(run) for _ in range(5)]
    return statistics.median(each[0] for each in runs), int(runs[0][1].stderr) / 1024


def reading(folder: Path | None) -> Iterator[str]:
    X = np.random.default_rng(0).random((ROWS, COLUMNS)).astype("U8").astype(float)
    frame = pd.DataFrame(X).add_prefix("x").assign(label=(X[:, 0] > 0.5).astype(int))
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for size, rows in ("small", ROWS // 10), ("large", ROWS):
            frame[:rows].to_csv(work / f"{size}.csv", index=False)
            dump_svmlight_file(
                X[:rows], frame["label"][:rows], f"{work}/{size}.svm", zero_based=False
            )
        for kind in "csv", "svm":
            files = [work / f"{size}.{kind}" for size in ("small", "large")]
            _run("train", files[0], "--kernel", "linear", "-o", work / "model")
            # Making folds is the least that a command does with a whole file.
            for verb, *rest in ["folds", "--json"], ["predict", work / "model"]:
                small, large = (_run(verb, *rest, file) for file in files)
                yield (
                    f"{verb}, {files[1].stat().st_size / 1e6:.0f} MB of {kind}: {large[0]:.3f} s and "
                    f"{large[1]:.0f} MiB, {large[0] / small[0]:.1f} and {large[1] / small[1]:.1f} "
                    "times those of a tenth of the rows"
                )
        ours = _run("folds", "--json", work / "large.svm")[0]
        peer = statistics.median(
            timed(partial(load_svmlight_file, work / "large.svm"))[0] for _ in range(3)
        )
        yield f"load_svmlight_file: {peer:.2f} s, {peer / ours:.1f} times as long as folds"


def _by_pyarrow(file: Path) -> float:
    return timed(partial(read_table, file))[0]


def parquet(folder: Path | None) -> Iterator[str]:
    X = np.random.default_rng(0).standard_normal((1_000_000, COLUMNS))
    frame = pd.DataFrame(X).add_prefix("x").assign(label=(X[:, 0] > 0).astype(int))
    with tempfile.TemporaryDirectory() as name:
        frame.to_parquet(file := Path(name) / "large.parquet")
        # A command starts with fresh memory, which is slow to touch, so pyarrow does too.
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
            peer = statistics.median(fresh.map(_by_pyarrow, [file] * 5))
        again = min(_by_pyarrow(file) for _ in range(3))
        yield f"pyarrow: {peer:.2f} s in a new process, {again:.2f} s in memory that it has used before"
        one_step = ["--learner", "perceptron", "--steps", "1", "-o", Path(name) / "model"]
        for verb, *rest in ["folds", "--json"], ["train", *one_step]:
            seconds, memory = _run(verb, *rest, file)
            yield (
                f"{verb}: {seconds:.2f} s, {seconds / peer:.1f} times pyarrow's; "
                f"{memory:.0f} MiB, {memory * 2**20 / X.nbytes:.1f} times the data"
            )
