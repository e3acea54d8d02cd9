"""The researcher's pages: progress, readers, invitations and closing."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Max, OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from accounts.models import User
from accounts.roles import Role, UserRequest, role_required
from annotation.campaigns import membership
from annotation.campaigns.access import campaign_or_404, campaigns_for, require_unblinded
from annotation.campaigns.models import Campaign, Reader, Reading
from annotation.campaigns.progress import progress_of
from annotation.campaigns.protocols import protocol_of
from annotation.campaigns.requests import RADIOLOGISTS
from annotation.reader_study.models import StudyQuestion
from errors import UserError
from storage.paging import page_of
from studies.tables.writing import csv_response


class AddReadersForm(forms.Form):
    def __init__(self, campaign: Campaign, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.fields["users"] = forms.ModelMultipleChoiceField(
            RADIOLOGISTS.visible(user).exclude(pk__in=campaign.readers.values("user")),
            label="Radiologists who have an account",
            required=False,
            to_field_name="username",
            widget=forms.CheckboxSelectMultiple,
        )


def heading(campaign: Campaign) -> dict[str, Any]:
    """For campaigns/heading.html, which tops each of a campaign's pages."""
    main = campaign.parent or campaign.qualifies_for or campaign
    return {"campaign": campaign, "main": main, "results_url": protocol_of(main).results_url()}


def latest_change(campaign: Campaign) -> str:
    """Changes whenever the results do, so that a page can ask cheaply whether it is still current."""
    family = [campaign.pk, *Campaign.objects.filter(parent=campaign).values_list("pk", flat=True)]
    reading = Reading.objects.filter(assignment__reader__campaign__in=family).aggregate(last=Max("pk"))["last"]
    readers = Reader.objects.filter(campaign__in=family).aggregate(all=Count("pk"), locked=Count("locked"))
    return f"{reading}-{readers['all']}-{readers['locked']}-{bool(campaign.closed)}"


@role_required(Role.RESEARCHER)
def campaign_list(request: UserRequest) -> HttpResponse:
    readers = Reader.objects.filter(campaign=OuterRef("pk")).order_by().values("campaign")
    campaigns = (
        campaigns_for(request.user)
        .filter(parent=None, qualifies_for=None)
        .order_by("-pk")
        .annotate(
            case_count=Count("cases"),
            reader_count=Subquery(readers.annotate(n=Count("pk")).values("n")),
            assigned=Subquery(readers.annotate(n=Count("assignments")).values("n")),
            submitted=Subquery(readers.annotate(n=Count("assignments__reading")).values("n")),
        )
    )
    return render(request, "campaigns/list.html", {"page": page_of(request, campaigns)})


@role_required(Role.RESEARCHER)
def progress(request: UserRequest, campaign_id: int) -> HttpResponse:
    campaign = campaign_or_404(request.user, campaign_id)
    if campaign.parent:
        require_unblinded(request.user, campaign)
    context = heading(campaign) | {
        "progress": progress_of(campaign),
        "case_count": campaign.cases.count(),
        "form": AddReadersForm(campaign, request.user),
        "invitations": [
            (invitation, request.build_absolute_uri(invitation.get_absolute_url()))
            for invitation in campaign.invitations.valid().order_by("pk")
        ],
    }
    return render(request, "campaigns/progress.html#readers" if request.htmx else "campaigns/progress.html", context)


@role_required(Role.RESEARCHER)
def changes(request: UserRequest, campaign_id: int) -> HttpResponse:
    campaign = campaign_or_404(request.user, campaign_id)
    require_unblinded(request.user, campaign)
    is_current = request.GET.get("since") == latest_change(campaign)
    return HttpResponse(status=204) if is_current else HttpResponseClientRefresh()


@require_POST
@role_required(Role.RESEARCHER)
def add_readers(request: UserRequest, campaign_id: int) -> HttpResponse:
    campaign = campaign_or_404(request.user, campaign_id)
    form = AddReadersForm(campaign, request.user, request.POST)
    try:
        if not (form.is_valid() and form.cleaned_data["users"]):
            raise UserError("Tick at least one radiologist who is not a reader yet.")
        membership.add_readers(campaign, form.cleaned_data["users"])
    except UserError as error:
        messages.error(request, str(error))
    return redirect(campaign)


@require_POST
@role_required(Role.RESEARCHER)
def invite(request: UserRequest, campaign_id: int) -> HttpResponse:
    campaign = campaign_or_404(request.user, campaign_id)
    try:
        membership.invite(campaign)
    except UserError as error:
        messages.error(request, str(error))
    return redirect(campaign)


@require_POST
@role_required(Role.RESEARCHER)
def withdraw(request: UserRequest, campaign_id: int, invitation_id: int) -> HttpResponse:
    campaign = campaign_or_404(request.user, campaign_id)
    campaign.invitations.filter(pk=invitation_id).delete()
    return redirect(campaign)


@require_POST
@role_required(Role.RESEARCHER)
def lock_reader(request: UserRequest, campaign_id: int, reader_id: int) -> HttpResponse:
    campaign = campaign_or_404(request.user, campaign_id)
    membership.lock_answers(get_object_or_404(campaign.readers, pk=reader_id))
    return redirect(campaign)


@require_POST
@role_required(Role.RESEARCHER)
def close(request: UserRequest, campaign_id: int) -> HttpResponse:
    campaign = campaign_or_404(request.user, campaign_id)
    membership.close(campaign)
    return redirect(campaign)


@role_required(Role.RESEARCHER)
def readings_csv(request: UserRequest, campaign_id: int) -> HttpResponse:
    """Every revision, a row for each answer. The adjudicators' are among them."""
    campaign = campaign_or_404(request.user, campaign_id)
    require_unblinded(request.user, campaign)
    family = [campaign, *Campaign.objects.filter(parent=campaign)]
    readings = Reading.objects.filter(assignment__reader__campaign__in=family).select_related(
        "assignment__reader__user", "assignment__case__study"
    )
    wording = {each.name: each.text for each in StudyQuestion.objects.filter(reader_study=campaign.pk)}

    def rows() -> Iterator[list[object]]:
        for reading in readings.order_by("pk").iterator():
            case, user = reading.assignment.case, reading.assignment.reader.user
            about = [case.study.key, case.pair_id, case.stratum, user.username, campaign.simulated, reading.revision]
            when = [reading.assignment.reading_id == reading.pk, reading.created.isoformat(), round(reading.seconds, 1)]
            role = "adjudicator" if campaign.parent_id or case.campaign_id != campaign.pk else "reader"
            for question, answer in sorted(reading.answers.items()):
                yield [*about, *when, wording.get(question, question), answer, role]

    header = "study pair stratum reader simulated revision latest submitted seconds question answer role"
    return csv_response(f"{slugify(campaign.name)}-readings.csv", header.split(), rows())
