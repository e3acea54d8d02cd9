from typing import Any

from annotation.campaigns.requests import CampaignCommand
from annotation.reader_study.preview import SUPPOSED_RATES
from annotation.reader_study.requests import ReaderStudyRequest
from evaluation.estimates import Estimate
from usecases.commands import text_table


class Command(CampaignCommand):
    request_type = ReaderStudyRequest

    def describe(self, result: Any) -> str:
        strata = ((name, *counts.values()) for name, counts in result["strata"].items())
        parts = [text_table(("stratum", "studies", "cases"), strata)]
        if result["intervals"]:
            rows = ((finding, *(Estimate(**one) for one in row)) for finding, row in result["intervals"].items())
            parts.append(text_table(("a hidden rate", *(f"near {rate}" for rate in SUPPOSED_RATES)), rows))
        outcome = f"Opened {result['name']} at {result['url']}" if "name" in result else "The sample"
        return "\n\n".join([*parts, f"{outcome}: {result['cases']} cases, {result['written']} with a written report."])
