import signal
import socket
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from accounts.users import create_first_administrator
from jobs.commands import OverreadCommand
from jobs.errors import UserError
from jobs.models import Queue
from jobs.recovery import release_worker
from jobs.schedule import scheduler
from jobs.signals import wait_for_stop

HOST = "127.0.0.1"
USUAL_PORTS = range(8000, 8020)


class Command(OverreadCommand):
    help = "Run the web server, the workers and the scheduler on this machine, until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, help="default: 8000, or the next free one")

    def run(self, **options: Any) -> None:
        with listen([options["port"]] if options["port"] else USUAL_PORTS) as listener:
            port = listener.getsockname()[1]
            gunicorn = [
                "gunicorn",
                "webapp.wsgi",
                f"--bind=fd://{listener.fileno()}",
                "--threads=8",
                "--log-level=error",
            ]
            web = subprocess.Popen(
                [sys.executable, "-m", *gunicorn, "--no-control-socket"], pass_fds=[listener.fileno()]
            )
        workers = [
            subprocess.Popen([sys.executable, "-m", "webapp", "worker", "--queues", queue], stdout=subprocess.DEVNULL)
            for queue in Queue.values  # One each: no draft waits behind an import, nor an import behind a training.
        ]

        def check() -> None:
            if any(process.poll() is not None for process in (web, *workers)):
                raise UserError("The web server or a worker stopped. The lines above say why.")

        try:
            with scheduler():
                self.greet(port)
                wait_for_stop(check)
        finally:
            web.send_signal(signal.SIGQUIT)
            for worker in workers:
                worker.kill()  # Asked politely, it would first finish its job. The job resumes at the next start.
                worker.wait()
                release_worker(f"{socket.gethostname()}:{worker.pid}")
            web.wait()

    def greet(self, port: int) -> None:
        self.stdout.write(f"\nOverread is at http://{HOST}:{port}/")
        if created := create_first_administrator():
            self.stdout.write(f"  Username: {created[0].username}\n  Password: {created[1]}")
            self.stdout.write(f"The password is shown only now. `./run changepassword {created[0]}` sets another.")
        self.stdout.write("Ctrl-C stops it.")
        self.stdout.flush()


def listen(ports: Iterable[int]) -> socket.socket:
    for port in ports:
        with suppress(OSError, OverflowError):
            return socket.create_server((HOST, port))
    raise UserError(f"Cannot listen on port {port}. Stop what uses it, or choose another with `serve --port`.")
