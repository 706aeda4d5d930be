"""The shape of the site's menu. Its order is also that of the previous and next links."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class SitePage:
    """With no `html`, it is only a link to a file that the theme does not make."""

    title: str
    url: str
    html: str | None = None


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence["SitePage | Section"]
