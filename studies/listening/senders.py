"""Who may send: `TITLE@ADDRESS`, where the title is an AE title or an HL7 sending application."""

from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network

from django.db import DatabaseError, connection

from errors import UserError
from studies.models import Dataset

MOST_LISTED = 1000
UNLISTED = "The sender is not among those that the operator listed."


class Senders:
    """With none listed, any title is taken, from this machine alone."""

    def __init__(self, dataset: Dataset, listed: Sequence[str]) -> None:
        self.dataset, self.networks = dataset, []
        for entry in listed or ("*@127.0.0.0/8", "*@::1"):
            title, _, network = entry.strip().rpartition("@")
            try:
                self.networks.append((title or "*", ip_network(network)))
            except ValueError:
                raise UserError(f"{entry!r} is no sender. Write PACS@10.0.0.5, or RIS@10.0.1.0/24.") from None

    def allow(self, address: str, title: str | None = None) -> bool:
        """Without a title: whether any may come from there."""
        return any(
            ip_address(address) in network and (title is None or own in ("*", title)) for own, network in self.networks
        )

    def refused(self, protocol: str, address: str, reason: str) -> None:
        """Lists it on the dataset's Imports tab. The sender has its answer even while the database is away."""
        with suppress(DatabaseError):
            row = self.dataset.refused_messages.create(protocol=protocol, address=address, reason=reason)
            self.dataset.refused_messages.filter(pk__lte=row.pk - MOST_LISTED).delete()
        connection.close()
