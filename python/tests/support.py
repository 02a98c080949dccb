"""What several test files share, besides fixtures."""

import subprocess

import numpy as np
import onnxruntime
import pytest

TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(string)": object}
may_stop_short = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def fails(binary, folder, arguments):
    done = subprocess.run(
        [binary, *arguments.split()], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode in (1, 2)
    return done.stderr


def served(path, frame):
    """What the graph predicts, with its scores, from inputs of the types that it asks for."""
    session = onnxruntime.InferenceSession(path)
    inputs = {
        each.name: (frame if each.name == "X" else frame[[each.name]]).to_numpy(TYPES[each.type])
        for each in session.get_inputs()
    }
    return session.run(None, inputs)[:2]
