#!/usr/bin/python3
"""The reference web app, model-written: lists of tasks, rendered on the server."""

import html
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

# Each list's name, and its tasks' texts and states: open, done or archived.
lists: list[tuple[str, list[list[str]]]] = []


def form(action: str, label: str, field: str = "") -> str:
    entry = f'<label>{field} <input name="text"></label>' if field else ""
    return f'<form method="post" action="{action}">{entry}<button>{label}</button></form>'


def home() -> str:
    rows = "".join(f'<li><a href="/list/{at}">{html.escape(name)}</a></li>' for at, (name, _) in enumerate(lists))
    return f"<h1>Board</h1><p>Lists: {len(lists)}</p><ul>{rows}</ul>{form('/new', 'Create', 'List name')}"


def page(at: int) -> str:
    name, tasks = lists[at]
    rows = ""
    for number, (text, state) in enumerate(tasks):
        if state != "archived":
            button = form(f"/list/{at}/{number}", "Finish" if state == "open" else "Archive")
            rows += f"<tr><td>{html.escape(text)}</td><td>{state}</td><td>{button}</td></tr>"
    counts = ", ".join(f"{sum(task[1] == state for task in tasks)} {state}" for state in ("open", "done", "archived"))
    adding = form(f"/list/{at}", "Add", "Task")
    return f'<h1>{html.escape(name)}</h1><p>{counts}</p><table>{rows}</table>{adding}<a href="/">All lists</a>'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = page(int(self.path[6:])) if self.path.startswith("/list/") else home()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(body.encode())

    def do_POST(self) -> None:
        fields = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        text = fields.get("text", [""])[0].strip()
        place = [int(part) for part in self.path.split("/")[2:]]
        if len(place) == 2:
            task = lists[place[0]][1][place[1]]
            task[1] = "done" if task[1] == "open" else "archived"
        elif text and place:
            lists[place[0]][1].append([text, "open"])
        elif text:
            lists.append((text, []))
        self.send_response(303)
        self.send_header("Location", f"/list/{place[0]}" if place else "/")
        self.end_headers()


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
