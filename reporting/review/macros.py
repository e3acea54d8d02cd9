"""A clinician's page of their own templates and text macros."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from accounts.roles import Role, UserRequest, role_required
from reporting.review.editing import as_typed
from reporting.review.models import Macro


class MacroForm(forms.ModelForm):
    class Meta:
        model = Macro
        fields = ("name", "text", "impression")
        widgets = {"text": forms.Textarea({"rows": 5}), "impression": forms.Textarea({"rows": 2})}


@role_required(Role.CLINICIAN)
def macros(request: UserRequest) -> HttpResponse:
    """Saving under a name that is taken changes that one."""
    own = request.user.macros.all()
    if "delete" in request.POST:
        own.filter(name=request.POST["delete"].replace("\0", "")).delete()
        return redirect("review:macros")
    chosen: Any = own.filter(name=request.GET.get("name", "").replace("\0", "")).values().first()
    form = MacroForm(request.POST if request.method == "POST" else None, initial=chosen)
    if form.is_valid():
        texts = {name: as_typed(form.cleaned_data[name]) for name in ("text", "impression")}
        own.update_or_create(user=request.user, name=form.cleaned_data["name"].lower(), defaults=texts)
        return redirect("review:macros")
    return render(request, "review/macros.html", {"form": form, "macros": own}, status=422 if form.is_bound else 200)
