"""What the stand-in says when it has no tools."""

import pytest

from graphcourse.models import chat_model

POLICY = ("system", "You work for teahouse. Returns are free for 30 days. Shipping costs 4 euros.")
ALICE = [("user", "Hi, I am Alice."), ("assistant", "Hello!")]


@pytest.mark.parametrize(
    ("messages", "wanted", "unwanted"),
    [
        ([POLICY, "Can I return a pot?"], "Returns are free for 30 days.", "Shipping"),
        ([POLICY, "How much is delivery?"], "Shipping costs 4 euros.", "Returns"),
        ([POLICY, "Hello"], "Hello! How can I help?", "cannot"),
        ([*ALICE, "What is my name?"], "Alice", "cannot"),
        ([*ALICE, "who am i"], "Alice", "cannot"),
        (["My name is Bob", ("assistant", "Hi"), "What's my name?"], "Bob", "cannot"),
        (["What is my name?"], 'cannot answer "What is my name?"', "You said"),
        (["The pot is blue. The cup is red.\nWhat colour is the cup?"], "cup is red", "blue"),
        (["Tell me a joke about green tea."], "about green tea", "Tell"),
        (["Write a short cat joke"], "about cat", "short"),
        ([("system", "Tell a joke on the topic."), "bikes"], "about bikes", "topic"),
        (["Summarise: The pot broke. I want a new one. It was blue."], "pot broke", "blue"),
        ([*ALICE, "Summarize our conversation"], "Alice", "Summarize"),
        (["Thanks!"], "welcome", "cannot"),
        (["My pot is broken."], 'Noted: "My pot is broken."', "cannot"),
        ([("system", "退货免费。运费四欧元。"), "运费多少？"], "运费四欧元", "退货"),
        ([("user", [{"type": "text", "text": "Why tea?"}])], "Why tea?", "type"),
        ([("system", "Why tea?")], "Why tea?", "told"),
    ],
)
def test_the_reply_is_drawn_from_the_request(messages, wanted, unwanted):
    text = chat_model().invoke(messages).text
    assert text.startswith("[stand-in] ")
    assert wanted in text
    assert unwanted not in text


@pytest.mark.parametrize("question", ["Hello", "Who wrote Hamlet?", "I like tea."])
def test_the_system_prompt_changes_the_reply(question):
    prompts = ["Be brief.", "Be brief.", "Speak like a pirate."]
    first, again, other = (chat_model().invoke([("system", p), question]).text for p in prompts)
    assert first == again != other
