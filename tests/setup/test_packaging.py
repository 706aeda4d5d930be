import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from graphcourse.course.manifest import load_course

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def project(checkout, course_variables):
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout)
    for stray in (".env", "lessons/.env", "src/graphcourse/.env", "lessons/Scratch.py"):
        (checkout / stray).write_text("stray")
    return checkout


def build(builder, project, version="standard"):
    return next(builder(str(project)).build(directory=str(project / "dist"), versions=[version]))


def test_a_wheel_holds_the_course_and_nothing_stray(project):
    with zipfile.ZipFile(build(WheelBuilder, project)) as wheel:
        names = wheel.namelist()
    content = {name.partition("content/")[2] for name in names if "/content/" in name}
    assert content == {"course.toml", "quizzes/01-start.toml", *load_course(project).learner_files}
    assert not [name for name in names if name.endswith(".env")]


def test_a_wheel_made_from_the_sdist_works_outside_the_checkout(project, tmp_path):
    with tarfile.open(build(SdistBuilder, project)) as sdist:
        assert not [name for name in sdist.getnames() if name.endswith((".env", "Scratch.py"))]
        for member in sdist:
            target = tmp_path / "unpacked" / member.name.partition("/")[2]
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(sdist.extractfile(member).read())
    shutil.unpack_archive(build(WheelBuilder, tmp_path / "unpacked"), tmp_path / "site", "zip")
    code = (
        "from graphcourse.course.learner_copy import default_folder, update_copy;"
        "from graphcourse.course.manifest import load_course;"
        "update_copy(load_course(), default_folder(load_course()))"
    )
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=variables, check=True)
    assert "ran Hello" in (tmp_path / "my-course/lessons/Hello.py").read_text()


def test_a_wheel_holds_the_pins_of_the_server_that_a_lesson_needs(project):
    manifest = project / "course.toml"
    manifest.write_text(manifest.read_text().replace("postgres", "langgraph-server"))
    (project / "requirements-server.txt").write_text("tea==1")
    with zipfile.ZipFile(build(WheelBuilder, project)) as wheel:
        assert wheel.read("graphcourse/content/requirements-server.txt") == b"tea==1"


def test_a_missing_notebook_stops_the_build(project):
    (project / "lessons/Hello.ipynb").unlink()
    with pytest.raises(FileNotFoundError, match=re.escape("lessons/Hello.ipynb")):
        build(WheelBuilder, project)


def test_the_pins_satisfy_pyproject_and_name_no_index():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    project = settings["project"]
    extras = project["optional-dependencies"]
    files = (ROOT / f"requirements{k}.txt" for k in ("", "-postgres", "-site", "-dev", "-server"))
    base, postgres, site, dev, server = (file.read_text() for file in files)
    assert base.endswith("\n-e .\n")
    assert re.findall(r"^-.*|://", base + postgres + site + dev + server, re.M) == [
        "-e .",
        "-r requirements.txt",
        "-r requirements-postgres.txt",
        "-r requirements-site.txt",
    ]
    for text, wanted in (
        (base, project["dependencies"] + extras["test"]),
        (base + postgres, extras["postgres"]),
        (base + site, extras["site"]),
        (server, settings["dependency-groups"]["server"]),
        (base + dev, extras["dev"] + extras["embeddings"]),
    ):
        pins = dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.M))
        for requirement in map(Requirement, wanted):
            pin = pins.get(canonicalize_name(requirement.name))
            assert pin and pin in requirement.specifier, f"{requirement}: python -m bootstrap.pin"
