import json

import pytest

from graphcourse.course.manifest import CourseError
from graphcourse.publish.folders import output_folder


def publish(target, *names, **options):
    with output_folder(target, "site", **options) as draft:
        for name in names:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text("built")


def listing(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("[!.]*"))


def test_a_second_run_removes_its_own_old_files_and_no_others(tmp_path):
    publish(tmp_path, "index.html", "old/page.html")
    (tmp_path / "CNAME").write_text("mine")
    publish(tmp_path, "index.html")
    assert listing(tmp_path) == ["CNAME", "index.html"]


def test_one_deck_can_be_added_to_the_others(tmp_path):
    publish(tmp_path, "1.html")
    publish(tmp_path, "2.html", keep_earlier=True)
    publish(tmp_path, "1.html", keep_earlier=True)
    assert listing(tmp_path) == ["1.html", "2.html"]


def test_a_file_of_someone_else_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(CourseError, match="is in the way"):
        publish(tmp_path, "a.html", "index.html")
    assert listing(tmp_path) == ["index.html"]
    assert (tmp_path / "index.html").read_text() == "mine"


def test_a_failed_build_leaves_the_last_one(tmp_path):
    publish(tmp_path, "index.html")
    with pytest.raises(KeyError), output_folder(tmp_path, "site") as draft:
        (draft / "index.html").write_text("half")
        raise KeyError
    assert (tmp_path / "index.html").read_text() == "built"


def test_the_record_cannot_name_a_file_outside_the_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "thesis.txt").write_text("mine")
    record = {"format": 1, "files": ["../thesis.txt"]}
    (tmp_path / "out/.graphcourse-site.json").write_text(json.dumps(record))
    publish(tmp_path / "out", "index.html")
    assert (tmp_path / "thesis.txt").exists()


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(CourseError, match="needs a folder"):
        publish(tmp_path / "out", "index.html")
