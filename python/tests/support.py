"""What several test files share, besides fixtures."""

import subprocess

import pytest

may_stop_short = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def fails(binary, folder, arguments):
    done = subprocess.run(
        [binary, *arguments.split()], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode in (1, 2)
    return done.stderr
