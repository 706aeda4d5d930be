"""Adds the course to a wheel or an sdist, file by file from course.toml, so no stray file ships."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CourseContent(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # it reads the checkout itself
            return
        root = Path(self.root)
        manifest = runpy.run_path(str(root / "src/graphcourse/course/manifest.py"))
        prefix = "graphcourse/content/" if self.target_name == "wheel" else ""
        for path in manifest["load_course"](root).shipped_files:
            if not (root / path).is_file():
                raise FileNotFoundError(f"course.toml calls for {path}, which is missing.")
            build_data["force_include"][str(root / path)] = prefix + path
