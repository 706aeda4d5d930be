"""A ChatOpenAI that speaks one provider's dialect, as providers.py describes it."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.messages.ai import add_usage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, SecretStr

from graphcourse.models.connection import http_clients
from graphcourse.models.failures import Explained
from graphcourse.models.providers import COMMON_OPTIONS, Provider, provider_named
from graphcourse.models.settings import ModelSettings
from graphcourse.models.standin.tokens import register_with_tiktoken


def live_model(settings: ModelSettings, **options: Any) -> ChatOpenAI:
    """The real model that `settings` names. `options` go to ChatOpenAI."""
    if settings.base_url is None:
        raise ValueError("These settings name no server. chat_model(script=[]) is the stand-in.")
    plain, asynchronous = http_clients(settings.base_url)
    defaults: dict[str, Any] = {
        "model": settings.model,
        "base_url": settings.base_url,
        "api_key": SecretStr(settings.api_key or "not-needed"),  # never OPENAI_API_KEY by default
        "http_client": plain,
        "http_async_client": asynchronous,
        "timeout": settings.timeout,
        "stream_chunk_timeout": None,  # a second timeout, with an error of another kind
        "max_tokens": settings.max_tokens,
        "max_retries": 1,
        "tiktoken_model_name": register_with_tiktoken(),  # rough counts, but no download
    }
    model = LiveChat(**COMMON_OPTIONS | defaults | options)
    model._settings = settings
    if model._provider.tool_choice == "ignored":  # so that create_agent asks for a schema instead
        model.profile = {**(model.profile or {}), "structured_output": True}
    drop_openai_variables(settings, model.root_client, model.default_headers)
    drop_openai_variables(settings, model.root_async_client, model.default_headers)
    return model


def drop_openai_variables(settings: ModelSettings, client: Any, headers: Any) -> None:
    """The SDK fills these from OPENAI_* variables, and has no switch against it."""
    if settings.provider != "openai":
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers = dict(headers or {})


class LiveChat(ChatOpenAI):
    """Made by `live_model`."""

    _settings: ModelSettings = PrivateAttr()

    @property
    def _provider(self) -> Provider:
        return provider_named(self._settings.provider)

    def with_structured_output(
        self, schema: Any = None, *, method: Any = "json_schema", **kwargs: Any
    ) -> Runnable[Any, Any]:
        if method == "json_schema" and not self._provider.json_schema:
            method = "function_calling"
        elif method == "function_calling" and self._provider.tool_choice == "ignored":
            method = "json_schema"
        return super().with_structured_output(schema, method=method, **kwargs)

    def _get_request_payload(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        payload, provider = super()._get_request_payload(*args, **kwargs), self._provider
        if "max_completion_tokens" in payload:
            payload[provider.token_limit] = payload.pop("max_completion_tokens")
        if not payload.get("tools"):  # create_agent may send an empty list, which servers refuse
            payload.pop("tools", None)
        if provider.tool_choice != "named" and isinstance(payload.get("tool_choice"), dict):
            name = payload["tool_choice"]["function"]["name"]
            payload["tools"] = [t for t in payload["tools"] if t["function"]["name"] == name]
            payload["tool_choice"] = "required"
        thinking = {k: v for k, v in provider.thinking_off.items() if k not in payload}
        payload["extra_body"] = thinking | dict(payload.get("extra_body") or {})
        return payload

    def _tools_then_schema(self, kwargs: dict[str, Any]) -> bool:
        """A server that forces its reply into a schema leaves no room for a tool call."""
        both = kwargs.get("tools") and kwargs.get("response_format")
        return bool(both) and self._provider.tool_choice == "ignored"

    def _streaming_disabled(self, **kwargs: Any) -> bool:
        return self._tools_then_schema(kwargs) or super()._streaming_disabled(**kwargs)

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        with Explained(self._settings, self.model_name):
            if not self._tools_then_schema(kwargs):
                return super()._generate(*args, **kwargs)
            first = super()._generate(*args, **_without(kwargs, "response_format"))
            if _reply(first).tool_calls:
                return first
            return _with_usage_of(first, super()._generate(*args, **_without(kwargs, "tools")))

    async def _agenerate(self, *args: Any, **kwargs: Any) -> ChatResult:
        with Explained(self._settings, self.model_name):
            if not self._tools_then_schema(kwargs):
                return await super()._agenerate(*args, **kwargs)
            first = await super()._agenerate(*args, **_without(kwargs, "response_format"))
            if _reply(first).tool_calls:
                return first
            second = await super()._agenerate(*args, **_without(kwargs, "tools"))
            return _with_usage_of(first, second)

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        with Explained(self._settings, self.model_name):
            yield from super()._stream(*args, **kwargs)

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        with Explained(self._settings, self.model_name):
            async for chunk in super()._astream(*args, **kwargs):
                yield chunk


def _without(kwargs: dict[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in kwargs.items() if key != name}


def _reply(result: ChatResult) -> AIMessage:
    message = result.generations[0].message
    assert isinstance(message, AIMessage)
    return message


def _with_usage_of(first: ChatResult, second: ChatResult) -> ChatResult:
    reply = _reply(second)
    reply.usage_metadata = add_usage(_reply(first).usage_metadata, reply.usage_metadata)
    return second
