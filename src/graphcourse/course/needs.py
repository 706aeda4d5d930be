"""What a lesson needs beyond the base install, as `[needs]` in course.toml names it."""

import sys
from collections.abc import Iterable, Mapping

from graphcourse.course import extras, postgres_server
from graphcourse.course.manifest import CourseError
from graphcourse.language import tr

NEEDS = ("postgres", "langgraph-server")


class LessonStoppedError(Exception):
    """Stops Run All. IPython asks this method what to show, in place of a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def require(need: str) -> None:
    """Installs what can be installed. Failing that, says how to get it and ends the lesson."""
    if not (reason := why_unmet([need])):
        return
    message = tr(f"This lesson stops here. {reason}")
    ipython = sys.modules.get("IPython")
    if ipython and ipython.get_ipython():
        raise LessonStoppedError(message)
    print(message)
    sys.exit(0)


def why_unmet(needs: Iterable[str], environ: Mapping[str, str] | None = None) -> str | None:
    """Tries to meet the needs first. `environ` is for the install of LangGraph's server."""
    for need in needs:
        if need not in NEEDS:
            raise CourseError(f"No need is called {need!r}. There are {' and '.join(NEEDS)}.")
        try:
            if need == "postgres":
                _meet_postgres()
            else:
                _meet_langgraph_server(environ)
        except CourseError as error:
            return tr(str(error))
    return None


def _meet_postgres() -> None:
    if postgres_server.find_programs() is None:  # the libraries alone would be of no use
        lines = [tr(f"PostgreSQL was not found. {postgres_server.HOW_TO_GET}")]
        if not (extras.has_extra("postgres") or extras.installer()):
            lines.append(tr(f"Its libraries are missing too. {extras.how_to_install('postgres')}"))
        raise CourseError("\n".join(lines))
    extras.require_extra("postgres")


def _meet_langgraph_server(environ: Mapping[str, str] | None) -> None:
    from graphcourse.course import langgraph_server

    if not langgraph_server.has_environment():
        langgraph_server.make_environment(environ)
