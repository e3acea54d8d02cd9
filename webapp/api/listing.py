import io
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from ninja.decorators import decorate_view

from accounts.roles import Role, UserRequest, View, role_required
from annotation.campaigns.access import campaigns_for, is_blinded_to
from annotation.campaigns.models import Assignment
from evaluation.reports.choices import ChoicesForm
from evaluation.reports.evaluations import why_outdated
from evaluation.reports.models import Evaluation
from evaluation.reports.views import evaluations_for
from inference.registry import drafts_for, models_offered_to
from inference.responses import Response
from studies.access import blindings_of, dataset_or_404, datasets_for, open_studies, viewable_studies
from studies.models import Image, LabelSet, Study
from webapp.api import schemas
from webapp.api.schemas import Id, Items, Paging

router = Router()


def _for(*roles: Role) -> Any:
    """Checked ahead of the request's body, and refused in JSON."""

    def decorate(view: View) -> View:
        def checked(request: UserRequest, **arguments: Any) -> HttpResponseBase:
            try:
                return role_required(*roles)(view)(request, **arguments)
            except PermissionDenied as error:
                return JsonResponse({"detail": str(error)}, status=403)

        return checked

    return decorate_view(decorate)


for_researchers, for_clinicians_too = _for(Role.RESEARCHER), _for(Role.RESEARCHER, Role.CLINICIAN)


@router.get("datasets", response=Items[schemas.DatasetOut])
@for_clinicians_too
def datasets(request: UserRequest, paging: Query[Paging]) -> Any:
    return paging.of(datasets_for(request.user), vars)


@router.get("datasets/{int:dataset_id}/studies", response=Items[schemas.StudyOut])
@for_clinicians_too
def studies(request: UserRequest, dataset_id: Id, paging: Query[Paging]) -> Any:
    """Under their pseudonyms, and less those that you are reading blinded."""
    own = open_studies(request.user).filter(dataset=dataset_or_404(request.user, dataset_id))
    return paging.of(own.select_related("patient", "report").prefetch_related("images"), _study)


def _study(study: Study) -> dict[str, Any]:
    report = getattr(study, "report", None)
    return vars(study) | {
        "study": study.key,
        "patient": study.patient.key,
        "notes": study.clinical_notes,
        "report": report and report.text,
        "findings": report and report.findings,
        "impression": report and report.impression,
        "images": [vars(each) | {"seen_by_model": each.pk == study.frontal_image_id} for each in study.images.all()],
    }


@router.get("images/{int:image_id}", openapi_extra={"responses": {200: {"content": {"image/png": {}}}}})
@_for(*Role)
def image(request: UserRequest, image_id: Id) -> HttpResponse:
    """As models see it: full size, 8-bit grey, and with no header."""
    from inference.pictures import picture_of

    found = get_object_or_404(Image, pk=image_id, study__in=viewable_studies(request.user))
    picture_of(found).getchannel(0).save(png := io.BytesIO(), "PNG", compress_level=1)
    return HttpResponse(png.getvalue(), content_type="image/png")


@router.get("datasets/{int:dataset_id}/label-sets", response=Items[schemas.LabelSetOut])
@for_researchers
def label_sets(request: UserRequest, dataset_id: Id, paging: Query[Paging]) -> Any:
    own = dataset_or_404(request.user, dataset_id).label_sets.all()
    return paging.of(own, lambda each: vars(each) | {"marks": list(each.marks)})


@router.get("label-sets/{int:label_set_id}/labels", response=Items[schemas.LabelsOut])
@for_researchers
def labels(request: UserRequest, label_set_id: Id, paging: Query[Paging]) -> Any:
    """Labels and scores, less those that are out of date."""
    label_set = get_object_or_404(LabelSet, pk=label_set_id, dataset__in=datasets_for(request.user))
    rows = label_set.rows.filter(outdated=False).exclude(study__in=blindings_of(request.user).values("study"))
    return paging.of(rows.select_related("study"), lambda row: vars(row) | {"study": row.study.key})


@router.get("datasets/{int:dataset_id}/readings", response=Items[schemas.ReadingOut])
@for_researchers
def readings(request: UserRequest, dataset_id: Id, paging: Query[Paging]) -> Any:
    """Each reader's latest answers. None of a study, audit or rating in whose cases you are blinded."""
    campaigns = campaigns_for(request.user).filter(dataset=dataset_or_404(request.user, dataset_id))
    opened = [each for each in campaigns if not is_blinded_to(request.user, each)]
    answered = Assignment.objects.filter(case__campaign__in=opened).exclude(reading=None)
    return paging.of(answered.select_related("case__campaign", "case__study", "reader__user", "reading"), _reading)


def _reading(assignment: Assignment) -> dict[str, Any]:
    case, reading = assignment.case, vars(assignment.reading)
    about = {"campaign": case.campaign.name, "simulated": case.campaign.simulated, "study": case.study.key}
    return reading | about | {"reader": assignment.reader.user.username, "submitted": reading["created"]}


@router.get("models", response=Items[schemas.ModelOut])
@for_researchers
def models(request: UserRequest, paging: Query[Paging]) -> Any:
    return paging.of(models_offered_to(request.user), vars)


@router.get("datasets/{int:dataset_id}/drafts", response=Items[schemas.DraftOut])
@for_researchers
def drafts(request: UserRequest, dataset_id: Id, paging: Query[Paging], model: str = "") -> Any:
    """Of one model, or of all. A model wrote each, and nobody has signed it."""
    found = drafts_for(request.user).current().filter(study__dataset=dataset_or_404(request.user, dataset_id))
    found = found.filter(model__name=model.replace("\0", "")) if model else found
    return paging.of(
        found.select_related("study", "model"),
        lambda each: (
            vars(each)
            | {"study": each.study.key, "model": each.model.name}
            | {"draft": Response(each.findings, each.impression).report}
        ),
    )


@router.get("evaluations", response=Items[schemas.EvaluationOut])
@for_researchers
def evaluations(request: UserRequest, paging: Query[Paging]) -> Any:
    return paging.of(
        evaluations_for(request.user),
        lambda each: vars(each) | {"dataset": each.dataset.name, "models": [one.name for one in each.candidates.all()]},
    )


@router.get("evaluations/{int:evaluation_id}", response=dict[str, Any])
@for_researchers
def results(request: UserRequest, evaluation_id: Id) -> Any:
    """The figures that `evaluate` prints, over the studies that you may see. It takes the page's query too."""
    from evaluation.reports.caveats import notes
    from evaluation.reports.evidence import Evidence
    from evaluation.reports.results import Results

    shown: Evaluation = get_object_or_404(evaluations_for(request.user), pk=evaluation_id)
    choices = ChoicesForm(shown, shown.choices | request.GET.dict()).choices()
    evidence = Evidence(shown, choices, open_studies(request.user))
    said = [*filter(None, why_outdated([shown])), *notes(evidence, blindings_of(request.user).exists())]
    return Results(evidence).as_json() | {"studies": len(evidence), "notes": said}
