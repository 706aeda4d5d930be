"""Reword a failed call so that it names the setting to fix, and holds no key."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

import httpx2
import openai

from graphcourse.models.addresses import proxy_for
from graphcourse.models.connection import NOT_THE_API
from graphcourse.models.settings import KEY_SHAPE, MAX_TOKENS, MODEL, TIMEOUT, ModelSettings

_NO_CREDIT = re.compile("insufficient.?(quota|balance)|arrearage|current quota", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"model.{0,200}(not.?(exist|found))|(unknown|invalid|no such|supported( api)?).model",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Explained:
    """Changes the error in place, so that retry policies and middleware still know its class."""

    settings: ModelSettings
    model: str
    api: str = "chat"
    named_in: str = MODEL

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, openai.LengthFinishReasonError):
            error.args = (f"The reply was cut off at the token limit. Raise {MAX_TOKENS}.",)
        elif isinstance(error, openai.APIError):
            self._hide_key_in(error)
            error.message = f"{self._advice(error)} {_evidence(error, self.settings)}".strip()
            error.args = (error.message,)
            # The causes quote the server, and the SDK's frames hold the request's headers.
            error.__cause__ = error.__context__ = error.__traceback__ = None

    def _hide_key_in(self, error: openai.APIError) -> None:
        def hide(text: str) -> str:
            return without_key(text, self.settings.api_key)

        error.message = hide(error.message)
        error.body = _each_text(error.body, hide)
        if isinstance(error, openai.APIStatusError):  # LangChain hands this to callbacks
            sent = error.response
            headers = [
                (name.encode(), hide(value).encode())
                for name, value in sent.headers.items()
                if name not in ("content-encoding", "content-length")
            ]
            error.response = httpx2.Response(
                sent.status_code,
                headers=headers,
                text=json.dumps(error.body),
                request=error.request,
                extensions={NOT_THE_API: sent.extensions.get(NOT_THE_API)},
            )

    def _advice(self, error: openai.APIError) -> str:
        name, url = self.settings.provider, self.settings.base_url or ""
        key_variable, url_variable = self.settings.key_variable, self.settings.url_variable
        status, said = getattr(error, "status_code", 0), f"{error.code} {error.message}"
        proxy = " and the proxy (HTTPS_PROXY, HTTP_PROXY, ALL_PROXY)" if proxy_for(url) else ""
        if isinstance(error, openai.APITimeoutError):
            return f"The call to {name} timed out. Raise {TIMEOUT}, or check {url_variable}{proxy}."
        if isinstance(error, openai.APIConnectionError):
            return f"Cannot reach {url}. Check that the server is up, then {url_variable}{proxy}."
        if status == 402 or _NO_CREDIT.search(said):
            return f"The {name} quota is spent. Add credit, or put another key in {key_variable}."
        if status == 401 and not self.settings.api_key:
            return f"{url} wants a key. Set {key_variable}."
        if status == 401:
            return f"{url} refused the key. Check {key_variable}, and that it fits {url_variable}."
        if status == 403:
            allowed = f"{key_variable} may use the model in {self.named_in}"
            return f"{url} denied access. Check that {allowed}."
        if status == 429:
            return f"{name} is at its rate limit. Wait and try again, or change {MODEL}."
        if status in (400, 404, 422) and _NO_MODEL.search(said):
            return f"{name} has no model named {self.model}. Check {self.named_in}."
        if status in (404, 405, 407) or 300 <= status < 400:
            return f"No {self.api} API answers at {url}. Check {url_variable}{proxy}."
        if status >= 500:
            return f"The server at {url} failed. Try again later, or check {url_variable}{proxy}."
        return f"{name} did not complete the request."


def _evidence(error: openai.APIError, settings: ModelSettings) -> str:
    """The server's own words, or the system's reason, on one short line."""
    said = error.message
    if isinstance(error, openai.APITimeoutError):
        return ""
    if isinstance(error, openai.APIConnectionError):
        cause = error.__cause__ and error.__cause__.__cause__
        said = without_key(str(cause or "") or said, settings.api_key)
    elif isinstance(error, openai.APIStatusError):
        if error.response.extensions[NOT_THE_API]:  # the 404 is ours, not the server's
            said = said.replace("Error code: 404", "The reply was not a chat completion", 1)
        if isinstance(error.body, str) and error.body.strip():
            said += " - a web page" if error.body.lstrip().startswith("<") else f" - {error.body}"
    said = " ".join(said.split())
    return f"({said[:300]}{'...' if said[300:] else ''})"


def without_key(text: str, key: str | None) -> str:
    """Also hides a key that the server quotes in part, starred out or escaped."""
    key = key or ""
    pieces = {key[start : start + 8] for start in range(len(key) - 7)}

    def hide(match: re.Match[str]) -> str:
        word = match[0]
        whole = bool(key) and word.rstrip(".") == key
        secret = whole or "***" in word or any(piece in word for piece in pieces)
        return "[hidden]" if secret else word

    text = text.replace(key, "[hidden]") if pieces else text
    return KEY_SHAPE.sub("[hidden]", re.sub(r"[\w.*%+/-]+", hide, text, flags=re.ASCII))


def _each_text(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, dict):
        return {name: _each_text(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
