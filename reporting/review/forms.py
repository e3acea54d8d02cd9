"""What the review page sends."""

from django import forms
from django.utils import timezone

from reporting.review.editing import ReportEdit, as_typed
from reporting.review.models import Communication
from studies.findings.store import finding_choices

COMMON_REASONS = (
    "It states findings that are not there",
    "It misses findings",
    "It is garbled or repeats itself",
    "The image is no usable frontal chest view",
)
LAST_VERSION = 2**30


class OwnForm(forms.Form):
    signer = forms.IntegerField()
    """For whom the page was made. A colleague may have signed in on the same browser since."""


class EditForm(OwnForm):
    findings = forms.CharField(required=False, strip=False)
    impression = forms.CharField(required=False, strip=False)
    base = forms.IntegerField(min_value=0, max_value=LAST_VERSION)
    version = forms.IntegerField(min_value=0, max_value=LAST_VERSION)
    tab = forms.SlugField(max_length=40)
    seconds = forms.FloatField(min_value=0, max_value=10**7)
    leaving = forms.BooleanField(required=False)

    @property
    def edit(self) -> ReportEdit:
        sent = self.cleaned_data
        findings, impression = as_typed(sent["findings"]), as_typed(sent["impression"])
        return ReportEdit(findings, impression, sent["base"], sent["version"], sent["tab"], sent["seconds"])


class DecisionForm(EditForm):
    """The button that was pressed names the finding."""

    accept = forms.ChoiceField(choices=finding_choices, required=False)
    dismiss = forms.ChoiceField(choices=finding_choices, required=False)


class RejectionForm(EditForm):
    cause = forms.CharField(required=False, max_length=200)
    details = forms.CharField(required=False, max_length=1000)
    stay = forms.BooleanField(required=False)

    @property
    def reason(self) -> str:
        return ": ".join(filter(None, (self.cleaned_data["cause"], self.cleaned_data["details"])))


class SignatureForm(OwnForm):
    sends = forms.BooleanField(required=False)
    last_image = forms.IntegerField(required=False, min_value=0, max_value=2**62)
    """Whether the page said that signing sends it, and the last of the images that it had."""


class SigningForm(EditForm, SignatureForm):
    told = forms.CharField(required=False, max_length=200)
    told_at = forms.DateTimeField(required=False)

    @property
    def communication(self) -> Communication | None:
        told, time = self.cleaned_data["told"], self.cleaned_data["told_at"] or timezone.now()
        return Communication(told=told, time=time) if told else None


class ReleaseForm(OwnForm):
    lapses = forms.DateTimeField()


class AddendumForm(SignatureForm):
    text = forms.CharField(required=False)
    uuid = forms.UUIDField()
