"""Runs the README's examples on the files in dist/, in a fresh environment with no Rust on the path."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]


def examples(language: str) -> list[str]:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)


def main() -> None:
    (wheel,) = ROOT.glob("dist/*.whl")
    (binary,) = (path for path in ROOT.glob("dist/*") if path.suffix not in (".whl", ".gz"))
    lines = "".join(examples("sh")).replace("\\\n", " ").splitlines()
    commands = [
        shlex.split(line.partition(" > ")[0], comments=True)[1:]
        for line in lines
        if line.startswith("margrave ")
    ]
    assert commands
    with tempfile.TemporaryDirectory() as folder:
        venv.create(Path(folder, "fresh"), with_pip=True)
        tools = Path(folder, "fresh", "Scripts" if os.name == "nt" else "bin")
        shutil.copytree(ROOT / "examples", Path(folder, "examples"))
        environment = os.environ | {"PATH": str(tools), "PYTHONUTF8": "1"}

        def run(*command: str | Path) -> None:
            subprocess.run(
                command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL
            )

        run(tools / "python", "-m", "pip", "install", "--only-binary=:all:", wheel, "pandas")
        run(tools / "python", "-c", "".join(examples("python")))
        for program in (tools / "margrave", binary):
            for arguments in commands:
                run(program, *arguments)
    print(f"{wheel.name} and {binary.name} ran the README's examples")


if __name__ == "__main__":
    main()
