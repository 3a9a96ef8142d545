#!/usr/bin/python3
"""A model-written HTTP service with state. shelf.md is its documentation."""

import json
import os
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

books: dict[str, dict[str, object]] = {}


class Shelf(BaseHTTPRequestHandler):
    def reply(self, status: int, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def route(self) -> tuple[int, object]:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        match self.command, self.path.split("?")[0].split("/")[1:]:
            case "GET", ["books"]:
                return 200, list(books.values())
            case "GET", ["stats"]:
                return 200, {"lent": sum(book["lent"] is True for book in books.values())}
            case "POST", ["books"]:
                try:
                    title = str(json.loads(sent)["title"])
                except (ValueError, KeyError, TypeError):
                    return 400, {"error": "title is required"}
                key = uuid.uuid4().hex
                books[key] = {"id": key, "title": title, "lent": False}
                return 201, books[key]
            case "POST", ["books", key, "lend"] if key in books:
                books[key]["lent"] = True
                return 200, {"ok": True}
            case "DELETE", ["books", key] if key in books:
                del books[key]
                return 200, {"ok": True}
        return 404, {"error": "not found"}

    def do_GET(self) -> None:
        self.reply(*self.route())

    do_POST = do_DELETE = do_GET


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shelf).serve_forever()
