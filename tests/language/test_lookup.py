"""Finding a translation, for a whole text and for a message with values in it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from graphcourse.language import current, speaking, tr
from graphcourse.language.choice import RECORD, VARIABLE
from graphcourse.language.scripts import rewrite_exercise, rewrite_lesson
from graphcourse.language.sidecars import header, sidecar_path
from graphcourse.language.wrapping import fill
from graphcourse.translating.phrases import every_phrase, spoken_phrases

BOOK = {
    "The run did not pause.": "运行没有暂停。",
    "It failed.": "它失败了。",
    "Stage {1}": "阶段 {1}",
    "{1}: the lane for {2}": "{1}：{2} 的通道",
    "{1} file{2} added": "新增 {1} 个文件",
    "The model was told {1}.": "模型收到的是 {1}。",
    "It waits for {1}.": "它在等待 {1}。",
    "a --> {1}": "甲 --> {1}",
    "My order came late.": "=",
    "Not done.": "TODO Not done.",
}


def write_book(root, save=str.encode):
    path = sidecar_path(root, "zh", "book")
    path.parent.mkdir(parents=True)
    path.write_bytes(save("".join(f"{header(en)}\n{zh}\n\n" for en, zh in BOOK.items())))


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("The run did\n  not pause.", "运行没有暂停。"),
        ("\nIt failed. ", "\n它失败了。 "),
        ("3 files added", "新增 3 个文件"),
        ("Stage 2: the lane for {'a': 1}", "阶段 2：{'a': 1} 的通道"),
        ("It failed. The run did not pause.", "它失败了。运行没有暂停。"),
        ("It failed.\n  KeyError: 'x'", "它失败了。\n  KeyError: 'x'"),
        ("It waits for 'a' and 'b' and END.", "它在等待 'a'、'b'、END。"),
        ("The model was told 'It failed.'.", "模型收到的是 'It failed.'。"),  # data stays
        (r"The model was told '{1} \1'.", r"模型收到的是 '{1} \1'。"),
        ("a --> b", "甲 --> b"),
        ("My order came late.", "My order came late."),
        ("Not done.", "Not done."),
        ("Never seen.", "Never seen."),
        ("", ""),
    ],
)
def test_a_message_is_translated_round_its_values(tmp_path, english, chinese):
    write_book(tmp_path)
    assert tr(english, "book", tmp_path) == english
    with speaking("zh"):
        assert tr(english, "book", tmp_path) == chinese


@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n"), ("\n", " \n"), (" ", "\xa0")])
def test_a_side_car_reads_the_same_however_it_was_saved(tmp_path, old, new):
    write_book(tmp_path, lambda text: text.replace(old, new).encode("utf-8-sig"))
    with speaking("zh"):
        assert tr("The run did not pause.", "book", tmp_path) == "运行没有暂停。"
        assert tr("Stage 1", "book", tmp_path) == "阶段 1"


def test_a_long_message_that_repeats_a_template_does_not_exhaust_the_stack(tmp_path):
    write_book(tmp_path)
    with speaking("zh"):
        assert tr("Stage " * 3000 + "1", "book", tmp_path).startswith("阶段 ")


@pytest.mark.parametrize(
    ("record", "language"),
    [('{"format": 1, "language": "zh"}', "zh"), ('{"language": "fr"}', "en"), ("[", "en")],
)
def test_the_copy_that_we_are_in_sets_the_language(tmp_path, monkeypatch, record, language):
    (tmp_path / RECORD).parent.mkdir()
    (tmp_path / RECORD).write_text(record)
    (tmp_path / "chapters").mkdir()
    monkeypatch.chdir(tmp_path / "chapters")
    monkeypatch.delenv(VARIABLE)
    assert current() == language


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from(["节点", "，", "。", "（状态）", " `add_node` ", "a b"]), min_size=1)
)
def test_wrapping_keeps_every_character_within_the_width(pieces):
    text = "图" + "".join(pieces[:40]).replace("，，", "，").replace("。。", "。")
    lines = fill(text, 100 if len(text) > 60 else 30, "- ", "  ").split("\n")
    assert "".join("".join(lines).split()) == "-" + "".join(text.split())
    assert max(map(cell_len, lines)) <= (100 if len(text) > 60 else 30)


def test_no_line_begins_with_a_closing_mark():
    assert fill("一二三，四五（六）", 6).split("\n") == ["一二", "三，四", "五", "（六）"]


def test_only_prose_is_rewritten():
    lesson = "# %% [markdown]\n# One\n#\n# two\n\n# %%\n# a comment\nx = 1\n"
    assert rewrite_lesson(lesson, str.upper) == lesson.replace("One", "ONE").replace("two", "TWO")
    assert rewrite_lesson("# %% [markdown]\n# a\n# b", str.upper).endswith("# A\n# B\n")
    exercise = '"""Task\n"""\n\nif x:\n    # why\n    y = "# text"  # beside\n'
    wanted = exercise.replace("Task", "TASK").replace("why", "WHY").replace("beside", "BESIDE")
    assert rewrite_exercise(exercise, str.upper) == wanted


def test_a_checks_messages_are_found_and_its_test_notes_are_not():
    source = """
WRONG = [("a b", "c d")]
expect(run(graph, "my data"), "a value", f"The lane for {parcel!r}")
require(x == "some text", "It " "pauses.", "no")
"""
    assert [text for _, text in every_phrase(source)] == ["The lane for {1}", "It pauses."]
    source = 'HI = "Hello."\nprint(tr(HI), "Not this.")\nraise CourseError(f"No {name}.")'
    assert [text for _, text in spoken_phrases(source)] == ["Hello.", "No {1}."]
