#!/usr/bin/python3 -B
# GET /row/N inserts a row into SQLite, and GET /file/N writes a file. A new database gets $ROWS rows, under the journal mode $JOURNAL.
import http.server, os, sqlite3

is_new = not os.path.exists("diary.db")
db = sqlite3.connect("diary.db", isolation_level=None)
db.execute("PRAGMA journal_mode = " + os.environ["JOURNAL"])
db.execute("PRAGMA synchronous = OFF")
if is_new:
    db.execute("CREATE TABLE entries (id INTEGER PRIMARY KEY, text)")
    db.execute("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ?) INSERT INTO entries SELECT i, printf('%.190c', '.') FROM n", [int(os.environ["ROWS"])])


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *args):
        pass

    def do_GET(self):
        _, kind, number = self.path.split("/")
        if kind == "row":
            db.execute("INSERT INTO entries (text) VALUES (?)", ["entry " + number])
        else:
            with open(f"entry-{number}.txt", "w") as file:
                file.write("entry " + number)
        self.send_response(200)
        self.send_header("Content-Length", 0)
        self.end_headers()


http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
