"""Serves gestures.html, and counts the visits in a SQLite file beside itself."""

import os
import sqlite3
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

HERE = Path(__file__).parent
state = sqlite3.connect(HERE / "state.db", isolation_level=None)
state.executescript("pragma journal_mode = wal; create table if not exists visits (path)")


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        state.execute("insert into visits values (?)", [self.path])
        (visits,) = state.execute("select count(*) from visits where path = '/'").fetchone()
        self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>visit {visits}</p>".encode())
        self.wfile.write((HERE / "gestures.html").read_bytes())


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Page).serve_forever()
