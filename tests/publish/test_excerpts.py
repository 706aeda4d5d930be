import pytest

from graphcourse.course.manifest import CourseError
from graphcourse.publish.excerpts import excerpt

EARLIER = '''\
@tool
def refund(order):
    """Refund it."""
    ledger.append(order)
'''
CELL = """\
import os

builder = Builder()
builder.add_node(refund)
assert builder
"""


def test_by_default_a_cell_loses_only_its_imports_and_asserts():
    assert excerpt([EARLIER, CELL], None, 80) == "builder = Builder()\nbuilder.add_node(refund)"


@pytest.mark.parametrize(
    ("pick", "expected"),
    [
        ("def refund", EARLIER.strip()),
        ("@tool", EARLIER.strip()),
        ("ledger", "ledger.append(order)"),
        ("refund", "builder.add_node(refund)"),  # the nearest cell wins
    ],
)
def test_a_pick_takes_the_statement_that_has_its_text(pick, expected):
    assert excerpt([EARLIER, CELL], [pick], 80) == expected


def test_a_long_line_is_laid_out_again():
    assert excerpt(["send(first_thing, second_thing)"], None, 30) == (
        "send(\n    first_thing, second_thing\n)"
    )


def test_a_pick_that_fits_nothing_is_refused():
    with pytest.raises(CourseError, match="'def gone'"):
        excerpt([EARLIER, CELL], ["def gone"], 80)
