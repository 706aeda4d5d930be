"""Rewrites requirements.txt and requirements-dev.txt from pyproject.toml. Needs uv.

python -m bootstrap.pin [--upgrade | --upgrade-package NAME]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bootstrap.pip_settings import read_pip_settings, uv_options, uv_variables
from bootstrap.progress import without_credentials

ROOT = Path(__file__).resolve().parents[1]
HEADER = "# Made from pyproject.toml by `python -m bootstrap.pin`. Do not edit."


def resolve(extras: list[str], preferred: list[str], options: list[str]) -> list[str]:
    """One list for every system and every Python from 3.11, keeping the preferred versions."""
    settings = read_pip_settings(Path(sys.executable), os.environ) or {}
    command = ["uv", "pip", "compile", "pyproject.toml", "--universal", "--python-version=3.11"]
    command += ["--no-header", "--no-annotate", *(f"--extra={extra}" for extra in extras)]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "pins.txt")
        write(output, preferred)
        done = subprocess.run(
            [*command, "--output-file", output, *uv_options(settings), *options],
            cwd=ROOT,
            env=uv_variables(settings, os.environ),
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode:
            sys.exit(without_credentials(done.stderr))
        return pins_in(output)


def pins_in(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [line for line in lines if line[:1].isalnum()]


def write(path: Path, lines: list[str]) -> None:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def main() -> None:
    if not shutil.which("uv"):
        sys.exit("This needs uv on the PATH: `pip install uv`.")
    base_file, dev_file = ROOT / "requirements.txt", ROOT / "requirements-dev.txt"
    pinned = pins_in(base_file) + pins_in(dev_file)
    everything = resolve(["test", "dev", "embeddings"], pinned, sys.argv[1:])
    base = resolve(["test"], everything, [])
    dev = [pin for pin in everything if pin not in base]
    write(base_file, [HEADER, *base, "-e ."])
    write(dev_file, [HEADER, "-r requirements.txt", *dev])
    print(f"Pinned {len(base)} packages, and {len(dev)} more for development.")


if __name__ == "__main__":
    main()
