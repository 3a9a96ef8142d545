"""HTTP on the loopback: requests to a server under test, and a scripted server for a client."""

from __future__ import annotations

import contextlib
import http.client
import http.server
import os
import re
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

FRAMING = {"connection", "content-length", "transfer-encoding"}
INCIDENTAL = FRAMING | {"date", "etag", "keep-alive", "last-modified", "server", "x-powered-by"}
GENERATED_ID = (
    rb'(?m)^location: \S*/([\w.-]+)$|"(?:(?:\w+_)?(?:id|uuid|token|key|slug|code)|\w+(?:Id|Token))"\s*:\s*"?([\w.-]+)'
)


def end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def header_lines(headers: list[tuple[str, str]], left_out: set[str]) -> bytes:
    pairs = sorted((name.lower(), value) for name, value in headers if name.lower() not in left_out)
    return "".join(f"{name}: {value}\n" for name, value in pairs).encode("latin-1") + b"\n"


def ask_server(
    start: Callable[[str], subprocess.Popen[bytes]], requests: list[dict[str, Any]]
) -> list[tuple[int, bytes]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = start(str(port))
    ids: list[bytes] = []
    cookies: dict[str, str] = {}
    replies = []

    def with_ids(text: bytes) -> bytes:
        return re.sub(rb"\{\{([1-9])\}\}", lambda found: (ids + [b"0"] * 9)[int(found[1]) - 1], text)

    try:
        deadline = time.monotonic() + 20
        while server.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.01)
        for request in requests:
            headers = {"user-agent": b"equivfuzz", "accept": b"*/*"}
            headers.update({name: with_ids(value.encode()) for name, value in request.get("headers", {}).items()})
            if cookies:
                headers["cookie"] = "; ".join(f"{name}={value}" for name, value in sorted(cookies.items())).encode()
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
                connection.request(
                    request["method"],
                    with_ids(request["path"].encode()).decode(),
                    with_ids(request["body"]) or None,
                    headers,
                )
                reply = connection.getresponse()
                text = header_lines(reply.getheaders(), INCIDENTAL) + reply.read()
            for cookie in reply.headers.get_all("set-cookie", []):
                name, _, value = cookie.split(";")[0].partition("=")
                cookies[name] = value
            for found in re.findall(GENERATED_ID, text)[:20]:
                if b"".join(found) not in ids:
                    ids.append(b"".join(found))
            replies.append((reply.status, text.replace(b":%d" % port, b":8080")))
    finally:
        end(server)
    return replies


@contextlib.contextmanager
def scripted(replies: list[dict[str, Any]]) -> Iterator[list[bytes]]:
    """Answers with the replies in order, the last one repeating, and collects what was sent."""
    sent: list[bytes] = []
    if not replies:
        yield sent
        return

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def __getattr__(self, name: str) -> Callable[[], None]:
            if not name.startswith("do_"):
                raise AttributeError(name)
            return self.answer

        def answer(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            while "transfer-encoding" in self.headers:
                size = int(self.rfile.readline().split(b";")[0], 16)
                body += self.rfile.read(size + 2)[:size]
                if not size:
                    break
            reply = replies[min(len(sent), len(replies) - 1)]
            start = " ".join(self.requestline.split(" ")[:2]).encode("latin-1")
            sent.append(start + b"\n" + header_lines(self.headers.items(), FRAMING) + body + b"\n")
            self.send_response_only(reply["status"])
            for name, value in [
                ("Connection", "close"),
                ("Content-Length", len(reply["body"])),
                *sorted(reply.get("headers", {}).items()),
            ]:
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else reply["body"])

    with http.server.HTTPServer(("127.0.0.1", 8080), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield sent
        finally:
            server.shutdown()
