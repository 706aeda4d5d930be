import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from graphcourse.cli import app
from graphcourse.course import manifest
from graphcourse.course.manifest import CourseError, load_course
from graphcourse.course.quiz import load_quiz

COURSE = load_course()
QUIZ = """
[[question]]
ask = "What does this print?"
code = "print('茶\\\\n  [b]')"
options = [
    { text = "tea", why = "Not in English." },
    { text = "cup", why = "No cup." },
    { text = "茶\\n  [b]", right = true, why = "Two lines." },
]
[[question]]
ask = "Why a pot?"
answer = "It keeps the heat."
[[question]]
ask = "Where does the tea belong?"
options = [{ text = "Pot", right = true, why = "Warm." }, { text = "Sink", why = "Lost." }]
"""


@pytest.fixture
def take(tmp_path, monkeypatch):
    files = {
        "course.toml": 'format = 1\n[[chapter]]\nname = "01-tea"\n',
        "chapters/01-tea.py": "# # Tea\n",
        "quizzes/01-tea.toml": QUIZ,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    monkeypatch.setattr(manifest, "course_root", lambda: tmp_path)

    def take(replies):
        result = CliRunner().invoke(app, ["quiz", "1"], input=replies, catch_exceptions=False)
        assert result.exit_code == 0
        return result.output

    return take


def test_the_chosen_option_is_explained_first_then_the_right_one_and_the_rest(take):
    output = take("b\n\nA\n")
    assert (
        "- Your answer, B, is wrong. No cup.\n"
        "- C is right. Two lines.\n"
        "- A is wrong. Not in English.\n"
    ) in output
    assert "  C. 茶\n       [b]\n" in output
    assert output.endswith("Score: 1 of 2. Questions to look at again: 1.\n")


@pytest.mark.parametrize("reply", ["c", "C", " c. ", "(C)", "ｃ", "\ufeffc\r"])
def test_a_letter_is_taken_however_it_is_typed(take, reply):
    assert take(f"{reply}\n\na\n").endswith("Score: 2 of 2.\n")


def test_nonsense_is_asked_again_and_costs_nothing(take):
    output = take(b"\nd\nab\n3\n\xff\nc\n\na\n")
    assert output.count("Type one letter from A to C.") == 5
    assert output.endswith("Score: 2 of 2.\n")


def test_no_answer_shows_before_the_reply(take):
    assert "Two lines." not in take("")
    assert "It keeps the heat." not in take("c\n")
    assert "It keeps the heat." in take("c\n\n")


def test_end_of_input_scores_what_was_answered(take):
    assert take("c\n").endswith("Stopped before the end.\n\nScore: 1 of 1.\n")
    assert "No score" in take("")


def test_ctrl_c_scores_what_was_answered(take, monkeypatch):
    replies = ["c"]

    def keyboard(prompt):
        if not replies:
            raise KeyboardInterrupt
        return replies.pop()

    monkeypatch.setattr("builtins.input", keyboard)
    assert take("").endswith("Stopped before the end.\n\nScore: 1 of 1.\n")


@pytest.mark.parametrize("name", ["5", "05", "05-edges", "5-edges", " Edges "])
def test_a_chapter_is_found_by_number_or_name(name):
    assert COURSE.find_chapter(name).number == 5


@pytest.mark.parametrize(
    ("name", "message"),
    [("egdes", "Did you mean 05-edges"), ("0", "'0'. The chapters are 1 to"), ("", "no chapter")],
)
def test_an_unknown_chapter_gets_help(name, message):
    with pytest.raises(CourseError, match=message):
        COURSE.find_chapter(name)


@pytest.mark.parametrize("chapter", COURSE.chapters, ids=lambda chapter: chapter.page.name)
def test_each_real_quiz_reads_in_cp1252_and_loads_no_langgraph(chapter):
    questions = load_quiz(COURSE.root / chapter.quiz)
    replies = ["".join(option.letter for option in q.options if option.right) for q in questions]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "graphcourse", "quiz", str(chapter.number)],
        input="\n".join(replies) + "\n",
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    )
    marks = sum(map(bool, replies))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, f"Score: {marks} of {marks}.")
    assert "\\u" not in done.stdout and "\x1b" not in done.stdout
    assert "graphcourse.practice.quiz" in done.stderr and "langgraph" not in done.stderr
