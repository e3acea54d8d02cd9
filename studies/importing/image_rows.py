"""Writing a batch's images to the database, in a fixed number of queries."""

from collections import Counter
from collections.abc import Sequence

from studies.importing.admission import AdmittedFile
from studies.importing.frontal import choose_frontal_images
from studies.importing.models import Outcome
from studies.models import Image, Study

UNKNOWN_VIEWS = "Images that state no view (in a study without a stated frontal one, the likeliest stands in)"
NOT_CHESTS = "Radiographs that are not of the chest, which no model is shown"
NAME_TAKEN = "Its study already has an image of this name or UID, from another file."


def save_images(files: Sequence[tuple[Study, AdmittedFile]], remarks: Counter[str]) -> None:
    """Also chooses the studies' frontal images. A file that turns out not to fit its study is marked as skipped."""
    study_ids = {study.pk for study, _ in files}
    images = {(image.study_id, image.key): image for image in Image.objects.filter(study__in=study_ids)}
    written = {}
    for study, file in files:
        if (image := file.image) is None:
            continue
        image.study = study
        twin = images.setdefault((study.pk, image.key), image)
        replaces = twin.pk and (twin.pk == file.replaces or (twin.digest == image.digest and not twin.path.exists()))
        if twin is image or replaces:
            written[study.pk, image.key] = image
            remarks[UNKNOWN_VIEWS] += image.is_chest and not image.view
            remarks[NOT_CHESTS] += not image.is_chest
        elif twin.digest == image.digest:
            file.image = twin
        else:
            file.outcome, file.reason = Outcome.SKIPPED, NAME_TAKEN
    Image.objects.bulk_create(
        written.values(),
        update_conflicts=True,
        unique_fields=["study", "key"],
        update_fields=["location", "digest", "pixel_digest", "view", "is_chest", "rank", "frontal_score"],
    )
    choose_frontal_images(study_ids)
