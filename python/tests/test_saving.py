"""Saving writes the format that the name promises, and all of it or nothing."""

import os
import resource
import signal
import subprocess
import sys

import pytest
from sklearn.datasets import make_classification

from margrave import SVC, load, tune


@pytest.mark.parametrize("name", ["m.pmml", "m.PKL", "m.json"])
def test_a_suffix_is_never_a_false_promise(table, command, tmp_path, name):
    model = SVC().fit(*table())
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match="cannot be written in the format"):
        model.save(tmp_path / name)
    data = "cells.csv --label diagnosis"
    for start in "convert m -o", f"train {data} -o", f"tune {data} -o", f"cv {data} --predictions":
        with pytest.raises(AssertionError, match="cannot be written in the format"):
            command(f"{start} {name}")
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("writer", ["command", "python"])
def test_a_signal_during_a_write_leaves_nothing_behind(binary, tmp_path, writer, number):
    SVC().fit(*make_classification(300, 2000, random_state=0)).save(tmp_path / "source")
    folder = tmp_path / "out"
    folder.mkdir()
    script = "import margrave; margrave.load('source').save('out/m')"
    arguments = {
        "command": [binary, "convert", "source", "-o", "out/m"],
        "python": [sys.executable, "-c", script],
    }
    process = subprocess.Popen(arguments[writer], cwd=tmp_path, stderr=subprocess.DEVNULL)
    while process.poll() is None and not os.listdir(folder):
        pass
    process.send_signal(number)
    process.wait()
    assert os.listdir(folder) in ([], ["m"])
    assert all(load(path).n_features_in_ == 2000 for path in folder.iterdir())


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*m.libsvm*")}


def test_a_full_disk_leaves_the_old_model_and_its_companions(command, binary, tmp_path):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command("train cells.csv --label diagnosis --features radius_mean,texture_mean -o old")
    command("train cells.csv --label diagnosis -o new")
    command("convert old -o m.libsvm")
    before, arguments = files_of(tmp_path), [binary, "convert", "new", "-o", "m.libsvm"]
    done = subprocess.run(
        arguments, cwd=tmp_path, preexec_fn=fill_disk, capture_output=True, check=False
    )
    assert done.returncode == 1 and b"cannot write m.libsvm:" in done.stderr
    assert len(before) == 3 and files_of(tmp_path) == before


def test_no_stale_companion_stays_beside_a_new_model(cells, table, tmp_path):
    path, (X, y) = tmp_path / "m.libsvm", table()
    tune(cells, "diagnosis", C=1, gamma=0.1, scale="standard", folds=2).save(path)
    assert len(files_of(tmp_path)) == 3
    SVC().fit(X, y.astype(str)).save(path)
    assert sorted(files_of(tmp_path)) == ["m.libsvm", "m.libsvm.json"]
    SVC().fit(X, y).save(path)
    assert list(files_of(tmp_path)) == ["m.libsvm"]
    (tmp_path / "m.libsvm.range").write_text("x\n0 1\n1 3 4\n")
    with pytest.warns(UserWarning, match="was not written for this model"):
        SVC().fit(X, y).save(path)
    assert len(files_of(tmp_path)) == 2
