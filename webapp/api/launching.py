"""Whatever the admin's forms can launch, through those very forms."""

import json
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.http import Http404, QueryDict
from django.shortcuts import get_object_or_404
from django.urls import resolve
from django.utils.datastructures import MultiValueDict
from ninja import Body, File, Form, Query, Router, UploadedFile

from accounts.roles import UserRequest
from errors import UserError
from jobs import lifecycle
from jobs.models import Job
from studies.access import is_blinded_in, jobs_for
from studies.importing.uploads import SourceForm, store_upload
from usecases.forms import LaunchForm, LaunchPage, launch_pages
from webapp.api.listing import for_researchers
from webapp.api.schemas import Id, Items, JobOut, Launched, Paging, RequestOut

router = Router()


@router.get("requests", response=list[RequestOut])
@for_researchers
def requests(request: UserRequest) -> Any:
    """All that can be launched or uploaded, with its options. Rows, such as datasets and models, go by name."""
    return [
        {"slug": slug, "title": page.title, "purpose": page.purpose}
        | {"options": list(map(_option, page.form(page, user=request.user)))}
        for slug, page in sorted(launch_pages().items())
    ]


def _option(bound: forms.BoundField) -> dict[str, Any]:
    field = bound.field
    is_fixed = isinstance(field, forms.ChoiceField) and not isinstance(field, forms.ModelChoiceField)
    choices = [key for key, name in field.choices if key and isinstance(name, str)] if is_fixed else []  # type: ignore[attr-defined]
    described = {"name": bound.name, "label": str(bound.label), "help": str(field.help_text)}
    return described | {
        "required": field.required and field.initial is None,
        "default": field.initial,
        "choices": choices or None,
    }


@router.post("requests/{slug}", response=Launched)
@for_researchers
def launch(request: UserRequest, slug: str, options: Body[dict[str, Any]]) -> Any:
    """An option that is left out has its default."""
    return _launch(request, slug, options, [])


@router.post("requests/{slug}/upload", response=Launched)
@for_researchers
def upload(request: UserRequest, slug: str, options: Form[str], files: File[list[UploadedFile]]) -> Any:
    """For `import-studies`, `attach-table`, `import-labels`, `import-drafts` and the like. `options` is JSON."""
    try:
        given = dict(json.loads(options))
    except (ValueError, TypeError):
        raise UserError("The options are no JSON object.") from None
    return _launch(request, slug, given, files)


def _launch(request: UserRequest, slug: str, options: dict[str, Any], files: list[UploadedFile]) -> dict[str, Any]:
    if not (page := launch_pages().get(slug)):
        raise Http404
    form = _filled_in(request, page, options, files)
    if not form.is_valid():
        raise UserError(" ".join(f"{name}: {' '.join(map(str, errors))}" for name, errors in form.errors.items()))
    address, request.api_dataset = form.launch(), str(form.cleaned_data.get("dataset", ""))  # type: ignore[attr-defined]
    job = Job.objects.filter(pk=resolve(urlsplit(address).path).kwargs.get("job_id", 0)).first()
    return {"job": job and _job(request, job), "url": address, "message": form.confirmation}


def _filled_in(request: UserRequest, page: LaunchPage, options: dict[str, Any], files: list[Any]) -> LaunchForm:
    blank, data = page.form(page, user=request.user), QueryDict(mutable=True)
    if unknown := options.keys() - blank.fields.keys():
        raise UserError(f"{page.slug} has no option {min(unknown)[:40]!r}. It has {', '.join(blank.fields)}.")
    for name, field in blank.fields.items():
        given = options.get(name, field.initial)
        values = given if isinstance(given, list | tuple) else [given] * (given is not None)
        data.setlist(name, [_as_typed(field, value, options.get("dataset")) for value in values])
    takers = [name for name, field in blank.fields.items() if isinstance(field, forms.FileField)]
    if files and not takers:
        raise UserError(f"{page.slug} takes no files.")
    if files and isinstance(blank, SourceForm):  # Its page would show a preview first.
        data["upload"], files = store_upload(files, request.user), []
    return page.form(page, data, MultiValueDict(dict.fromkeys(takers[:1], files)), user=request.user)


def _as_typed(field: forms.Field, value: object, dataset: object) -> str:
    """A form knows a dataset's label sets by their ids, and a script by their names."""
    text = str(value).encode(errors="replace").decode()
    rows = getattr(field, "queryset", None)
    if (
        rows is not None
        and rows.model.__name__ == "LabelSet"
        and isinstance(value, str)
        and "\0" not in f"{text}{dataset}"
    ):
        return str(rows.filter(name=text, dataset__name=dataset).values_list("pk", flat=True).first() or text)
    return text


@router.get("jobs", response=Items[JobOut])
@for_researchers
def jobs(request: UserRequest, paging: Query[Paging]) -> Any:
    return paging.of(jobs_for(request.user).filter(parent=None), lambda each: _job(request, each))


@router.get("jobs/{int:job_id}", response=JobOut)
@for_researchers
def job(request: UserRequest, job_id: Id) -> Any:
    return _job(request, get_object_or_404(jobs_for(request.user), pk=job_id))


@router.post("jobs/{int:job_id}/cancel", response=JobOut)
@for_researchers
def cancel(request: UserRequest, job_id: Id) -> Any:
    lifecycle.cancel(get_object_or_404(jobs_for(request.user), pk=job_id))
    return _job(request, Job.objects.get(pk=job_id))


def _job(request: UserRequest, job: Job) -> dict[str, Any]:
    """Its figures are of the whole dataset, so a blinded reader of that gets none."""
    at_work = job.at_work() or job
    progress = {name: getattr(at_work, name) for name in ("activity", "done", "total")}
    shown = vars(job) | {"dataset": job.dataset_name} | progress
    if is_blinded_in(request.user, job.dataset_name):
        error = job.error and "It failed. A colleague who reads no cases of this dataset can see why."
        return shown | {"result": {}, "notes": [], "error": error}
    return shown
