"""Started in place of `vllm serve`: it notes how, starts an engine of its own, and relays to the mock server."""

import argparse
import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

parser = argparse.ArgumentParser()
for name in ("starts", "mock_port", "model", "--host", "--port"):
    parser.add_argument(name)
options, others = parser.parse_known_args()


def pour(source, sink):
    while chunk := source.recv(65536):
        sink.sendall(chunk)


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", int(options.mock_port))) as mock:
            threading.Thread(target=pour, args=[self.request, mock], daemon=True).start()
            pour(mock, self.request)


engine = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
environment = {name: value for name, value in os.environ.items() if name.startswith(("VLLM_", "CUDA_"))}
start = {"processes": [os.getpid(), engine.pid], "options": others, **vars(options), **environment}
with Path(options.starts).open("a") as starts:
    print(json.dumps(start), file=starts)
socketserver.ThreadingTCPServer.allow_reuse_address = True
socketserver.ThreadingTCPServer((options.host, int(options.port)), Relay).serve_forever()
