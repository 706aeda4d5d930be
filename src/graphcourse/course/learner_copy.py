"""Makes and updates the learner's copy of the course, without ever overwriting an edit."""

import hashlib
import json
import uuid
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from graphcourse.course.manifest import PACKAGE, Course, CourseError
from graphcourse.language.choice import ENGLISH, RECORD, current, record_of, remembered

FORMAT = 1
PRIVATE = ".graphcourse"
STATE = f"{PRIVATE}/delivered.json"


@dataclass(frozen=True)
class Fingerprint:
    content: str  # the whole file, whatever its line endings
    source: str  # what a person types: in a notebook, not the outputs


@dataclass
class Report:
    """What an update did. Paths are from the copy's folder."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    new_versions: dict[str, str] = field(default_factory=dict)  # edited file: the course's version
    saved_runs: dict[str, str] = field(default_factory=dict)  # updated notebook: its old outputs
    damaged_state: bool = False


def default_folder(course: Course) -> Path:
    from_wheel = course.root.is_relative_to(PACKAGE)
    return (Path.cwd() if from_wheel else course.root) / "my-course"


def update_copy(course: Course, folder: Path) -> Report:
    """The copy takes the language that is in use, and remembers it."""
    from graphcourse.course.editions import in_language  # it needs write_whole from here

    originals = {
        path: in_language(course, path, read_original(course, path))
        for path in course.learner_files
    }
    try:
        if folder.exists() and not folder.is_dir():
            raise CourseError(f"{folder} is a file. The learner's copy needs a folder.")
        if (folder / "course.toml").exists():
            raise CourseError(
                f"{folder} holds the course itself. Name another folder for the copy."
            )
        copy = LearnerCopy(folder)
        if (remembered(folder) or ENGLISH) != current():
            write_whole(folder / RECORD, record_of(current()))
        try:
            for path, data in originals.items():
                copy.deliver(path, data)
        finally:
            copy.save_state()
    except OSError as error:
        raise CourseError(f"Cannot update the copy in {folder}: {error}") from error
    return copy.report


class LearnerCopy:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.report = Report()
        self.delivered = self.load_state()
        self.on_record = dict(self.delivered)

    def deliver(self, path: str, data: bytes) -> None:
        if self.place(path, data):
            return
        wanted = fingerprint(path, data).source
        original = PurePosixPath(path)
        for number in count(1):  # the learner may have edited an earlier new version too
            beside = str(original.with_stem(f"{original.stem}.new{number if number > 1 else ''}"))
            offered = self.delivered.get(beside)
            if offered and offered.source == wanted and not (self.folder / beside).exists():
                return  # the learner has seen this version and deleted it
            if self.place(beside, data):
                self.report.new_versions[path] = beside
                return

    def place(self, path: str, data: bytes) -> bool:
        """Brings one file up to date. False means that an edit stands in the way of a change."""
        target = self.folder / path
        new, old = fingerprint(path, data), self.delivered.get(path)
        if target.is_file():
            theirs = target.read_bytes()
            now = fingerprint(path, theirs)
            untouched = now == old
            if now == new or (now.source == new.source and not untouched):
                self.delivered[path] = new
                return True
            if old is None or now.source != old.source:
                return old is not None and old.source == new.source
            if not untouched:  # only run, but outputs can be worth keeping
                saved = f"{PRIVATE}/runs/{now.content[:8]}-{target.name}"
                write_whole(self.folder / saved, theirs)
                self.report.saved_runs[path] = saved
            done = self.report.updated
        elif target.exists() or target.is_symlink():
            return False
        else:
            done = self.report.added
        write_whole(target, data)
        self.delivered[path] = new
        done.append(path)
        return True

    def load_state(self) -> dict[str, Fingerprint]:
        path = self.folder / STATE
        try:
            state = json.loads(path.read_bytes())
            if state["format"] > FORMAT:
                raise CourseError(
                    f"{path} has format {state['format']}; this release reads {FORMAT}. "
                    "Update the course, or name another folder. Nothing was changed."
                )
            return {name: Fingerprint(**entry) for name, entry in state["files"].items()}
        except FileNotFoundError:
            return {}
        except (ValueError, KeyError, TypeError, AttributeError):
            path.replace(path.with_suffix(".damaged"))
            self.report.damaged_state = True
            return {}

    def save_state(self) -> None:
        if self.delivered != self.on_record:
            files = {name: asdict(entry) for name, entry in sorted(self.delivered.items())}
            text = json.dumps({"format": FORMAT, "files": files}, indent=1)
            write_whole(self.folder / STATE, text.encode())


def read_original(course: Course, path: str) -> bytes:
    try:
        return (course.root / path).read_bytes()
    except OSError as error:
        hint = " The build command makes it." if path.endswith(".ipynb") else ""
        raise CourseError(f"Cannot read the course's {path}: {error.strerror}.{hint}") from error


def fingerprint(path: str, data: bytes) -> Fingerprint:
    content = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    source = cell_sources(content) if path.endswith(".ipynb") else content
    return Fingerprint(hashlib.sha256(content).hexdigest(), hashlib.sha256(source).hexdigest())


def cell_sources(notebook: bytes) -> bytes:
    try:
        cells = [(c["cell_type"], "".join(c["source"])) for c in json.loads(notebook)["cells"]]
    except (ValueError, KeyError, TypeError):
        return notebook
    # Shift+Enter on the last cell adds an empty one.
    return json.dumps([(kind, text) for kind, text in cells if text]).encode()


def write_whole(target: Path, data: bytes) -> None:
    """An interruption leaves the old file or the new one, never a part."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex[:8]}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
