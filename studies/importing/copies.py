"""The same pixels come into a dataset once, whatever file, name or UID they arrive under."""

from collections.abc import Sequence

from studies.importing.ingestion import Admitted, AdmittedFile
from studies.importing.models import FileOutcome
from studies.models import Dataset, Image

IN_ANOTHER_STUDY = "Another study of the dataset has the same pixels."


class KnownPixels:
    """Which study has the pixels of a batch's files. Ask about each record in turn, and then `claim` it."""

    def __init__(self, dataset: Dataset, batch: Sequence[Admitted]) -> None:
        digests = {digest for one in batch for _, digest in _pixels_of(one)}
        # Filtered here, since SQLite would walk the dataset's studies and not the index of digests.
        twins = Image.objects.filter(pixel_digest__in=digests).order_by("pk")
        self._studies: dict[str, list[str]] = {}
        for digest, key, dataset_id in twins.values_list("pixel_digest", "study__key", "study__dataset"):
            if dataset_id == dataset.pk:
                self._studies.setdefault(digest, []).append(key)
        named = dataset.studies.filter(key__in={one.record.key for one in batch}, images__isnull=False)
        self._with_images = set(named.values_list("key", flat=True))

    def original_of(self, one: Admitted) -> str:
        """The key of the study that this record is a copy of, and whose report and details it should reach; or "".

        A study that has images of its own stays itself, and so does one that a published collection names.
        """
        if one.record.key in self._with_images or any(image.key for image in one.record.images):
            return ""
        return next((self._studies[digest][0] for _, digest in _pixels_of(one) if digest in self._studies), "")

    def has(self, image: Image) -> bool:
        return image.pixel_digest in self._studies

    def shows(self, one: Admitted, key: str) -> bool:
        """Whether that study has any of the record's pixels."""
        return any(key in self._studies.get(digest, ()) for _, digest in _pixels_of(one))

    def has_images(self, key: str) -> bool:
        return key in self._with_images

    def claim(self, one: Admitted) -> None:
        """Once the record has its final key. A file whose pixels another study has is marked as skipped."""
        for file, digest in _pixels_of(one):
            if one.record.key in self._studies.setdefault(digest, [one.record.key]):
                self._with_images.add(one.record.key)
            else:
                file.outcome, file.reason = FileOutcome.SKIPPED, IN_ANOTHER_STUDY


def _pixels_of(one: Admitted) -> list[tuple[AdmittedFile, str]]:
    return [(file, file.image.pixel_digest) for file in one.imported if file.image]
