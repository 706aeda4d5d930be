"""A loopback server that holds a client to one provider's documented rules.

The rules are written out here, not read from providers.py, so that a wrong table fails.
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from graphcourse.models.standin.server import StandIn

KEY = "Kq7vT2mZ9xLp4Rw8Ns3Yb6Hd"


class Refused(Exception):
    pass


def forces_a_tool(body):
    return body.get("tool_choice") not in (None, "auto", "none")


def format_of(body):
    return body.get("response_format", {}).get("type")


def ignore(body, *names):
    for name in names:
        body.pop(name, None)


def only_knows(body, *extras):
    for name in {"enable_thinking", "thinking", "chat_template_kwargs"} - set(extras):
        if name in body:
            raise Refused(f"Unrecognized request argument supplied: {name}")


def template_thinks(body):
    return body.get("chat_template_kwargs", {}).get("enable_thinking", True)


# Each one refuses the request or drops what the server ignores, and says whether the model thinks.
def openai(body):
    only_knows(body)
    if "max_tokens" in body:
        raise Refused("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")


def qwen(body):
    ignore(body, "max_completion_tokens")
    thinks = body.get("enable_thinking", True)
    if thinks and not body.get("stream"):
        raise Refused("parameter.enable_thinking must be set to false for non-streaming calls")
    if thinks and (forces_a_tool(body) or format_of(body)):
        raise Refused("Not supported in thinking mode")
    if format_of(body) == "json_schema":
        raise Refused("This model does not support json_schema")
    return thinks


def deepseek(body):
    ignore(body, "max_completion_tokens")
    thinks = body.get("thinking") != {"type": "disabled"}
    if format_of(body) == "json_schema":
        raise Refused("This response_format type is unavailable now")
    if thinks and forces_a_tool(body):
        raise Refused("Thinking mode does not support this tool_choice")
    if thinks and any(message.get("tool_calls") for message in body["messages"]):
        raise Refused("The `reasoning_content` in the thinking mode must be passed back.")
    return thinks


def ollama(body):
    ignore(body, "max_completion_tokens", "tool_choice", "parallel_tool_calls")
    if format_of(body) or body.get("tools") == []:  # a forced format leaves no room for a call
        ignore(body, "tools")
    return body.get("reasoning_effort") != "none"


def llamacpp(body):
    if isinstance(body.get("tool_choice"), dict):
        body["tool_choice"] = "auto"
    return template_thinks(body) and body.get("reasoning_effort") != "none"


def vllm(body):
    return template_thinks(body)  # the stand-in refuses `tools: []`, as vLLM does


def campus(body):
    """An unknown server, which takes only the oldest form of the API."""
    only_knows(body)
    ignore(body, "max_completion_tokens")
    if format_of(body) == "json_schema" or isinstance(body.get("tool_choice"), dict):
        raise Refused("Unsupported request")


RULES = {
    rules.__name__: rules for rules in (openai, qwen, deepseek, ollama, llamacpp, vllm, campus)
}


class ProviderMock(ThreadingHTTPServer):
    def __init__(self, provider):
        super().__init__(("127.0.0.1", 0), Handler)
        self.rules = RULES[provider]
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.requests = []
        self.thought = False
        self.instead = None  # (status, content type, chunks) to send in place of an answer
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, request):
        body = json.loads(request.content)
        try:
            self.thought |= bool(self.rules(body))
        except Refused as refusal:
            return httpx2.Response(400, json={"error": {"message": str(refusal)}})
        if not forces_a_tool(body):  # left to itself, a model does not call the schema's tool
            tools = [t for t in body.get("tools", []) if t["function"]["name"] != "Ticket"]
            if body.get("tools") and not tools:
                del body["tools"]
            elif tools:
                body["tools"] = tools
        return StandIn()(httpx2.Request("POST", request.url, json=body))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # keeps connections open, as real servers do

    def handle(self):
        with suppress(ConnectionError):  # the client gave up
            super().handle()

    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        url = httpx2.URL(self.server.origin).join(self.path)  # a proxy is given a whole URL
        request = httpx2.Request("POST", url, headers=self.headers.items(), content=content)
        self.server.requests.append(request)
        if self.server.instead:
            status, kind, chunks = self.server.instead()
        else:
            reply = self.server.answer(request)
            status, kind, chunks = reply.status_code, reply.headers["content-type"], [reply.text]
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("transfer-encoding", "chunked")
        self.send_header("retry-after-ms", "1")
        self.send_header("x-seen-key", self.headers["authorization"])
        self.end_headers()
        for chunk in map(str.encode, chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
