#!/usr/bin/python3
"""A faithful, model-written rebuild of board.py as a single-page app, with other routes and markup."""

import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGE = b"""<!doctype html><meta charset="utf-8"><style>body { font-family: sans-serif; margin: 2em }</style>
<main></main><script>
let lists = [];
const make = (tag, props, ...children) => {
  const element = Object.assign(document.createElement(tag), props);
  element.append(...children);
  return element;
};
const save = () => fetch("/state", { method: "PUT", body: JSON.stringify(lists) }).then(load);
const load = async () => { lists = await (await fetch("/state")).json(); draw(); };
function entry(label, verb, take) {
  const input = make("input", { ariaLabel: label });
  const onsubmit = (event) => { event.preventDefault(); if (input.value.trim()) take(input.value.trim()); save(); };
  return make("form", { onsubmit }, input, make("input", { type: "submit", value: verb }));
}
function row(task) {
  const onclick = () => { task.state = task.state === "open" ? "done" : "archived"; save(); };
  const verb = task.state === "open" ? "Finish" : "Archive";
  return make("div", {}, make("b", {}, task.text), " ", task.state, make("button", { onclick }, verb));
}
function draw() {
  const list = location.hash.length > 1 && lists[location.hash.slice(1)];
  const count = (state) => list.tasks.filter((task) => task.state === state).length + " " + state;
  document.querySelector("main").replaceChildren(...(list ? [
    make("h2", {}, list.name),
    make("small", {}, ["open", "done", "archived"].map(count).join(", ")),
    ...list.tasks.filter((task) => task.state !== "archived").map(row),
    entry("Task", "Add", (text) => list.tasks.push({ text, state: "open" })),
    make("a", { href: "#" }, "All lists"),
  ] : [
    make("h2", {}, "Board"),
    make("small", {}, "Lists: " + lists.length),
    ...lists.map((list, at) => make("p", {}, make("a", { href: "#" + at }, list.name))),
    entry("List name", "Create", (name) => lists.push({ name, tasks: [] })),
  ]));
}
onhashchange = load;
load();
</script>"""
state = [b"[]"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(state[0] if self.path == "/state" else PAGE)

    def do_PUT(self) -> None:
        state[0] = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
