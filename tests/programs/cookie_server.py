#!/usr/bin/python3
"""Sets a cookie at /in, ends it at /out, and answers with the path and the cookies that it was sent."""

import http.server
import os
import time


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = f"{self.path} {self.headers['cookie']}\n".encode()
        self.send_response(200)
        if self.path == "/in":
            end = self.date_time_string(time.time() + 3600)
            self.send_header("Set-Cookie", f"id=1; Path=/shop; HttpOnly; Expires={end}")
        if self.path == "/out":
            self.send_header("Set-Cookie", "id=; Max-Age=0; Path=/shop")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_GET


http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
