from typing import Any

from training.hidden_rates.requests import ScarCheckRequest
from usecases.commands import RequestCommand, text_table


class Command(RequestCommand):
    request_type = ScarCheckRequest

    def describe(self, result: Any) -> str:
        rows = []
        for finding, check in result["checks"].items():
            figures = ("–" if check[name] is None else f"{check[name]:.4f}" for name in ("mmd2", "p_value"))
            rows.append(
                (finding, check.get("scorer", ""), check["labeled"], check["hidden"], *figures, check["verdict"])
            )
        return text_table(("finding", "by", "stated", "hidden", "MMD²", "p", "verdict"), rows)
