import pytest

from graphcourse.models.failures import without_key


@pytest.mark.parametrize("key", [None, ""])
def test_without_a_key_nothing_is_hidden(key):
    assert without_key("Loading ... done .", key) == "Loading ... done ."


def test_a_short_key_is_hidden_only_as_a_whole_word():
    assert without_key("Bad key abc. Try abcd", "abc") == "Bad key [hidden] Try abcd"
