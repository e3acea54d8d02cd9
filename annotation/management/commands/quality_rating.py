from typing import Any

from annotation.campaigns.requests import CampaignCommand
from annotation.quality_rating.requests import RatingRequest


class Command(CampaignCommand):
    request_type = RatingRequest

    def describe(self, result: Any) -> str:
        sample = f"{result['cases']} cases on {result['images']} images: {', '.join(result['methods'])}."
        return sample + (f"\nOpened {result['name']} at {result['url']}" if "name" in result else "")
