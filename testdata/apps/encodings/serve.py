"""A small HTTP server and client, for scenarios that bring an app and its dependency in one file."""
import http.server, json, os, sys, urllib.request


def call(method, path, body=None, headers={}):
    """Returns the dependency's headers and body."""
    request = urllib.request.Request(f"http://127.0.0.1:{os.environ['PEER']}{path}", body, headers, method=method)
    with urllib.request.urlopen(request) as reply:
        return reply.headers, reply.read()


def serve(app, peer=None):
    """Each takes a method, a path and a body, and returns a dict, or headers and bytes. The argument "peer" picks that one."""
    handle, port = (peer, "PEER") if sys.argv[1:] == ["peer"] else (app, "PORT")

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            result = handle(self.command, self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)))
            headers, body = ({"Content-Type": "application/json"}, json.dumps(result).encode()) if isinstance(result, dict) else result
            self.send_response(200)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = answer

    http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ[port])), Handler).serve_forever()
