"""One file to check, and the files through which the worker reports on it."""

from dataclasses import dataclass
from pathlib import Path

MODULE = "exercise"  # the `__name__` of the learner's code
PASSED = "passed"  # any other verdict is the text of a failure; none at all is a sudden end


@dataclass(frozen=True)
class Job:
    check: Path
    folder: Path
    seconds: float

    @property
    def file(self) -> Path:
        """The learner's code, alone in its working directory."""
        return self.folder / "work" / self.check.name

    @property
    def verdict(self) -> Path:
        return self.folder / "verdict"

    @property
    def stack(self) -> Path:
        """Where each thread was, after a crash or at the time limit."""
        return self.folder / "stack"
