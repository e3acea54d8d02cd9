import signal
import time
from collections.abc import Callable
from contextlib import suppress

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def wait_for_stop(*checks: Callable[[], object]) -> None:
    """Returns at the first signal to stop, calling the `checks` meanwhile. Later ones cannot disturb the tidying up."""
    try:
        with suppress(KeyboardInterrupt):
            for stop in STOPS:
                signal.signal(stop, signal.default_int_handler)
            while True:
                for check in checks:
                    check()
                time.sleep(0.5)
    finally:
        for stop in STOPS:
            signal.signal(stop, signal.SIG_IGN)
