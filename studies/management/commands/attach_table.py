from studies.importing.commands import ImportCommand
from studies.importing.requests import AttachmentRequest


class Command(ImportCommand):
    request_type = AttachmentRequest
