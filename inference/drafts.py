from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models.functions import MD5

from inference.models import Draft, Preference, ReportModel
from inference.registry import load
from inference.responses import Response
from inference.sampling import GREEDY, Sampling
from jobs.batching import batches
from jobs.errors import UserError
from jobs.running import RunningJob
from studies.datasets.models import Dataset, Study, StudyQuerySet
from studies.images.decoding import decode
from studies.images.models import Image

if TYPE_CHECKING:
    from inference.writing import Answer, BaseWriter

STUDIES_PER_QUERY = 500


def some_of(studies: StudyQuerySet, limit: int | None) -> StudyQuerySet:
    """At most this many, chosen without regard to their content, and the same ones every time."""
    return studies.filter(pk__in=studies.order_by(MD5("key")).values("pk")[:limit]) if limit else studies


def studies_to_draft(dataset: Dataset, split: str, limit: int | None = None) -> StudyQuerySet:
    return some_of(dataset.studies.in_split(split).with_frontal(), limit)


def draft_studies(
    job: RunningJob,
    model: ReportModel,
    studies: StudyQuerySet,
    findings: Sequence[str],
    drafts: bool,
    skip_unreadable: bool = False,
) -> None:
    """Stores the drafts and preferences that the model does not have yet, each as soon as it is finished.

    With `skip_unreadable`, a missing or damaged image file costs its own study and a note, not the job.
    """
    drafted = set(model.drafts.filter(study__in=studies).values_list("study", flat=True))
    scored = dict(model.preferences.filter(study__in=studies).values_list("study", "scores"))
    pending: dict[tuple[bool, bool], list[int]] = {}
    for pk in studies.values_list("pk", flat=True):
        lacks = (drafts and pk not in drafted, not set(findings) <= scored.get(pk, {}).keys())
        if any(lacks):
            pending.setdefault(lacks, []).append(pk)
    if not pending:
        return
    activity = "Writing drafts" if drafts else "Scoring preferences"
    done, total = 0, sum(map(len, pending.values()))
    faults: list[str] = []
    job.progress("Loading the model")
    with load(model) as writer:
        job.progress(activity, done, total)
        for (lacks_draft, lacks_preference), study_ids in pending.items():
            sampling, to_score = GREEDY if lacks_draft else None, findings if lacks_preference else ()
            images = _frontal_images(study_ids)
            lots = (
                _answer_readable(writer, images, sampling, to_score, faults)
                if skip_unreadable
                else writer.answer(images, sampling, to_score)
            )
            for answers in lots:
                _store(model, answers, scored)
                done += len(answers)
                job.progress(activity, done + len(faults), total)
    if faults:
        if len(faults) == studies.count():
            raise UserError(f"No image of these studies can be read. {faults[0]}")
        job.note(f"Studies left out because their image cannot be read: {len(faults):,}. The first: {faults[0]}")


def _answer_readable(
    writer: "BaseWriter", images: Iterator[Image], sampling: Sampling | None, findings: Sequence[str], faults: list[str]
) -> Iterator[list["Answer[Any]"]]:
    """Adds to `faults` why each other image cannot be read. Files are checked only after a failure, and only those
    that were under way, so that sound ones are decoded once."""
    under_way: dict[int, Image] = {}

    def unanswered() -> Iterator[Any]:
        yield from list(under_way.values())
        for image in images:
            under_way[image.pk] = image
            yield image

    while True:
        try:
            for answers in writer.answer(unanswered(), sampling, findings):
                for answer in answers:
                    del under_way[answer.image.pk]
                yield answers
            return
        except UserError:
            unreadable = {pk: fault for pk, image in under_way.items() if (fault := _fault_of(image))}
            if not unreadable:
                raise
            for pk, fault in unreadable.items():
                del under_way[pk]
                faults.append(fault)


def _fault_of(image: Image) -> str:
    try:
        decode(image.path)
    except UserError as error:
        return str(error)
    return ""


def _frontal_images(study_ids: Sequence[int]) -> Iterator[Image]:
    for batch in batches(study_ids, STUDIES_PER_QUERY):
        studies = Study.objects.filter(pk__in=batch).select_related("frontal_image").order_by("pk")
        yield from (study.frontal_image for study in studies if study.frontal_image)


@transaction.atomic
def _store(model: ReportModel, answers: Sequence["Answer[Any]"], scored: Mapping[int, dict[str, float]]) -> None:
    # Not Answer[Image]: mypy checks that bound before it knows the fields of a model, and remembers the failure.
    drafts, preferences = [], []
    for answer in answers:
        study_id = answer.image.study_id
        drafts += [Draft(model=model, study_id=study_id, **vars(Response.parse(text))) for text in answer.texts]
        if answer.preferences:
            scores = scored.get(study_id, {}) | answer.preferences
            preferences.append(Preference(model=model, study_id=study_id, scores=scores))
    Draft.objects.bulk_create(drafts, ignore_conflicts=True)
    Preference.objects.bulk_create(
        preferences, update_conflicts=True, unique_fields=["model", "study"], update_fields=["scores"]
    )
