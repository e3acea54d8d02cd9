"""What an import did. Paths may name patients, so these pages are for whoever imported, and administrators."""

import io
import re
from pathlib import Path

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Left
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from PIL import Image as Pillow

from accounts.models import User
from accounts.roles import Role, UserRequest, role_required
from errors import UserError
from jobs.lifecycle import create_job
from storage.paging import page_of
from studies.access import dataset_or_404, datasets_for, identities_for, open_studies
from studies.caching import cached_count_by, cached_for_each, count_by
from studies.images.burned_in import revealed
from studies.images.decoding import decode_with_header
from studies.importing.models import FileOutcome, Import
from studies.importing.tree import is_within, real_path
from studies.models import Conflict, Dataset
from studies.tables.writing import csv_response

HELD_SHOWN = 24
CHOICE = re.compile(r"conflict-(\d{1,18})")
NO_CHOICE = "Choose a decision for at least one open conflict."
HELD_IMAGE_SIZE = (1400, 1400)


def _may_see(user: User, run: Import) -> bool:
    return user.is_superuser or run.user_id == user.pk


def _own_import_or_404(user: User, import_id: int) -> Import:
    run = get_object_or_404(Import.objects.filter(dataset__in=datasets_for(user)), pk=import_id)
    if not _may_see(user, run):
        raise PermissionDenied("An import's files are shown only to whoever imported them: a path may name a patient.")
    return run


@role_required(Role.RESEARCHER)
def import_list(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    page = page_of(request, dataset.imports.select_related("user", "job").order_by("-updated"))
    files = cached_for_each("outcomes", page, lambda run: count_by(run.files.all(), "outcome"))
    rows = [(run, files[run.pk], _may_see(request.user, run)) for run in page]
    conflicts = list(_conflicts_for(request.user, dataset).select_related("study").order_by("pk")[:HELD_SHOWN])
    studies = [conflict.study_id for conflict in conflicts]
    identities, unblinded = identities_for(request.user).in_bulk(studies), open_studies(request.user).in_bulk(studies)
    context = {
        "dataset": dataset,
        "page": page,
        "rows": rows,
        "refused": dataset.refused_messages.order_by("-pk")[:HELD_SHOWN],
        "conflict_count": dataset.conflicts.open().count(),
        "conflicts": [
            (one, identities.get(one.study_id), _held_report(one) if one.study_id in unblinded else "")
            for one in conflicts
        ],
    }
    return render(request, "importing/list.html", context)


def _conflicts_for(user: User, dataset: Dataset) -> QuerySet[Conflict]:
    """They show a path, so they are for whoever may see their import, or may see the patients' names anyway."""
    conflicts = dataset.conflicts.open()
    if user.is_superuser or (user.is_clinician and dataset.clinical):
        return conflicts
    return conflicts.filter(Q(run__user=user) | Q(run=None))


def _held_report(conflict: Conflict) -> str:
    return "\n\n".join(version["text"] for version in conflict.held.get("versions", []))


@require_POST
@role_required(Role.RESEARCHER)
def settle_conflicts(request: UserRequest, dataset_id: int) -> HttpResponse:
    from studies.importing.settling import settle

    conflicts = _conflicts_for(request.user, dataset_or_404(request.user, dataset_id))
    decided = {int(found[1]): choice for name, choice in request.POST.items() if (found := CHOICE.fullmatch(name))}
    chosen = conflicts.in_bulk([pk for pk, choice in decided.items() if choice in ("apply", "dismiss")][:HELD_SHOWN])
    try:
        with transaction.atomic():
            for pk, conflict in chosen.items():
                settle(conflict, decided[pk] == "apply", request.user)
    except UserError as error:
        messages.error(request, f"Nothing was settled. {error}")
    else:
        level, message = (messages.SUCCESS, f"Settled: {len(chosen)}.") if chosen else (messages.WARNING, NO_CHOICE)
        messages.add_message(request, level, message)
    return redirect("importing:list", dataset_id)


@role_required(Role.RESEARCHER)
def import_page(request: UserRequest, import_id: int) -> HttpResponse:
    run = _own_import_or_404(request.user, import_id)
    files = cached_count_by(run, run.files.all(), "outcome")
    held = run.files.filter(outcome=FileOutcome.HELD).order_by("pk")[: min(HELD_SHOWN, files[FileOutcome.HELD])]
    left_out = [Q(outcome=outcome) for outcome in (FileOutcome.SKIPPED, FileOutcome.REJECTED) if files[outcome]]
    context = {
        "run": run,
        "dataset": run.dataset,
        "imported": files[FileOutcome.IMPORTED],
        "held": held,
        "held_count": files[FileOutcome.HELD],
        "left_out": files[FileOutcome.SKIPPED] + files[FileOutcome.REJECTED],
        "reasons": cached_for_each("reasons", [run], _commonest_reasons)[run.pk],
        "page": page_of(request, run.files.all() if left_out else run.files.none(), 100, any_of=left_out),
    }
    return render(request, "importing/import.html", context)


def _commonest_reasons(run: Import) -> list[tuple[str, int]]:
    left_out = run.files.filter(outcome__in=(FileOutcome.SKIPPED, FileOutcome.REJECTED))
    groups = left_out.annotate(cause=Left("reason", 400)).values_list("cause").annotate(number=Count("*"))
    return list(groups.order_by("-number", "cause")[:12])


@role_required(Role.RESEARCHER)
def skipped_table(request: UserRequest, import_id: int) -> HttpResponse:
    files = _own_import_or_404(request.user, import_id).files.exclude(outcome=FileOutcome.IMPORTED)
    return csv_response(
        "skipped.csv", ["path", "reason"], files.order_by("pk").values_list("path", "reason").iterator()
    )


@role_required(Role.RESEARCHER)
def key_table(request: UserRequest, import_id: int) -> HttpResponse:
    files = _own_import_or_404(request.user, import_id).files.filter(outcome=FileOutcome.IMPORTED).order_by("pk")
    rows = files.values_list("path", "image__study__key", "image__study__patient__key", "image__study__split")
    return csv_response("keys.csv", ["path", "study", "patient", "split"], rows.iterator())


@never_cache
@role_required(Role.RESEARCHER)
def held_image(request: UserRequest, import_id: int, file_id: int) -> HttpResponse:
    """Its pixels alone, large enough to read what is burned into them."""
    from studies.importing.sources import allowed_roots

    run = _own_import_or_404(request.user, import_id)
    folder = real_path(Path(), run.folder)
    path = real_path(folder, get_object_or_404(run.files, pk=file_id, outcome=FileOutcome.HELD).path)
    if not is_within(path, allowed_roots(folder, run.arguments["confined"])):
        raise Http404
    try:
        picture, content = Pillow.fromarray(revealed(*decode_with_header(path))), io.BytesIO()
    except UserError as error:
        raise Http404 from error
    picture.thumbnail(HELD_IMAGE_SIZE)
    picture.save(content, "PNG", compress_level=1)
    return HttpResponse(content.getvalue(), content_type="image/png")


@require_POST
@role_required(Role.RESEARCHER)
def decide(request: UserRequest, import_id: int) -> HttpResponse:
    from studies.importing.requests import plan_decisions

    run = _own_import_or_404(request.user, import_id)
    held = run.files.filter(outcome=FileOutcome.HELD).order_by("pk")[:HELD_SHOWN]
    choices = {file.path: request.POST.get(f"file-{file.pk}") for file in held}
    release, reject = ([path for path, choice in choices.items() if choice == one] for one in ("release", "reject"))
    if not (release or reject):
        messages.warning(request, "Choose to import or to reject at least one file.")
        return redirect(run)
    # The job is filed under whoever imported, so that it goes on with their import, also when an administrator decides.
    return redirect(create_job(plan_decisions(run, release, reject), dataset_name=run.dataset.name, user=run.user))


app_name = "importing"
urlpatterns = [
    path("datasets/<int:dataset_id>/imports/", import_list, name="list"),
    path("datasets/<int:dataset_id>/conflicts/", settle_conflicts, name="settle"),
    path("imports/<int:import_id>/", import_page, name="import"),
    path("imports/<int:import_id>/skipped.csv", skipped_table, name="skipped"),
    path("imports/<int:import_id>/keys.csv", key_table, name="keys"),
    path("imports/<int:import_id>/decide/", decide, name="decide"),
    path("imports/<int:import_id>/held/<int:file_id>.png", held_image, name="held_image"),
]
