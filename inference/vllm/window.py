import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def as_finished(work: Callable[[T], R], items: Iterable[T], at_once: int) -> Iterator[list[R]]:
    """Results in lots, with a new item started for each that ends, so that a slow one holds up no other.

    After a failure nothing more is started, and what is under way is delivered before the failure is raised.
    """
    outcomes: SimpleQueue[R | Exception] = SimpleQueue()
    remaining, running = iter(items), 0
    failures: list[Exception] = []

    def run(item: T) -> None:
        try:
            outcomes.put(work(item))
        except Exception as error:
            outcomes.put(error)

    while True:
        for item in islice(remaining, 0 if failures else at_once - running):
            # An executor's threads would keep an interrupted command alive until every answer had come.
            threading.Thread(target=run, args=[item], daemon=True).start()
            running += 1
        if not running:
            break
        ended = [outcomes.get()]
        ended += [outcomes.get() for _ in range(outcomes.qsize())]
        running -= len(ended)
        failures += [outcome for outcome in ended if isinstance(outcome, Exception)]
        if results := [outcome for outcome in ended if not isinstance(outcome, Exception)]:
            yield results
    if failures:
        raise failures[0]
