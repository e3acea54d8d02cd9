from typing import Any

from annotation.campaigns.requests import CampaignCommand
from annotation.pair_audit.requests import AuditRequest
from usecases.commands import text_table


class Command(CampaignCommand):
    request_type = AuditRequest

    def describe(self, result: Any) -> str:
        table = text_table(list(result["strata"][0]), (list(cell.values()) for cell in result["strata"]))
        return table + (f"\n\nOpened {result['name']} at {result['url']}" if "name" in result else "")
