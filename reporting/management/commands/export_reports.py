from reporting.exchange.requests import ReportExportRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = ReportExportRequest
