"""Listens as a user's own servers would while a command runs, and then says how often they were reached."""

import select
import socket
import subprocess
import sys

# The scripted server's usual port, and most of those that runs are given.
ports = [8080, *range(7000, 7900)]
listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
listeners.append(socket.socket(type=socket.SOCK_DGRAM))
listeners[-1].bind(("127.0.0.1", 8080))
status = subprocess.run(sys.argv[1:]).returncode
print("reached", len(select.select(listeners, [], [], 0)[0]), "times")
sys.exit(status)
