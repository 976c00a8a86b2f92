"""A model hub on loopback that starts every download, and hangs up."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.asked, self.url = [], f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        for header in (("X-Repo-Commit", "a" * 40), ("ETag", "b" * 40), ("Content-Length", "9999")):
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        if self.headers["Range"]:
            return self.send_error(403)
        self.do_HEAD()
        self.wfile.write(b"GGUF")
        self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, *_):
        pass
