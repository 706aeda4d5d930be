"""The course as a static site."""

from graphcourse.publish.site.building import write_site

__all__ = ["write_site"]
