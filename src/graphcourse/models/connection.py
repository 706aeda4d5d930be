"""The HTTP clients that talk to a real server."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

import httpx2

from graphcourse.models.addresses import proxy_for
from graphcourse.models.log import async_hooks, sync_hooks

NOT_THE_API = "graphcourse.not_the_api"


def http_clients(base_url: str) -> tuple[httpx2.Client, httpx2.AsyncClient]:
    """With a transport of its own, a client reads no proxy variable. Neither follows redirects."""
    proxy, tls = proxy_for(base_url), httpx2.create_ssl_context()
    plain = httpx2.Client(
        transport=httpx2.HTTPTransport(verify=tls, proxy=proxy), event_hooks=sync_hooks()
    )
    asynchronous = httpx2.AsyncClient(
        # A kept connection dies with its event loop, and lessons start one loop after another.
        transport=httpx2.AsyncHTTPTransport(
            verify=tls, proxy=proxy, limits=httpx2.Limits(max_keepalive_connections=0)
        ),
        event_hooks=async_hooks(),
    )
    plain.event_hooks["response"].insert(0, _check)
    asynchronous.event_hooks["response"].insert(0, _check_async)
    return plain, asynchronous


def _check(response: httpx2.Response) -> None:
    response.stream = _WithDeadline(response)
    if _should_be_a_completion(response):
        response.read()
        _fail_unless_a_completion(response)


async def _check_async(response: httpx2.Response) -> None:
    response.stream = _WithDeadline(response)
    if _should_be_a_completion(response):
        await response.aread()
        _fail_unless_a_completion(response)


def _should_be_a_completion(response: httpx2.Response) -> bool:
    streamed = "event-stream" in response.headers.get("content-type", "")
    return response.is_success and not streamed and response.url.path.endswith("/completions")


def _fail_unless_a_completion(response: httpx2.Response) -> None:
    """A wrong URL often gets a web page with status 200, which the SDK would try to parse."""
    with suppress(ValueError, KeyError, TypeError):
        if response.json()["choices"]:
            return
    response.status_code = 404
    response.extensions[NOT_THE_API] = True


class _WithDeadline(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """httpx's timeout restarts at every byte, so a server that trickles would never meet it."""

    def __init__(self, response: httpx2.Response) -> None:
        self._body: Any = response.stream
        self._request = response.request
        seconds = response.request.extensions.get("timeout", {}).get("read")
        self._deadline = time.monotonic() + (seconds or float("inf"))

    def _in_time(self, chunk: bytes) -> bytes:
        if time.monotonic() > self._deadline:
            raise httpx2.ReadTimeout("The reply did not end in time.", request=self._request)
        return chunk

    def __iter__(self) -> Iterator[bytes]:
        return map(self._in_time, self._body)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._body:
            yield self._in_time(chunk)

    def close(self) -> None:
        self._body.close()

    async def aclose(self) -> None:
        await self._body.aclose()
