"""The admin's launch pages. Each is the form of a request, which is declared in a module named `requests`."""

import inspect
import re
from collections.abc import Callable
from dataclasses import MISSING, dataclass
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts.models import User
from accounts.roles import UserRequest
from errors import UserError
from jobs.discovery import import_from_every_app
from usecases.requests import Field, Option, Request

GROUPS = ("Data", "Radiologists", "Training", "Evaluation")
RequestType = TypeVar("RequestType", bound=type[Request])


class ListField(forms.Field):
    """Typed into one box. A link may repeat the key instead."""

    def __init__(self, item: forms.Field, separator: str, **options: Any) -> None:
        super().__init__(**options)
        self.item, self.separator = item, separator
        self.widget = forms.Textarea({"rows": 3}) if separator == "\n" else forms.TextInput()
        self.widget.value_from_datadict = lambda data, _, name: self.prepare_value(data.getlist(name))

    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, str) else (self.separator or " ").join(map(str, value or ()))

    def to_python(self, value: Any) -> list[Any]:
        items = map(str.strip, re.split(self.separator or r"[\s,]", value or ""))
        return [self.item.clean(item) for item in items if item]


class SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SeveralFilesField(forms.FileField):
    widget = SeveralFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        return list(filter(None, (clean_one(file, initial) for file in data or [None])))


def form_field(field: Field, option: Option, user: User) -> forms.Field:
    required = field.default is MISSING
    shared = {"label": option.label or None, "help_text": option.help, "required": required}
    shared |= {"initial": None if required else field.default, **option.for_form}
    boxes = {"widget": forms.CheckboxSelectMultiple}
    if rows := option.rows:
        offered = (rows.offered or rows.visible)(user).filter(rows.condition)
        if field.is_list:
            return forms.ModelMultipleChoiceField(offered, to_field_name=rows.key, **boxes | shared)
        empty = option.empty or (None if required else "None")
        choice = forms.ModelChoiceField(offered, to_field_name=rows.key, empty_label=empty, **shared)  # type: ignore[arg-type]
        if rows.key == "pk":
            choice.queryset = offered.select_related("dataset").order_by("dataset", "-pk")
            choice.label_from_instance = lambda obj: f"{obj.dataset}: {obj}"  # type: ignore[method-assign]
        return choice
    if option.choices:
        choices = list(option.choices() if callable(option.choices) else option.choices.items())
        if field.is_list:
            return forms.MultipleChoiceField(choices=choices, **boxes | shared | {"required": bool(field.default)})  # type: ignore[arg-type]
        return forms.ChoiceField(choices=[("", option.empty)] * bool(option.empty) + choices, **shared)  # type: ignore[arg-type]
    kind = {bool: forms.BooleanField, int: forms.IntegerField, float: forms.FloatField, str: forms.CharField}[
        field.type
    ]
    if field.is_list:
        return ListField(kind(), option.separator, **shared)
    made = kind(**shared | ({} if option.least is None else {"min_value": option.least, "max_value": option.most}))
    made.widget.attrs |= {"placeholder": option.empty} if option.empty else {}
    return made


class LaunchForm(forms.Form):
    """A field for each option of the page's request. A link fills them in through its query string."""

    def __init__(self, page: "LaunchPage", *args: Any, user: User) -> None:
        super().__init__(*args)
        self.page, self.user, self.confirmation = page, user, ""
        self.options = [each for each in page.request_type.fields() if each.option and each.option.on_page]
        self.fields = {
            each.name: form_field(each, each.option, user) for each in self.options if each.option
        } | self.fields
        self.order_fields(page.main)

    def request(self, **values: Any) -> Request:
        """Subclasses pass the `values` that their own fields stand for. An empty box leaves the default."""
        for field in self.options:
            value = self.cleaned_data[field.name]
            if isinstance(value, str):
                value = value.replace("\r\n", "\n")
            if field.is_list:
                value = list(value) or None
            if value not in (None, "") or field.is_optional:
                values.setdefault(field.name, None if value == "" else value)
        return self.page.request_type(**values)

    def preview(self) -> dict[str, Any]:
        asked = self.request()
        asked.authorise_preview(self.user)
        return {"asked": (asked := asked.checked(self.user)), **asked.preview(self.user)}

    def launch(self) -> str:
        """Returns the address to go to, where `confirmation` is shown."""
        return str(self.request().submit(self.user).get_absolute_url())

    def shown(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if not self.page.main or field.name in self.page.main]

    def folded(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if self.page.main and field.name not in self.page.main]

    def unanswered(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if self.has_error(name, "required")]

    def folded_need_attention(self) -> bool:
        return any(field.errors or field.name in self.initial for field in self.folded())


@dataclass(frozen=True)
class LaunchPage:
    request_type: type[Request]
    slug: str
    group: str
    order: int
    title: str
    button: str = "Launch"
    main: tuple[str, ...] = ()
    """The fields that are shown at once, with the others folded away. Empty shows all."""
    preview: str = ""
    """A template that is rendered beside the form whenever a field changes."""
    form: type[LaunchForm] = LaunchForm

    @property
    def purpose(self) -> str:
        return inspect.getdoc(self.request_type) or ""


_pages: dict[str, LaunchPage] = {}


def launch_page(slug: str, group: str, order: int, title: str, **details: Any) -> Callable[[RequestType], RequestType]:
    def register(request_type: RequestType) -> RequestType:
        _pages[slug] = LaunchPage(request_type, slug, group, order, title, **details)
        return request_type

    return register


def launch_pages() -> dict[str, LaunchPage]:
    import_from_every_app("requests")
    return _pages


def pages_by_group() -> list[tuple[str, list[LaunchPage]]]:
    pages = sorted(launch_pages().values(), key=lambda page: (page.order, page.title))
    return [(group, [page for page in pages if page.group == group]) for group in GROUPS]


def launch(request: UserRequest, slug: str) -> HttpResponse:
    if request.method != "POST":
        form = _form_or_404(request, slug)
        for name in form.fields.keys() & request.GET.keys():
            form.initial[name] = form[name].field.widget.value_from_datadict(request.GET, request.FILES, name)
        return render(request, "jobs/launch.html", {"form": form, "page": form.page})
    form = _form_or_404(request, slug, request.POST, request.FILES)
    try:
        if form.is_valid():
            address = form.launch()
            if form.confirmation:
                messages.success(request, form.confirmation)
            return redirect(address)
    except UserError as error:
        form.add_error(None, str(error))
    return render(request, "jobs/launch.html", {"form": form, "page": form.page}, status=422)


@require_POST
def preview(request: UserRequest, slug: str) -> HttpResponse:
    form = _form_or_404(request, slug, request.POST)
    try:
        if form.is_valid() and form.page.preview:
            return render(request, form.page.preview, form.preview())
    except UserError as error:
        form.add_error(None, str(error))
    return render(request, "jobs/launch.html#no-preview", {"form": form})


def _form_or_404(request: UserRequest, slug: str, *data: Any) -> LaunchForm:
    if not (page := launch_pages().get(slug)):
        raise Http404
    return page.form(page, *data, user=request.user)
