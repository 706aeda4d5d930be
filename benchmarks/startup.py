"""How long a small lesson takes, against importing LangGraph alone. The aim is 1.25 or less."""

import subprocess
import sys
from pathlib import Path

from comparison import compare

ROOT = Path(__file__).resolve().parents[1]


def python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    compare(
        subject=lambda: python("05-edge/Edge_Normal.py"),
        baseline=lambda: python("-c", "import langgraph.graph"),
    )
