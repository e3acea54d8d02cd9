from argparse import ArgumentParser
from typing import Any

from accounts.log import Action, record
from errors import UserError
from studies.images.decoding import stored_shape
from studies.models import Dataset, Image, Study
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Lists a dataset's studies as a researcher sees them. With --json, whole reports and each image too."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)

    def run(self, **options: Any) -> Any:
        dataset = Dataset.objects.named(options["dataset"])
        record(None, Action.EXPORTED, "The studies", dataset=dataset)
        studies = dataset.studies.select_related("patient", "report").prefetch_related("images").order_by("pk")
        return [_exported(study) for study in studies.iterator(chunk_size=500)]

    def describe(self, result: Any) -> str:
        rows = (
            (one["study"], one["patient"], one["split"], len(one["images"]), "yes" if one["report"] else "no")
            for one in result
        )
        return text_table(["study", "patient", "split", "images", "report"], rows)


def _exported(study: Study) -> dict[str, Any]:
    report = getattr(study, "report", None)
    return {
        "study": study.key,
        "patient": study.patient.key,
        "split": study.split,
        **{name: getattr(study, name) for name in ("age", "sex", "race", "insurance", "attributes")},
        "notes": study.clinical_notes,
        "report": report and {part: getattr(report, part) for part in ("text", "findings", "impression")},
        "images": [_described(image, study) for image in sorted(study.images.all(), key=lambda image: image.pk)],
    }


def _described(image: Image, study: Study) -> dict[str, Any]:
    described: dict[str, Any] = {"view": image.view, "rows": None, "columns": None}
    try:
        described["rows"], described["columns"] = stored_shape(image.path)
    except UserError as error:
        described["unreadable"] = str(error)
    return described | {"seen_by_model": image.pk == study.frontal_image_id}
