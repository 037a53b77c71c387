"""Notes on psycopg2. It reads PORT, DATABASE_URL and PAYMENTS_URL."""
import hmac
import json
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

from psycopg2.errors import UniqueViolation
from psycopg2.pool import ThreadedConnectionPool

pool = ThreadedConnectionPool(1, 5, os.environ["DATABASE_URL"])


def query(sql, *params):
    connection = pool.getconn()
    try:
        with connection, connection.cursor() as cursor:
            cursor.execute(sql, params)
            return cursor.fetchone() if cursor.description else None
    finally:
        pool.putconn(connection)


def create(text):
    id, created = str(uuid.uuid4()), datetime.now(timezone.utc)
    try:
        query("INSERT INTO notes VALUES (%s, %s, %s)", id, text, created)
    except UniqueViolation:
        return 409, {"error": "duplicate"}
    try:
        urlopen(os.environ["PAYMENTS_URL"] + "/audit", json.dumps({"event": "noted", "subject": id}).encode()).read()
    except OSError as error:
        print(error)
    return 201, {"id": id, "text": text, "created": created.isoformat()}


def find(id):
    row = query("SELECT id, text, created FROM notes WHERE id = %s", id)
    if not row:
        return 404, {"error": "not found"}
    return 200, {"id": row[0], "text": row[1], "created": row[2].isoformat()}


def stats():
    def count(pattern):
        return query("SELECT count(*) FROM notes WHERE text LIKE %s", pattern)[0]

    with ThreadPoolExecutor() as threads:
        return 200, {"counts": list(threads.map(count, ["%", "a%", "z%"])), "today": f"{date.today():%A %F}"}


def sign(expires):
    return f"{expires}.{hmac.digest(b'signing key', str(expires).encode(), 'sha256').hex()}"


def check(token):
    expires = token.partition(".")[0]
    if token == sign(expires) and time.time() * 1000 < int(expires):
        return 200, {"ok": True}
    return 401, {"error": "expired"}


class Handler(BaseHTTPRequestHandler):
    def route(self):
        match self.command, *self.path.split("/")[1:]:
            case "POST", "notes":
                return create(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            case "GET", "notes", id:
                return find(id)
            case "GET", "stats":
                return stats()
            case "POST", "token":
                return 200, {"token": sign(int(time.time() * 1000) + 2000)}
            case "GET", "private":
                return check(self.headers.get("Authorization", "").removeprefix("Bearer "))
        return 404, {"error": "not found"}

    def do_GET(self):
        status, body = self.route()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET


query("CREATE TABLE IF NOT EXISTS notes (id uuid PRIMARY KEY, text text UNIQUE, created timestamptz)")
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
