"""The `margrave` command of the wheel.

It stands outside the package, whose import of scikit-learn would delay every command by a second.
"""

import importlib.machinery
import importlib.util
import signal
import sys


def main() -> int:
    package = importlib.util.find_spec("margrave")
    assert package is not None
    found = importlib.machinery.PathFinder.find_spec(
        "margrave._core", package.submodule_search_locations
    )
    assert found is not None and found.loader is not None
    core = importlib.util.module_from_spec(found)
    found.loader.exec_module(core)
    # The command has its own answer to Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(core.command(sys.argv))
