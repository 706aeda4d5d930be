"""Which model to use, from the shell and from .env."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from graphcourse.models.addresses import clean_url
from graphcourse.models.envfile import EnvFile, SettingsError, find_env_file, read_env_file, tidy
from graphcourse.models.providers import OTHER_NAMES, PROVIDERS, provider_named

__all__ = ["OFFLINE", "ModelSettings", "SettingsError", "load_settings", "shell_says_offline"]

OFFLINE = "offline"
MODEL, TIMEOUT, MAX_TOKENS = "GRAPHCOURSE_MODEL", "GRAPHCOURSE_TIMEOUT", "GRAPHCOURSE_MAX_TOKENS"
KEY_SHAPE = re.compile(r"\bsk-[\w-]{12,}")
_PLACEHOLDER = re.compile(
    r"(sk-)?(x+|\*+|\.{3,}|<.*>|change.?me|(paste.?|put.?)?your.{0,20}key(.?here)?|.*你的.*)", re.I
)


@dataclass(frozen=True)
class ModelSettings:
    provider: str = OFFLINE
    model: str = "stand-in"
    base_url: str | None = None  # never holds a key, so it is safe to print
    api_key: str | None = field(default=None, repr=False)
    key_variable: str | None = None  # where the key came from, or where it would go
    url_variable: str | None = None
    timeout: float = 60
    max_tokens: int = 2048
    env_file: Path | None = None
    notes: tuple[str, ...] = ()


def load_settings(
    env_file: Path | None = None, environ: Mapping[str, str] | None = None
) -> ModelSettings:
    """Read the settings afresh. The shell (`environ`) wins over the file."""
    try:
        return _load(env_file or find_env_file(), os.environ if environ is None else environ)
    except SettingsError as error:
        message = str(error)
    raise SettingsError(message)  # without the frames below, whose variables hold keys


def shell_says_offline(shell: Mapping[str, str]) -> bool:
    return _shell_value(shell, MODEL).lower() == OFFLINE


def _shell_value(shell: Mapping[str, str], name: str) -> str:
    return tidy(shell.get(name, "")).strip("\"' ")  # cmd keeps the quotes of set A="b"


class _Variables:
    """The shell and the file together. Only a variable that is asked for gets a note."""

    def __init__(self, shell: Mapping[str, str], file: EnvFile) -> None:
        self.shell, self.file = shell, file
        self.notes: list[str] = []

    def get(self, name: str) -> str:
        in_shell, in_file = _shell_value(self.shell, name), self.file.values.get(name, "")
        if in_shell:
            if in_file and in_file != in_shell:
                self.notes.append(f"{name} in the shell overrides the one in {self.file.path}.")
            return in_shell
        for number, line in self.file.unreadable.items():
            if name in re.sub(r"\W+", "_", line.upper()):
                raise SettingsError(f"{self.unreadable(number)} Write it as {name}=value.")
        if name in self.file.repeated:
            self.notes.append(f"{self.file.path} sets {name} more than once. The last one counts.")
        return in_file

    def unreadable(self, number: int) -> str:
        return f"Line {number} of {self.file.path} cannot be understood."

    def number(self, name: str, default: float, most: int) -> float:
        text = self.get(name)
        if text and not (re.fullmatch("[0-9]{1,9}", text) and 1 <= int(text) <= most):
            raise SettingsError(f"{name} must be a whole number from 1 to {most}.")
        return int(text) if text else default


def _load(path: Path | None, shell: Mapping[str, str]) -> ModelSettings:
    try:
        variables = _Variables(shell, read_env_file(path, shell) if path else EnvFile(Path()))
    except SettingsError as error:
        if shell_says_offline(shell):
            return ModelSettings(notes=(str(error),))
        raise
    if path and path.name == ".env.txt":
        variables.notes.append(f"Using {path}. Other programs look for it under the name .env.")
    chosen = variables.get(MODEL)
    if not chosen:
        _refuse_misspelling(variables)
    live = _live_settings(chosen, variables) if chosen.lower() not in ("", OFFLINE) else {}
    if skipped := list(variables.file.unreadable):
        more = f", as were {len(skipped) - 1} more" if skipped[1:] else ""
        variables.notes.append(f"{variables.unreadable(skipped[0])} It was skipped{more}.")
    return ModelSettings(**live, env_file=path, notes=tuple(variables.notes))


def _refuse_misspelling(variables: _Variables) -> None:
    """Otherwise the stand-in would answer somebody who asked for a real model."""
    names = {*variables.file.values, *variables.shell} - {MODEL}
    for name in names:
        if get_close_matches(name.upper(), [MODEL], cutoff=0.9):
            raise SettingsError(f"{name} is not a setting. Did you mean {MODEL}?")


def _live_settings(chosen: str, variables: _Variables) -> dict[str, Any]:
    name, model = _provider_and_model(chosen)
    prefixes = [name.upper(), *(old.upper() for old, new in OTHER_NAMES.items() if new == name)]
    url_variable, url = _url(name, prefixes, variables)
    key_variable, key = _key(name, prefixes, variables)
    suspect = url if len(key) >= 16 else urlsplit(url).path  # a short key may be the host's name
    if KEY_SHAPE.search(url) or (len(key) >= 8 and key.lower() in suspect.lower()):
        raise SettingsError(f"{url_variable} holds a key. Put it in {key_variable} alone.")
    return {
        "provider": name,
        "model": model,
        "base_url": url,
        "api_key": key or None,
        "key_variable": key_variable,
        "url_variable": url_variable,
        "timeout": variables.number(TIMEOUT, ModelSettings.timeout, 3600),
        "max_tokens": variables.number(MAX_TOKENS, ModelSettings.max_tokens, 1_000_000),
    }


def _provider_and_model(chosen: str) -> tuple[str, str]:
    name, _, model = (part.strip() for part in chosen.partition(":"))
    name = re.sub("[.-]", "_", name.lower())
    if KEY_SHAPE.search(chosen):
        raise SettingsError(f"{MODEL} holds a key. It takes provider:model and nothing else.")
    named = re.fullmatch(r"[a-z]\w*", name, re.ASCII) and name not in (OFFLINE, "http", "https")
    if not named or not re.fullmatch(r"""[^\s"'<>=]+""", model):
        raise SettingsError(
            f"{MODEL} must be {OFFLINE} or provider:model, such as qwen:qwen-plus or "
            f"ollama:qwen3:8b. The providers are {', '.join(PROVIDERS)}."
        )
    return OTHER_NAMES.get(name, name), model


def _url(name: str, prefixes: list[str], variables: _Variables) -> tuple[str, str]:
    usual, wanted = provider_named(name).url, f"{prefixes[0]}_BASE_URL"
    for variable in (f"{prefix}_BASE_URL" for prefix in prefixes):
        if text := variables.get(variable):
            return variable, clean_url(text, variable, usual)
    for variable in (f"{prefix}_API_BASE" for prefix in prefixes):
        if variables.get(variable):  # stale or meant? A wrong guess sends the key to a stranger
            raise SettingsError(
                f"{variable} is set, but the course reads {wanted}. "
                f"Set {wanted} to the server that your key belongs to, or remove {variable}."
            )
    if usual is None:
        guess = "".join(f" Did you mean {near}?" for near in get_close_matches(name, PROVIDERS, 1))
        raise SettingsError(
            f"{MODEL} names the provider {name}.{guess} "
            f"Choose one of {', '.join(PROVIDERS)}, or set {wanted} to its server's URL."
        )
    return wanted, usual


def _key(name: str, prefixes: list[str], variables: _Variables) -> tuple[str, str]:
    names = [f"{prefix}_API_KEY" for prefix in prefixes]
    problem = f"{' or '.join(names)} is not set."
    for variable in names:
        key = re.sub(r"^bearer\s+", "", variables.get(variable), flags=re.IGNORECASE)
        if _PLACEHOLDER.fullmatch(key):
            problem = f"{variable} still holds a placeholder."
        elif re.search(r"""[^!-~]|["']""", key):
            raise SettingsError(
                f"{variable} holds a space, a quote or a character that no key has. Copy it again."
            )
        elif key:
            return variable, key
    if provider_named(name).needs_key:
        raise SettingsError(f"{problem} Put your {name} key in .env, as .env.example shows.")
    return names[0], ""
