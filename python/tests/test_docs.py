"""Runs the examples: those in each page, in order and in one folder, and those in examples/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
#: Installing, testing and measuring take minutes. The Rust example runs in scripts/test.
SLOW = re.compile(
    r"^(pip install|cargo (install|bench|run --example)|scripts/|benches/).*", re.MULTILINE
)


def blocks(page, language):
    return "\n".join(
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    )


def pages_with(language):
    chosen = [page for page in PAGES if SLOW.sub("", blocks(page, language)).strip()]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def run(binary, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tools := tmp_path / "bin").mkdir()
    (tools / "margrave").symlink_to(binary)
    folders = [str(tools), str(Path(sys.executable).parent), os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(folders)}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        assert done.stdout

    return run


@pages_with("sh")
def test_commands(page, run):
    script = SLOW.sub("", blocks(page, "sh"))
    run("bash", "-euxc", script)


@pages_with("python")
def test_python(page, run):
    run(sys.executable, "-c", blocks(page, "python"))


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
