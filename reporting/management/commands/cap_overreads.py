from typing import Any

from reporting.live_overread.requests import OverreadCapRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = OverreadCapRequest

    def run(self, **options: Any) -> Any:
        per_day = super().run(**options).per_day
        return {"per_day": per_day, "summary": f"At most {per_day:,} overreads a day, and every urgent one."}
