from annotation.campaigns.requests import CampaignCommand
from annotation.draft_rating.requests import DraftRatingRequest


class Command(CampaignCommand):
    request_type = DraftRatingRequest
