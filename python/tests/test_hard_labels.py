"""Soft labels that clearly lose to one class for each row are given up."""

import numpy as np
import pandas as pd
import pytest

from margrave import tune


@pytest.fixture
def faint(tmp_path):
    """Simulated rows whose soft labels lean so little that a small C learns a constant from them."""
    X = np.random.default_rng(0).normal(size=(800, 2))
    share = np.where(X[:, 0] > 0.4, 0.52, 0.48)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "no": 1 - share, "yes": share})
    frame.to_csv(tmp_path / "faint.csv", index=False)
    return np.where(share > 0.5, "yes", "no")


@pytest.mark.parametrize("learner", ["--kernel rbf", "--learner linear-svc --loss hinge"])
def test_tune_keeps_the_hard_labels_and_train_repeats_it(command, faint, learner):
    data = f"faint.csv --soft-labels no,yes {learner}"
    found = command(f"tune {data} -C 0.02,0.03 -o tuned.model")
    assert found["soft_labels"]["interval"][1] < 0
    assert found["setting"]["hard_labels"]
    tuned = command("predict tuned.model faint.csv")["predictions"]
    assert np.mean(tuned == faint) > 0.93

    setting = f"-C {found['setting']['C']}"
    if gamma := found["setting"]["gamma"]:
        setting += f" --gamma {gamma}"
    command(f"train {data} {setting} --hard-labels -o again.model")
    assert command("predict again.model faint.csv")["predictions"] == tuned


def test_python_takes_the_setting_that_it_prints(faint, tmp_path):
    frame = pd.read_csv(tmp_path / "faint.csv")
    given = {"soft_labels": ["no", "yes"], "C": 0.02, "gamma": 0.5}
    found = tune(frame, hard_labels=True, **given)
    assert "hard_labels=True" in str(found) and found.findings["soft_labels"] is None
    assert np.mean(found.predict(frame) == faint) > 0.93
