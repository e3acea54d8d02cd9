from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.cache import never_cache

from accounts.roles import UserRequest, administrator_required
from errors import UserError
from studies.access import identities_for
from studies.models import Dataset
from workflows.erasure.erasing import erase
from workflows.erasure.foreseeing import foresee_erasure

CONFIRMATION = "erase"


class PatientForm(forms.Form):
    patient = forms.CharField(max_length=255, help_text="The hospital's patient id, or the patient's key in Overread.")
    issuer = forms.CharField(
        max_length=255, required=False, help_text="Of the id, where two hospitals have given it out."
    )
    dataset = forms.ModelChoiceField(
        Dataset.objects.all(),
        to_field_name="name",
        label="From",
        required=False,
        empty_label="Every dataset, and any later one",
        help_text="Imports and pulls leave the patient out there from then on. That includes a clinical worklist.",
    )


@never_cache
@administrator_required
def erase_patient(request: UserRequest) -> HttpResponse:
    """The patient's id is posted, so that it reaches no address and no log."""
    form = PatientForm(request.POST or None)
    context: dict[str, Any] = {"form": form, "confirmation": CONFIRMATION}
    if form.is_valid():
        name, issuer, dataset = (form.cleaned_data[field] for field in ("patient", "issuer", "dataset"))
        datasets, is_confirmed = [dataset] if dataset else None, request.POST.get("confirmation") == CONFIRMATION
        try:
            erasure = (
                erase(name, datasets, request.user, issuer) if is_confirmed else foresee_erasure(name, datasets, issuer)
            )
            context |= {"erasure": erasure, "erased": is_confirmed, "form": PatientForm() if is_confirmed else form}
            context["identity"] = identities_for(request.user).filter(study__patient__in=erasure.patients).first()
        except UserError as error:
            form.add_error(None, str(error))
    return render(request, "erasure/erase.html", context, status=422 if form.errors else 200)


app_name = "erasure"
urlpatterns = [path("erase-patient/", erase_patient, name="erase")]
