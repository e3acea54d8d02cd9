"""Runs a command until standard input closes, then ends it with all the processes that it has started.

The job holds the other end of that pipe. So however the job ends, even by SIGKILL, no server stays on its cards.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

SECONDS_TO_END = 10


def main(command: list[str]) -> None:
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    over = threading.Event()

    def after(happening: Callable[[], object]) -> None:
        happening()
        over.set()

    for happening in (server.wait, lambda: os.read(sys.stdin.fileno(), 1)):
        threading.Thread(target=after, args=[happening], daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    over.wait()
    with suppress(ProcessLookupError):  # Raised once the last of them has gone.
        for ending in (signal.SIGTERM, signal.SIGKILL):
            os.killpg(server.pid, ending)
            for _ in range(SECONDS_TO_END * 10):
                time.sleep(0.1)
                os.killpg(server.pid, 0)


if __name__ == "__main__":
    main(sys.argv[1:])
