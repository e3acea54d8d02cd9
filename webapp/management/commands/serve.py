import signal
import socket
import subprocess
from argparse import ArgumentParser
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from django.conf import settings

from accounts.users import create_first_administrator
from errors import UserError
from jobs.broker import prepare_broker
from jobs.lifecycle import process_name
from jobs.models import Queue
from jobs.processes import start_module, wait_for_stop
from jobs.recovery import release_worker
from jobs.schedule import scheduler
from usecases.commands import OverreadCommand
from webapp.routines import INTERVALS

HOST = "127.0.0.1"
USUAL_PORTS = range(8000, 8020)


class Command(OverreadCommand):
    help = "Run the web server, the workers and the scheduler on this machine, until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, help="default: 8000, or the next free one")

    def run(self, **options: Any) -> None:
        prepare_broker()
        with listen([options["port"]] if options["port"] else USUAL_PORTS) as listener, ExitStack() as running:
            web = Service("web", f"--bind=fd://{listener.fileno()}", pass_fds=[listener.fileno()])
            running.callback(web.stop, signal.SIGQUIT)
            services = [web]
            # One each, so that no draft waits behind an import, nor an import behind a training.
            for queue in Queue.values:
                services.append(worker := Service("worker", "--queues", queue))
                running.callback(stop_worker, worker)
            if settings.LISTEN_DATASET:
                services.append(receiving := Service("listen", "--clinical"))
                running.callback(receiving.stop, signal.SIGTERM)
            running.enter_context(scheduler(INTERVALS))
            self.greet(listener.getsockname()[1])
            wait_for_stop(*(service.keep_running for service in services))

    def greet(self, port: int) -> None:
        self.stdout.write(f"\nOverread is at http://{HOST}:{port}/")
        if created := create_first_administrator():
            self.stdout.write(f"  Username: {created[0].username}\n  Password: {created[1]}")
            self.stdout.write(f"The password is shown only now. `./run changepassword {created[0]}` sets another.")
        self.stdout.write("Ctrl-C stops it.")
        self.stdout.flush()


class Service:
    """A command of Overread's in a process of its own."""

    def __init__(self, command: str, *arguments: str, **options: Any) -> None:
        self.command = command
        self.start = partial(start_module, "webapp", command, *arguments, stdout=subprocess.DEVNULL, **options)
        self.process = self.start()

    def keep_running(self) -> None:
        """One that was killed, as happens when memory runs out, starts again. One that gave up does not."""
        if self.process.poll() == -signal.SIGKILL:
            self.process = self.start()
        elif self.process.returncode is not None:
            raise UserError(f"`overread {self.command}` stopped. The lines above say why.")

    def stop(self, how: signal.Signals) -> None:
        self.process.send_signal(how)
        self.process.wait()


def stop_worker(worker: Service) -> None:
    """At once. Its job goes on at the next start."""
    worker.stop(signal.SIGKILL)
    release_worker(process_name(worker.process.pid))


def listen(ports: Iterable[int]) -> socket.socket:
    for port in ports:
        with suppress(OSError, OverflowError):
            return socket.create_server((HOST, port))
    raise UserError(f"Cannot listen on port {port}. Stop what uses it, or choose another with `serve --port`.")
