from annotation.campaigns.requests import CampaignCommand
from annotation.crossed_study.requests import CrossedStudyRequest


class Command(CampaignCommand):
    request_type = CrossedStudyRequest
