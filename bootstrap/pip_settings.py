"""Reads pip's configuration and restates it for uv, which does not look there."""

import ast
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

SECTIONS_WEAKEST_FIRST = ("global", "install", ":env:")
ALIASES = {"default-timeout": "timeout", "pypi-url": "index-url"}


def read_pip_settings(python: Path, variables: Mapping[str, str]) -> dict[str, str] | None:
    """pip knows best where its files are, so ask it. None means that it did not answer."""
    answer = subprocess.run(
        [python, "-P", "-m", "pip", "config", "list"],
        env={**variables, "PIP_QUIET": "0", "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    return parse_listing(answer.stdout) if answer.returncode == 0 else None


def parse_listing(listing: str) -> dict[str, str]:
    settings = {}
    for section in SECTIONS_WEAKEST_FIRST:
        for name, quoted in re.findall(rf"^{section}\.([\w-]+)=(['\"].*['\"])", listing, re.M):
            if value := ast.literal_eval(quoted).strip():
                settings[ALIASES.get(name, name)] = value
    return settings


def uv_options(settings: Mapping[str, str]) -> list[str]:
    offline = settings.get("no-index", "").lower() in {"1", "on", "t", "true", "y", "yes"}
    return ["--no-index"] if offline else []


def uv_variables(settings: Mapping[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    """Variables rather than options, because other users can read a command line."""

    def listed(name: str, separator: str = " ") -> str:
        return separator.join(settings.get(name, "").split())

    proxy = settings.get("proxy", "")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    restated = {
        "UV_INDEX_URL": listed("index-url"),
        "UV_EXTRA_INDEX_URL": listed("extra-index-url"),
        "UV_FIND_LINKS": listed("find-links", ","),
        "UV_INSECURE_HOST": listed("trusted-host"),
        "UV_HTTP_TIMEOUT": listed("timeout").partition(".")[0],
        # Like pip, look in every index for the pinned version.
        "UV_INDEX_STRATEGY": "unsafe-best-match" if "extra-index-url" in settings else "",
        "SSL_CERT_FILE": settings.get("cert", ""),
        "SSL_CLIENT_CERT": settings.get("client-cert", ""),
        **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], proxy),
    }
    chosen_for_uv = {name: value for name, value in variables.items() if name.startswith("UV_")}
    return {**variables, **{k: v for k, v in restated.items() if v}, **chosen_for_uv}
