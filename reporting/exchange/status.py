"""What pages say of a signed report's ways out."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from accounts.models import User
from reporting.exchange.access import may_take_out
from reporting.exchange.outbox import report_obstacle
from reporting.review.models import SignedReport


@dataclass(frozen=True)
class DeliveryStatus:
    """Of the versions of one report that are to go to the PACS."""

    stored: datetime | None = None
    is_on_its_way: bool = False
    error: str = ""
    next_try: datetime | None = None


def status_of(report: SignedReport) -> DeliveryStatus:
    deliveries = list(report.deliveries.all())
    waiting = [delivery for delivery in deliveries if not delivery.stored]
    if failed := next((delivery for delivery in waiting if delivery.error), None):
        return DeliveryStatus(error=failed.error, next_try=failed.next_try)
    return (
        DeliveryStatus(is_on_its_way=True)
        if waiting
        else DeliveryStatus(stored=deliveries[-1].stored if deliveries else None)
    )


def exits_of(report: SignedReport, user: User) -> dict[str, Any]:
    return {
        "report": report,
        "status": status_of(report),
        "obstacle": report_obstacle(report),
        "may_take_out": may_take_out(user, report.study.dataset),
    }
