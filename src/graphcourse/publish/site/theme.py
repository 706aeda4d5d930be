"""Has Zensical put the pages into its theme and index them for search."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import yaml

from graphcourse.course.manifest import CourseError
from graphcourse.language import tr
from graphcourse.publish.site import words
from graphcourse.publish.site.tree import Section, SitePage

ASSETS = Path(__file__).with_name("assets")
NEED_A_FIXED_ADDRESS = ("404.html", "sitemap.xml", "sitemap.xml.gz")


def run_zensical(
    tree: Sequence[SitePage | Section], sources: Path, folder: Path, language: str
) -> None:
    """The folder above `sources` is for Zensical to work in."""
    project = sources.parent
    shutil.copytree(ASSETS, sources / "assets", copy_function=shutil.copyfile)
    config = settings(language) | {"docs_dir": sources.name, "nav": write_pages(tree, sources)}
    (project / "mkdocs.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "zensical", "build"],
        cwd=project,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode or not (project / "site" / "index.html").exists():
        raise CourseError(f"Zensical could not build the site:\n{done.stdout}{done.stderr}")
    unwanted = shutil.ignore_patterns(*NEED_A_FIXED_ADDRESS)
    shutil.copytree(project / "site", folder, ignore=unwanted, dirs_exist_ok=True)


def write_pages(tree: Sequence[SitePage | Section], sources: Path) -> list[dict[str, Any]]:
    """Returns their menu."""
    menu: list[dict[str, Any]] = []
    for item in tree:
        title = escape(item.title.replace("`", ""), quote=False)
        if isinstance(item, Section):
            menu.append({title: write_pages(item.items, sources)})
        elif item.html is None:
            menu.append({title: item.url})
        else:
            path = (sources / item.url).with_suffix(".md")
            path.write_text(item.html, encoding="utf-8")
            menu.append({title: path.name})
    return menu


def settings(language: str) -> dict[str, Any]:
    """There is no repo_url, because with one each page would call GitHub."""
    return {
        "site_name": tr(words.SITE_NAME),
        "theme": {
            "language": language,
            "font": False,  # the theme's fonts are remote
            "features": ["navigation.footer", "content.code.copy", "search.highlight"],
        },
        "plugins": {"search": {}, "offline": {}},
        # Search over file:// needs this shim, which the offline plugin would load from the web.
        "extra": {"polyfills": ["assets/iframe-worker/shim.js"]},
        "extra_css": ["assets/course.css"],
        "markdown_extensions": [f"{__package__}.passthrough:Passthrough"],
        "validation": False,  # it would read code such as state["x"][0] as Markdown links
    }
