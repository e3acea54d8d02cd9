"""The admin's launch pages. A form registers itself from a module named `launch_forms`, beside the code it launches."""

from collections import defaultdict
from typing import Any, ClassVar, TypeVar

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts.models import User
from accounts.roles import UserRequest
from errors import UserError
from jobs.discovery import import_from_every_app
from jobs.lifecycle import create_job
from jobs.models import Plan

GROUPS = ("Data", "Radiologists", "Training", "Evaluation")


class LaunchForm(forms.Form):
    """Subclasses write `plan`, or `launch` where the work is no job. Either may raise UserError.

    A link fills the form in through its query string.
    """

    slug: ClassVar[str]
    group: ClassVar[str]
    title: ClassVar[str]
    purpose: ClassVar[str]
    button: ClassVar[str] = "Launch"
    order: ClassVar[int] = 50
    main_fields: ClassVar[tuple[str, ...]] = ()
    """Shown at once, with the others folded away. Empty shows all."""
    preview_template: ClassVar[str] = ""
    """Rendered beside the form with the context from `preview`, whenever a field changes."""

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        self.confirmation = ""
        """Set by a `launch` that is no job, and shown on the next page."""

    def plan(self) -> Plan:
        raise NotImplementedError

    def launch(self) -> str:
        """Starts the work, and returns the address to go to."""
        return create_job(self.plan(), dataset_name=self.file_under(), user=self.user).get_absolute_url()

    def file_under(self) -> str:
        """The name of the dataset whose members may see the job."""
        return str(self.cleaned_data.get("dataset") or "")

    def preview(self) -> dict[str, Any]:
        return {}

    def check_preview_is_open(self) -> None:
        """Raises UserError where the preview would tell this user too much."""

    def shown(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if not self.main_fields or field.name in self.main_fields]

    def folded(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if self.main_fields and field.name not in self.main_fields]

    def unanswered(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if self.has_error(name, "required")]

    def folded_need_attention(self) -> bool:
        return any(field.errors or field.name in self.initial for field in self.folded())


FormType = TypeVar("FormType", bound=type[LaunchForm])
_forms: dict[str, type[LaunchForm]] = {}


def register(form: FormType) -> FormType:
    _forms[form.slug] = form
    return form


def forms_by_group() -> list[tuple[str, list[dict[str, str]]]]:
    import_from_every_app("launch_forms")
    groups = defaultdict(list)
    for form in sorted(_forms.values(), key=lambda form: (form.order, form.title)):
        groups[form.group].append({"slug": form.slug, "title": form.title, "purpose": form.purpose})
    return [(group, groups[group]) for group in GROUPS if groups[group]]


def launch_page(request: UserRequest, slug: str) -> HttpResponse:
    form_class = _form_or_404(slug)
    if request.method != "POST":
        form = form_class(user=request.user)
        for name in form.fields.keys() & request.GET.keys():
            form.initial[name] = form[name].field.widget.value_from_datadict(request.GET, request.FILES, name)
        return render(request, "jobs/launch.html", {"form": form})
    form = form_class(request.POST, request.FILES, user=request.user)
    try:
        if form.is_valid():
            address = form.launch()
            if form.confirmation:
                messages.success(request, form.confirmation)
            return redirect(address)
    except UserError as error:
        form.add_error(None, str(error))
    return render(request, "jobs/launch.html", {"form": form}, status=422)


@require_POST
def launch_preview(request: UserRequest, slug: str) -> HttpResponse:
    form = _form_or_404(slug)(request.POST, user=request.user)
    try:
        if form.is_valid() and form.preview_template:
            form.check_preview_is_open()
            return render(request, form.preview_template, {"form": form, **form.preview()})
    except UserError as error:
        form.add_error(None, str(error))
    return render(request, "jobs/launch.html#no-preview", {"form": form})


def _form_or_404(slug: str) -> type[LaunchForm]:
    import_from_every_app("launch_forms")
    if slug not in _forms:
        raise Http404
    return _forms[slug]
