"""graphcourse explain"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.course.manifest import CourseError, load_course
from graphcourse.language import tr

_UNKNOWN = (
    "I do not know this one. If it came from a graph, paste the whole traceback. If the run gave\n"
    "no error, try `check FILE`. docs/troubleshooting.md lists every mistake that I know."
)


def explain(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Default: standard input.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    lang: Lang = None,
) -> None:
    """Give the cause and the fix of a pasted error."""
    from graphcourse.clinic.explaining import matching

    speak(lang)
    matches = matching.explain(read_paste(file))
    if as_json:
        names = ("id", "title", "cause", "fix", "lesson", "node")
        print(json.dumps({"matches": [{n: getattr(m, n) for n in names} for m in matches]}))
    else:
        texts = [match.as_text(notebooks()) for match in matches]
        print(tr("\n\nOr else:\n\n").join(texts) or tr(_UNKNOWN))


def notebooks() -> dict[str, str]:
    return {page.name: str(page.notebook) for page in load_course().pages}


def read_paste(file: Path | None) -> str:
    from graphcourse.clinic.explaining.pasted import MAX_BYTES, text_of

    if file is None or str(file) == "-":
        if sys.stdin.isatty():
            key = tr("Ctrl-Z and Enter") if sys.platform == "win32" else "Ctrl-D"
            print(tr(f"Paste the error, then press {key} on a new line."), file=sys.stderr)
        data = sys.stdin.buffer.read(MAX_BYTES + 1)
    else:
        try:
            with file.open("rb") as stream:
                data = stream.read(MAX_BYTES + 1)
        except OSError as error:  # the name is not repeated: it may be the error itself, with a key
            raise CourseError(
                f"Cannot read that file: {error.strerror}. "
                "To paste an error, run `explain` with nothing after it."
            ) from None
    if len(data) > MAX_BYTES:
        raise CourseError(f"That is over {MAX_BYTES:,} bytes. Paste only the last traceback.")
    if not (text := text_of(data)).strip():
        raise CourseError("There is nothing to explain: the input is empty.")
    return text
