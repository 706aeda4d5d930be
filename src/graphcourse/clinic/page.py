"""The catalogue as one page of Markdown, to search with the browser or the site."""

from collections.abc import Callable

from graphcourse.clinic.entries import KINDS, Entry, entries, source_of
from graphcourse.language import tr

_TOP = """\
# Troubleshooting

Search this page for a few words of your error, or of what went wrong. `python start.py explain`
does that for a pasted error, and `python start.py check FILE` looks for mistakes that raise none.
In each example the `-` lines make the mistake and the `+` lines mend it. The tests run both.
This page is built from the clinic's catalogue, so edit that.
"""


def troubleshooting_page(link_to: Callable[[str], str]) -> str:
    """`link_to` gives the Markdown link for a lesson's name."""
    titles = {kind: tr(title, source_of(kind)) for kind, title in KINDS.items()}
    parts = [_TOP, "\n".join(f"- [{title}](#{_anchor(title)})" for title in titles.values())]
    for kind, title in titles.items():
        parts.append(f"## {title}")
        parts += [_section(each.translated(), link_to) for each in entries() if each.kind == kind]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _anchor(title: str) -> str:
    return title.lower().replace(",", "").replace(" ", "-")


def _section(entry: Entry, link_to: Callable[[str], str]) -> str:
    commands = ["`explain`"] * bool(entry.signs) + ["`check`"] * entry.has_rule
    found_by = (
        tr(f"Found by {tr(' and ').join(commands)}.")
        if commands
        else tr("Neither command can see it.")
    )
    wordings = "\n".join(text.strip().splitlines()[-1] for text in entry.pasted)
    parts = [
        f"### {entry.title}",
        wordings and f"```text\n{wordings}\n```",
        entry.cause,
        tr("**Fix:** ") + entry.advice,
        f"<details><summary>{tr('Example')}</summary>\n\n```diff\n{entry.diff}\n```\n\n</details>",
        tr(f"Read {link_to(entry.lesson)}.") + f" {found_by} (`{entry.id}`)",
    ]
    return "\n\n".join(filter(None, parts))
