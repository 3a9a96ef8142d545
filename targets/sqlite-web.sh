#!/bin/sh
# Starts sqlite-web (`pip install sqlite-web`), a real web app, on a new database with one table.
sqlite3 app.db "CREATE TABLE fruit(id INTEGER PRIMARY KEY, name TEXT); INSERT INTO fruit(name) VALUES ('pear'), ('fig')"
exec sqlite_web --no-browser --port "$PORT" app.db
