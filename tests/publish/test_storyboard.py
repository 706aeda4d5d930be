"""What a deck takes from a lesson, on a copy of the real chapter 6."""

import re
import shutil

import pytest

from graphcourse.course.manifest import CourseError, load_course
from graphcourse.course.teaching import load_teaching
from graphcourse.publish.slides import write_decks
from graphcourse.publish.slides.storyboard import page_slides

COURSE = load_course()
PAGE = COURSE.find("SendDemo")


@pytest.fixture
def course(tmp_path):
    for path in COURSE.shipped_files:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(COURSE.root / path, tmp_path / path)
    return load_course(tmp_path)


def edit(course, old, new):
    path = course.root / PAGE.script
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def plan(course, *lines):
    text = (course.root / PAGE.script).read_text(encoding="utf-8")
    cell = "".join(f"# {line}\n" for line in ("[[slide]]", 'title = "The point"', *lines))
    edit(course, text[text.index("# [[slide]]") :], cell)
    return [slide for slide in page_slides(course, PAGE) if slide.kind in ("predict", "idea")]


def html(slide):
    return "".join(block.html for block in slide.blocks)


@pytest.mark.parametrize("page", COURSE.pages, ids=lambda page: page.name)
def test_every_page_has_slides_and_advice_for_the_instructor(page):
    teaching = load_teaching(COURSE, page)
    assert teaching.expect and teaching.demo and len(teaching.slides) >= 2
    assert [slide.title for slide in teaching.slides if len(slide.title) > 70] == []
    assert page_slides(COURSE, page)[0].kind == "problem"


def test_the_teaching_cell_is_not_in_the_notebook():
    assert "[[slide]]" not in (COURSE.root / PAGE.notebook).read_text(encoding="utf-8")


def test_a_prediction_is_asked_before_its_answer_shows(course):
    question, answer = plan(course, 'cell = "expect_error(KeyError"', 'code = ["def write_joke"]')
    assert question.kind == "predict" and "Does the worker find both?" in question.title
    assert "KeyError" not in html(question) and "write_joke" in html(question)
    assert answer.title == "The point" and "KeyError: &#39;customer&#39;" in html(answer)
    assert "A worker gets the Send's argument" in question.notes  # the speaker knows the answer


def test_a_run_is_stepped_through_on_its_graph(course):
    steps = plan(course, 'cell = "def echo"', "code = []")
    lit = [re.findall(r'class="box ran">.*?>(\w+)</text>', html(slide)) for slide in steps]
    assert lit == [["START"], ["write_joke"], ["print_card"]]
    assert [html(slide).count("arrow ran") for slide in steps] == [0, 1, 1]
    assert html(steps[1]).count("was sent") == 3


def test_an_edit_to_a_lesson_changes_the_deck_and_stays_text(course, tmp_path):
    edit(course, "- A worker sees its argument", "- A <b>worker</b> {{ x }} sees its argument")
    write_decks(course, [course.find_chapter("6")], tmp_path / "out")
    [deck] = (tmp_path / "out").iterdir()
    assert "A &lt;b&gt;worker&lt;/b&gt; {{ x }} sees" in deck.read_text(encoding="utf-8")


def test_edited_code_is_never_shown_with_old_outputs(course):
    edit(course, '"customer": "Chen"', '"customer": "Dara"')
    with pytest.raises(CourseError, match=r"start\.py build"):
        page_slides(course, PAGE)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (['cell = "no such text"'], "no cell contains"),
        (['cell = "card_graph("'], "cells contain"),
        (['cell = "def echo"', 'code = ["def gone"]'], "'def gone'"),
        (['cell = "def echo"', 'output = ["gone"]'], "no line of output"),
        (['cell = "def echo"', "code = []", "output = []"], "neither code nor output"),
        (['cell = "def echo"', 'code = ["def card_graph", "def send_jobs", "class Card"]'], "fit"),
        (['cell = "def echo"', "code = [1]"], "lists of texts"),
        (['cel = "def echo"'], "unknown key 'cel'"),
        (["cell = "], "teaching cell"),
    ],
)
def test_a_wrong_plan_names_the_lesson_and_the_cause(course, lines, cause):
    with pytest.raises(CourseError, match=rf"SendDemo\.py.*{cause}"):
        plan(course, *lines)
