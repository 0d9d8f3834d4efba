"""A webhook on loopback that can refuse, or hang."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/services/s3cret"
        self.status, self.calls, self.taken = 200, 0, []
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *exception):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        webhook, message = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = webhook.status
        webhook.calls += 1
        webhook.answering.wait()
        if status == 200:
            webhook.taken.append(message["text"])
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass
