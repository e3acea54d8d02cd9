"""The access log. The database refuses to change or delete an entry, so no entry may identify a patient."""

from accounts.models import Action, Entry, User

__all__ = ["Action", "record"]

LONGEST_TEXT = 300


def record(
    user: User | None, action: Action, what: str, *, dataset: object = "", study: object = "", address: str = ""
) -> None:
    """`user` is None for a command or the scheduler. Of the dataset and the study, the names are kept."""
    texts = {"username": user, "what": what, "dataset": dataset, "study": study, "address": address}
    Entry.objects.create(action=action, **{name: one_line(text) for name, text in texts.items()})


def one_line(text: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(text or "")[:LONGEST_TEXT])
