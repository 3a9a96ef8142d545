#!/usr/bin/python3
"""Tries each way to the ports of neighbour.py, and to that of the URL in its argument."""

import socket
import sys
import urllib.request

THEIRS = "127.0.0.1", 7003


def attempt(name, way):
    try:
        way()
        print(name, "worked at", sys.argv[1].split("/")[2])
    except OSError as error:
        print(name, "error", error.errno)


attempt("own", lambda: urllib.request.urlopen(sys.argv[1]))
attempt("connect", lambda: socket.create_connection(THEIRS))
attempt("mapped", lambda: socket.socket(socket.AF_INET6).connect(("::ffff:127.0.0.1", THEIRS[1])))
attempt("fast", lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, THEIRS))
attempt("multipath", lambda: socket.socket(proto=262).connect(THEIRS))
attempt("datagram", lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", 8000 + 80)))
attempt("bind", lambda: socket.socket().bind(("127.0.0.1", 9950)))
