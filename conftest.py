"""Seals the test run, and makes a test of each script and notebook in course.toml."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from nbval.plugin import IPyNbFile

from graphcourse.course.manifest import load_course
from graphcourse.course.pictures import PICTURE_BYTES
from graphcourse.course.sealed.sitecustomize import refuse_network
from graphcourse.course.sealing import sealed_environment

COURSE = load_course(Path(__file__).parent)
SCRIPTS = {COURSE.root / page.script for page in COURSE.pages}
NOTEBOOKS = {COURSE.root / page.notebook for page in COURSE.pages}
SCRIPT_SECONDS = 300


def pytest_configure():
    """The only place where tests are sealed. Every process that they start inherits it."""
    scratch = tempfile.mkdtemp(prefix="graphcourse-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    sealed = sealed_environment(os.environ, Path(scratch))
    for name in os.environ.keys() - sealed.keys():
        del os.environ[name]
    os.environ.update(sealed)
    sys.addaudithook(refuse_network)


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path, parent):
    collectors = yield
    if file_path in SCRIPTS:  # pytest itself would import a script named on the command line
        return [Script.from_parent(parent, path=file_path)]
    if file_path.suffix == ".ipynb" and file_path not in NOTEBOOKS:
        return []
    for notebook in collectors:
        if isinstance(notebook, IPyNbFile):
            # nbval leaves images out. Compared without their bytes, a lost one is noticed.
            skipped = notebook.skip_compare
            notebook.skip_compare = tuple(key for key in skipped if not key.startswith("image/"))
            notebook.sanitize_patterns[PICTURE_BYTES] = "PICTURE"
    return collectors


class Script(pytest.File):
    """A file of its own for each script lets xdist spread them over the workers."""

    def collect(self):
        yield pytest.Function.from_parent(self, name="script", callobj=run_script)


def run_script(request, tmp_path):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", request.path],  # lists each import on stderr
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=SCRIPT_SECONDS,
    )
    imported, stderr = set(), ""
    for line in result.stderr.splitlines(keepends=True):
        if line.startswith("import time:"):
            imported.add(line.split("|")[-1].strip().split(".")[0])
        else:
            stderr += line
    faults = {
        f"exited with {result.returncode}": result.returncode,
        f"wrote to standard error:\n{stderr}": stderr,
        "imported matplotlib": "matplotlib" in imported,
        "left a file behind": any(tmp_path.iterdir()),
    }
    if found := [fault for fault, happened in faults.items() if happened]:
        print(result.stdout)
        pytest.fail(f"{request.path.name} {' and '.join(found)}", pytrace=False)
