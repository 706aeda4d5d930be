"""Runs every check, and reads the model's settings on the way."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from graphcourse.course.doctor.finding import Finding, describe, guarded
from graphcourse.course.doctor.trials import check_drawing, check_kernel, check_libraries
from graphcourse.course.doctor.versions import check_packages, check_python
from graphcourse.course.manifest import CourseError, course_root


class Examination:
    def __init__(self, env_file: Path | None, *, call: bool) -> None:
        if env_file and not os.path.isfile(env_file):  # noqa: PTH113 (is_file may raise)
            raise CourseError(f"Cannot read {env_file}: there is no such file.")
        self._env_file, self._call = env_file, call
        # Filled in by `findings`, if the settings can be read.
        self.chosen: dict[str, str | None] = dict.fromkeys(["provider", "model", "base_url"])

    def findings(self) -> Iterator[Finding]:
        with ThreadPoolExecutor() as pool:  # these two start processes, and we load meanwhile
            kernel = pool.submit(list, guarded("Kernel", check_kernel))
            drawing = pool.submit(list, guarded("Drawing", check_drawing))
            if self._env_file:
                refuse_unreadable(self._env_file)
            yield from guarded("Python", check_python)
            yield from guarded("Packages", lambda: check_packages(course_root()))
            yield from check_libraries()
            yield from kernel.result() + drawing.result()
        yield from guarded("Model", self._check_model)

    def _check_model(self) -> Iterator[Finding]:
        from graphcourse.course.doctor.model_calls import check_calls
        from graphcourse.models import chat_model
        from graphcourse.models.live import live_model
        from graphcourse.models.settings import OFFLINE, SettingsError, load_settings

        try:
            settings = load_settings(self._env_file)
            self.chosen = {name: getattr(settings, name) for name in self.chosen}
            yield from (Finding("note", "Settings", note) for note in settings.notes)
            if settings.provider == OFFLINE:
                model = chat_model(script=[])
                name = "The offline stand-in. For a real model, set GRAPHCOURSE_MODEL in .env."
            else:
                model = live_model(settings, max_retries=0)
                name = f"{settings.provider}:{settings.model} at {settings.base_url}"
        except SettingsError as error:
            yield Finding("problem", "Settings", str(error))
            return
        except OSError as error:
            message = f"No client could be made. {describe(error)}"
            yield Finding("problem", "Settings", message, "Check SSL_CERT_FILE and SSL_CERT_DIR.")
            return
        source = f"Read {settings.env_file}." if settings.env_file else "There is no .env file."
        yield Finding("ok", "Settings", source)
        yield Finding("ok", "Model", name)
        if self._call:
            yield from check_calls(model, settings.api_key)
        else:
            yield Finding("note", "Model", "It was not called, because of --no-call.")


def refuse_unreadable(env_file: Path) -> None:
    try:
        from graphcourse.models.envfile import SettingsError, read_env_file
    except Exception:  # a broken library, which the checks will report
        return
    try:
        read_env_file(env_file, {})
    except SettingsError as error:
        raise CourseError(str(error)) from None
