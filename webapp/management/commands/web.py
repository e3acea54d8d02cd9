from argparse import ArgumentParser
from typing import Any

from django.db import connections
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from errors import UserError
from usecases.commands import OverreadCommand

THREADS = 8


class Command(OverreadCommand):
    help = "Run the web server alone, as a department does behind its proxy."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", metavar="HOST:PORT", help="default: 127.0.0.1:8000")
        parser.add_argument("--processes", type=int, default=1, help=f"each has {THREADS} threads (default: 1)")

    def run(self, **options: Any) -> None:
        if options["processes"] < 1:
            raise UserError("The web server needs at least one process.")
        Gunicorn(bind=options["bind"], workers=options["processes"], threads=THREADS).run()


class Gunicorn(BaseApplication):
    def __init__(self, **options: Any) -> None:
        # No access log: addresses hold what people searched for.
        self.options = options | {"preload_app": True, "loglevel": "error", "control_socket_disable": True}
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        """Once, before the processes fork, so that one that replaces a dead one answers at once."""
        from webapp.wsgi import application

        get_resolver().reverse_dict  # noqa: B018 (Imports every view.)
        connections.close_all()
        return application
