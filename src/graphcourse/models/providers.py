"""How the servers that speak OpenAI's chat API differ from one another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Provider:
    """The defaults describe a server that is not in the table."""

    url: str | None = None
    needs_key: bool = False
    json_schema: bool = False  # whether `response_format` may hold a schema
    # The most that it obeys: one named tool, any tool, or nothing.
    tool_choice: Literal["named", "required", "ignored"] = "required"
    token_limit: str = "max_tokens"
    # A thinking model refuses forced tool calls, and spends the token limit on thoughts.
    thinking_off: Mapping[str, Any] = field(default_factory=dict)


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        needs_key=True,
        json_schema=True,
        tool_choice="named",
        token_limit="max_completion_tokens",
    ),
    "qwen": Provider(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        needs_key=True,
        tool_choice="named",
        thinking_off={"enable_thinking": False},
    ),
    "deepseek": Provider(
        "https://api.deepseek.com/v1",
        needs_key=True,
        tool_choice="named",
        thinking_off={"thinking": {"type": "disabled"}},
    ),
    "ollama": Provider(
        "http://localhost:11434/v1",
        json_schema=True,
        tool_choice="ignored",
        thinking_off={"reasoning_effort": "none"},
    ),
    "llamacpp": Provider(
        "http://localhost:8080/v1",
        json_schema=True,
        thinking_off={"chat_template_kwargs": {"enable_thinking": False}},
    ),
    "vllm": Provider(
        "http://localhost:8000/v1",
        json_schema=True,
        tool_choice="named",
        thinking_off={"chat_template_kwargs": {"enable_thinking": False}},
    ),
}
OTHER_NAMES = {"dashscope": "qwen", "llama_cpp": "llamacpp"}

# For every ChatOpenAI. Left out, these would depend on the environment or the model's name.
COMMON_OPTIONS: dict[str, Any] = {
    "http_socket_options": (),
    "openai_proxy": None,
    "output_version": None,
    "use_responses_api": False,
    "stream_usage": True,
}


def provider_named(name: str) -> Provider:
    return PROVIDERS.get(name, Provider())
