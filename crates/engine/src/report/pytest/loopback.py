"""HTTP on the loopback: requests to a server under test, and a scripted server for a client."""

from __future__ import annotations

import contextlib
import fcntl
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

from replies import Jar, sendable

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


def exchange(
    port: int, method: str, target: str, headers: dict[str, bytes], body: bytes
) -> tuple[int, list[tuple[str, str]], bytes]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        is_head = method == "HEAD"
        connection.request(method, target, body or None, {"connection": b"close", **headers} if is_head else headers)
        line = connection.sock
        reply = connection.getresponse()
        rest = b"" if is_head else reply.read()
        if is_head:
            # A body that should not be there.
            with contextlib.suppress(OSError):
                line.settimeout(0.05)
                while part := reply.fp.read1():
                    rest += part
        return reply.status, reply.getheaders(), rest


def ask_server(
    start: Callable[[str], subprocess.Popen[bytes]], requests: list[dict[str, Any]]
) -> list[tuple[int, bytes]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = start(str(port))
    ids: list[bytes] = []
    jar = Jar()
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
            target = sendable(with_ids(request["path"].encode()).decode())
            if cookies := jar.offer(target):
                headers["cookie"] = cookies.encode("latin-1")
            status, received, body = exchange(port, request["method"], target, headers, with_ids(request["body"]))
            received = [
                (name, jar.take(value, target) if name.lower() == "set-cookie" else value) for name, value in received
            ]
            text = (
                header_lines(received, INCIDENTAL - ({"content-length"} if request["method"] == "HEAD" else set()))
                + body
            )
            for found in re.findall(GENERATED_ID, text)[:20]:
                if b"".join(found) not in ids:
                    ids.append(b"".join(found))
            replies.append((status, text.replace(b":%d" % port, b":8080")))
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

    # The cases name the port, so parallel tests take turns.
    with open(__file__, "rb") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        with http.server.HTTPServer(("127.0.0.1", 8080), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield sent
            finally:
                server.shutdown()
