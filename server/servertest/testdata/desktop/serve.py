"""Serves this directory on port 8000, and appends what pages post to /tmp/posted. Returns once it listens."""
import http.server
import os


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        with open("/tmp/posted", "ab") as log:
            log.write(self.rfile.read(int(self.headers["Content-Length"])) + b"\n")
        self.send_response(204)
        self.end_headers()


os.chdir(os.path.dirname(os.path.abspath(__file__)))
server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler)
open("/tmp/posted", "a").close()
if os.fork() == 0:
    os.setsid()
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    server.serve_forever()
