"""The administrator's pages: accounts, their roles and their datasets."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.models import User
from accounts.passwords import reset_link
from accounts.roles import UserRequest, administrator_required
from accounts.users import save_user
from annotation.campaigns.membership import readmit
from storage.paging import page_of
from studies.grants import grant, revoke
from studies.models import Dataset

DETAILS = ("username", "first_name", "last_name", "email", "is_active")
ROLES = ("is_radiologist", "is_researcher", "is_clinician", "is_superuser")


class PersonForm(forms.ModelForm):
    datasets = forms.ModelMultipleChoiceField(
        Dataset.objects.all(),
        label="Or these",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With their reports, labels, models and jobs. A reader needs none of these.",
    )
    read_in = forms.ModelMultipleChoiceField(
        Dataset.objects.none(),
        label="As a reader, their cases in",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Given when they were made a reader. Untick one to shut them out; their answers stay.",
    )

    class Meta:
        model = User
        fields = (*DETAILS, *ROLES, "has_every_dataset", "oidc_identity")
        labels = {"is_superuser": "Administrator", "is_active": "May sign in"}
        widgets = {"oidc_identity": forms.TextInput}
        help_texts = {
            "username": "It cannot be changed, since the log knows people by it.",
            "email": "For resetting a forgotten password.",
            "is_active": "Untick it when somebody leaves. Their work stays.",
            "is_superuser": "Has every role and dataset, and manages people. Sees patients' names only as a clinician.",
        }

    def __init__(self, *args: Any, by: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.by = by
        user_id = self.instance.pk or 0
        read_in = Dataset.objects.filter(campaigns__readers__user=user_id).distinct()
        self.fields["read_in"].queryset = read_in  # type: ignore[attr-defined]
        self.reads_anywhere = read_in.exists()
        self.initial["datasets"] = list(Dataset.objects.filter(grants__user=user_id, grants__whole=True))
        self.initial["read_in"] = list(read_in.filter(grants__user=user_id))
        self.fields["username"].disabled = self.instance.pk is not None
        for name in ("is_active", "is_superuser"):  # So that there always is an administrator.
            self.fields[name].disabled = self.instance.pk == by.pk

    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        datasets = ("has_every_dataset", "datasets", *(["read_in"] if self.reads_anywhere else []))
        names = {"Account": (*DETAILS, "oidc_identity"), "Roles": ROLES, "Datasets": datasets}
        return [(title, [self[name] for name in section]) for title, section in names.items()]

    @transaction.atomic
    def store(self) -> User:
        person = save_user(self.instance, by=self.by)
        whole, read_in = set(self.cleaned_data["datasets"]), set(self.cleaned_data["read_in"])
        for dataset in (set(self.initial["datasets"]) | set(self.initial["read_in"]) - read_in) - whole:
            revoke(person, dataset, by=self.by)
        for dataset in read_in - whole:
            readmit(person, dataset, by=self.by)
        for dataset in whole:
            grant(person, dataset, by=self.by)
        return person


@administrator_required
def people(request: UserRequest) -> HttpResponse:
    words = request.GET.get("q", "").replace("\0", "").strip()
    matches = Q(username__icontains=words) | Q(last_name__icontains=words) | Q(email__icontains=words)
    found = User.objects.filter(matches).order_by("username").prefetch_related("grants__dataset")
    return render(request, "accounts/people.html", {"page": page_of(request, found, 100), "words": words})


@administrator_required
def person(request: UserRequest, user_id: int | None = None) -> HttpResponse:
    known = get_object_or_404(User, pk=user_id) if user_id is not None else None
    form = PersonForm(request.POST if request.method == "POST" else None, instance=known, by=request.user)
    if not form.is_valid():
        context = {"form": form, "person": known}
        return render(request, "accounts/person.html", context, status=422 if form.is_bound else 200)
    saved = form.store()
    if known or saved.oidc_identity:
        messages.success(request, f"{saved} is saved.")
        return redirect("admin:people")
    return _show_link(request, saved)


@require_POST
@administrator_required
def link(request: UserRequest, user_id: int) -> HttpResponse:
    return _show_link(request, get_object_or_404(User, pk=user_id))


def _show_link(request: UserRequest, user: User) -> HttpResponse:
    address = request.build_absolute_uri(reset_link(user, by=request.user))
    return render(request, "accounts/link.html", {"person": user, "link": address})
