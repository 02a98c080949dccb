import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

ROOT = Path(__file__).parents[2]


@pytest.fixture
def table():
    """Makes simulated rows of so many classes."""

    def make(classes=2, rows=150, seed=0):
        return make_classification(
            rows, 6, n_informative=4, n_classes=classes, flip_y=0.05, random_state=seed
        )

    return make


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def quality():
    return np.random.default_rng(0).random(150)


@pytest.fixture
def cells():
    return pd.read_csv(ROOT / "examples/breast-cancer.csv")


@pytest.fixture
def binary():
    return Path(os.environ.get("MARGRAVE_COMMAND", ROOT / "target/debug/margrave"))


@pytest.fixture
def command(binary, tmp_path):
    """Runs the command line in a folder that has the example table as cells.csv."""
    (tmp_path / "cells.csv").write_bytes((ROOT / "examples/breast-cancer.csv").read_bytes())

    def run(arguments):
        done = subprocess.run(
            [binary, *arguments.split(), "--json"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run
