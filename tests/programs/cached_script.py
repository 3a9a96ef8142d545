#!/usr/bin/python3
"""A page whose script may be cached, and has the same address in every run."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCRIPT_PORT = 6100
PAGE = "text/html", f'<script src="http://127.0.0.1:{SCRIPT_PORT}/a.js"></script>'
SCRIPT = "text/javascript", 'document.write("from the old one")'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        kind, body = SCRIPT if self.path == "/a.js" else PAGE
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Cache-Control", "max-age=3600")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", SCRIPT_PORT), Handler).serve_forever).start()
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
