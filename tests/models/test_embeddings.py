import asyncio
import json
import traceback

import openai
import pytest
from langgraph.store.memory import InMemoryStore
from provider_mock import KEY

from graphcourse.models.embeddings import embedding_model
from graphcourse.models.settings import SettingsError


def count_letters(server):
    def answer():
        texts = json.loads(server.requests[-1].content)["input"]
        data = [{"embedding": [float(text.count(letter)) for letter in "ab"]} for text in texts]
        return 200, "application/json", [json.dumps({"data": data})]

    server.instead = answer
    return server


@pytest.fixture(params=["sync", "async"])
def embed(request):
    if request.param == "sync":
        return lambda texts: embedding_model("letters").embed_documents(texts)
    return lambda texts: asyncio.run(embedding_model("letters").aembed_documents(texts))


def test_plain_text_goes_to_the_chosen_provider_with_its_key_alone(serve, embed, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_PROXY"):
        monkeypatch.setenv(name, "meant-for-openai")
    server = count_letters(serve("qwen"))
    assert embed(["aab", "b"] * 6) == [[2, 1], [0, 1]] * 6
    first, _ = server.requests
    assert first.url.path == "/v1/embeddings"
    assert json.loads(first.content) == {
        "model": "letters",
        "input": ["aab", "b"] * 5,
        "encoding_format": "float",
    }
    assert first.headers["authorization"] == f"Bearer {KEY}"
    assert "meant-for-openai" not in str(first.headers.raw)


def test_it_indexes_a_store(serve):
    count_letters(serve("ollama"))
    store = InMemoryStore(index={"embed": embedding_model("letters"), "dims": 2})
    for text in ("aaa", "bbb"):
        store.put(("notes",), text, {"text": text})
    assert store.search(("notes",), query="b")[0].key == "bbb"


@pytest.mark.parametrize(
    ("status", "said", "advice"),
    [
        (401, "Wrong key", "Check QWEN_API_KEY"),
        (404, "model not found", "no model named letters. Check embedding_model"),
        (404, "Nothing here", "No embeddings API"),
    ],
)
def test_a_failure_says_what_to_fix_and_holds_no_key(serve, embed, status, said, advice):
    body = json.dumps({"error": {"message": f"{said} {KEY}"}})
    serve("qwen").instead = lambda: (status, "application/json", [body])
    with pytest.raises(openai.APIStatusError, match=advice) as failure:
        embed(["a"])
    assert KEY not in "".join(traceback.format_exception(failure.value))
    assert KEY not in repr(embedding_model("letters"))


def test_the_stand_in_has_none():
    with pytest.raises(SettingsError, match="stand-in has no embeddings"):
        embedding_model("letters")
