"""Signed reports as files: one a report, with its addenda."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module

from django.db.models import QuerySet
from django.utils.text import slugify

from reporting.exchange.gathering import document_of
from reporting.review.models import SignedReport
from storage.zip_streams import zip_pieces


@dataclass(frozen=True)
class Format:
    ending: str
    content_type: str
    module: str
    """Imported on first use: highdicom takes most of a second."""

    def file_of(self, report: SignedReport) -> tuple[str, bytes]:
        """Its name and its content. The name holds no identifier, and stays the same when an addendum is added."""
        study = slugify(report.study.key.replace("/", " "))[:60]
        name = f"{'simulated-' * report.simulated}{study}-{report.uuid.hex[:8]}{self.ending}"
        return name, import_module(self.module).encoded(document_of(report))

    def files_of(self, reports: QuerySet[SignedReport]) -> Iterator[tuple[str, bytes]]:
        rows = reports.select_related("signer", "study__dataset", "study__patient").prefetch_related("addenda__signer")
        return map(self.file_of, rows.order_by("pk").iterator(500))

    def zipped(self, reports: QuerySet[SignedReport]) -> Iterator[bytes]:
        return zip_pieces(self.files_of(reports))


FORMATS = {
    "dicom-sr": Format(".dcm", "application/dicom", "reporting.exchange.structured_report"),
    "fhir": Format(".json", "application/fhir+json", "reporting.exchange.fhir"),
}
