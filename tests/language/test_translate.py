"""The translation is in step with the English, and CI sees each way in which it can fall out."""

import pytest
from typer.testing import CliRunner
from validation.fake_course import make_course, replace, script, write

from graphcourse.cli import app
from graphcourse.course.manifest import CourseError, load_course
from graphcourse.language.sidecars import header, sidecar_path
from graphcourse.translating import faithfulness
from graphcourse.translating.comparing import Sidecar, terms_of
from graphcourse.translating.units import distinct, page_units

TERMS = terms_of(load_course(), "zh")
FIRST, SECOND = "# Brewing\n\nHow long should\nthe tea stand?", "Three minutes."


@pytest.fixture
def course(tmp_path):
    lesson = script("Brewing", "x = 1", prose="How long should\n# the tea stand?")
    course = make_course(tmp_path, {"Brew": f"{lesson}\n# %% [markdown]\n# {SECOND}\n"})
    text = f"{header(FIRST)}\n# 泡茶\n\n要泡多久？\n\n{header(SECOND)}\n三分钟。\n"
    write(sidecar_path(tmp_path, "zh", "01-tea/Brew.py"), text)
    return course


def sidecar(course):
    units = distinct(page_units(course, course.find("Brew")), set())
    return Sidecar(sidecar_path(course.root, "zh", "01-tea/Brew.py"), "Brew.md", units)


def faults(course):
    return list(sidecar(course).faults(TERMS))


def edit(course, old, new):
    replace(course.root / "01-tea/Brew.py", old, new)


def test_the_whole_translation_is_up_to_date():
    result = CliRunner().invoke(app, ["translate", "--check"], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_wrapping_anew_and_changing_code_need_no_new_translation(course):
    edit(course, "should\n# the", "should the")
    edit(course, "x = 1", "x = 2")
    assert faults(course) == []


def test_an_edited_cell_is_stale_and_its_old_translation_is_kept(course):
    edit(course, "Three", "Four")
    [fault] = faults(course)
    assert 'is stale: 01-tea/Brew.py, text cell 2, "Four minutes."' in fault
    sidecar(course).mended().mended()
    assert faults(course) == [fault]
    text = sidecar(course).path.read_text(encoding="utf-8")
    assert "TODO Four minutes." in text and "三分钟。" in text
    write(sidecar(course).path, text[: text.index("TODO")] + "四分钟。\n")
    assert faults(course) == []


def test_a_new_cell_is_missing(course):
    edit(course, "# %%\n", "# %% [markdown]\n# Boil the water.\n\n# %%\n")
    [fault] = faults(course)
    assert 'is missing: 01-tea/Brew.py, text cell 2, "Boil the water."' in fault


def test_a_deleted_cell_leaves_an_orphan_that_mending_does_not_lose(course):
    edit(course, f"# %% [markdown]\n# {SECOND}\n", "")
    sidecar(course).mended()
    [fault] = faults(course)
    assert 'is orphaned: no English for "三分钟。"' in fault


def test_a_side_car_in_another_encoding_is_refused_and_left_alone(course):
    path = sidecar(course).path
    path.write_bytes(path.read_text(encoding="utf-8").encode("gbk"))
    with pytest.raises(CourseError, match="must be UTF-8"):
        sidecar(course)


def test_the_command_names_the_cell_the_file_of_a_removed_lesson_and_the_cure(course, monkeypatch):
    monkeypatch.setattr("graphcourse.course.manifest.course_root", lambda: course.root)
    edit(course, "Three", "Four")
    write(sidecar_path(course.root, "zh", "01-tea/Gone.py"), f"{header('Gone.')}\n没了。\n")
    result = CliRunner().invoke(app, ["translate", "--check", "01-tea/"], catch_exceptions=False)
    assert result.exit_code == 1
    stale, orphan, *rest = result.output.splitlines()
    assert "is stale: 01-tea/Brew.py, text cell 2" in stale
    assert "Gone.md" in orphan and "is orphaned" in orphan
    assert "`python start.py translate`" in rest[-1]


@pytest.mark.parametrize(
    ("english", "chinese", "fault"),
    [
        ("Call `invoke` now.", "现在调用它。", "lacks the code `invoke`"),
        ("See [this](a.ipynb).", "见[这里](b.ipynb)。", "same links"),
        ("Run:\n```sh\nls\n```", "运行：\n```sh\ndir\n```", "same fenced code"),
        ("- one\n- two", "- 一", "list items"),
        ("Got {1}.", "得到 {2}。", "{2}"),
        ("Hint {number}", "提示", "{names}"),
        ("A **node:** it works.", "**节点：**它干活。", "**"),
        ("**Predict:** what?", "**猜一猜：** 什么？", "must write **Predict:**"),
        ("A reducer merges.", "规约器负责合并。", "terms.md has 归约器"),
        ("This was never put into Chinese.", "This was never put into Chinese.", "no Chinese"),
        ("Long prose. " * 20, "=", "too long"),
    ],
)
def test_an_unfaithful_translation_is_a_fault(english, chinese, fault):
    [found] = faithfulness.faults(english, chinese, TERMS)
    assert fault in found
