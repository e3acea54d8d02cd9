"""Adding a finding to the site's vocabulary, or changing one. The page and the command both fill in this form."""

import re
from dataclasses import asdict
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.text import slugify

from errors import UserError
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.findings import BUILT_IN, NO_FINDING, SEVERITIES, SIDES, SIZES, Finding, Urgency
from studies.findings.models import SLUG_LENGTH, SiteFinding
from studies.findings.store import site_vocabulary
from studies.labelers.rules.lexicon import check_phrase
from studies.labels.finding_names import finding_names
from studies.models import LabelSet

SCALES = {"severity": SEVERITIES, "size": SIZES, "none": ()}
URGENCIES = {
    Urgency.NEVER: "Never",
    Urgency.WHEN_SEVERE: "When severe or large",
    Urgency.UNLESS_MILD: "Unless mild or small",
    Urgency.ALWAYS: "Always",
    Urgency.CRITICAL: "Always, as critical",
}
MOST_PHRASES = 200
_RESERVED = re.compile(
    rf"{'|'.join(STUDY_ATTRIBUTES)}|study|patient|image|reader|split|other|text|report|average|m[ia]cro_\d+|"
    r"findings|impression|skip|changed|flagged|seconds|submit|\w+_severity"
)
"""Columns, scopes and questions that stand beside findings in tables, results and forms."""


class FindingForm(forms.Form):
    name = forms.RegexField(
        r"^[^\W\d_][\w '’-]*\Z",
        max_length=60,
        strip=True,
        help_text="As a report would say it: “There is …”. The labeler looks for it.",
        error_messages={"invalid": "Start with a letter, and use only letters, digits, spaces and hyphens."},
    )
    phrases = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 5, "spellcheck": "false"}),
        help_text="Other words for it, one a line. (a|b) is a choice and [a] is optional. "
        "Leave out denials, hedges, grades and sides, which are read for every finding.",
    )
    grades = forms.ChoiceField(
        choices=[(key, ", ".join(scale).capitalize() or "None") for key, scale in SCALES.items()]
    )
    sided = forms.BooleanField(required=False, label="It can be left, right or bilateral")
    parent = forms.ChoiceField(required=False, label="A kind of")
    urgency = forms.ChoiceField(choices=URGENCIES.items(), label="Urgent on the worklist")
    code = forms.RegexField(
        r"^[\w.-]+:[\w.-]+\Z",
        required=False,
        max_length=60,
        strip=True,
        help_text="A scheme and its code, such as SCT:8186001 for SNOMED CT’s cardiomegaly.",
        error_messages={"invalid": "Write the scheme, a colon and the code, such as SCT:8186001."},
    )

    def __init__(self, data: Any = None, old: Finding | None = None) -> None:
        shown = old or Finding("", "")
        initial = asdict(shown) | {"phrases": "\n".join(shown.phrases), "sided": bool(shown.sides)}
        initial["grades"] = next(key for key, scale in SCALES.items() if scale == shown.grades)
        super().__init__(data, initial=initial)
        self.old, self.vocabulary = old, site_vocabulary()
        # Two levels are all that pairs and labels know.
        has_kinds = shown.slug in self.vocabulary.parents.values()
        parents = [slug for slug in self.vocabulary.statable if slug not in (shown.slug, *self.vocabulary.parents)]
        self.fields["parent"].choices = [("", "Nothing"), *self.vocabulary.choices([] if has_kinds else parents)]  # type: ignore[attr-defined]
        self.fixed, self.why_fixed = _fixed_fields(old) if old else ((), "")
        for name in self.fixed:
            self.fields[name].disabled = True

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        name, own = name[0].upper() + name[1:], self.old.slug if self.old else ""
        if self.old and name == self.old.name:
            return name
        slug = own or _slug_of(name)
        if not slug[:1].isalpha() or _RESERVED.fullmatch(slug):
            raise forms.ValidationError(f"Overread cannot use “{name}” for a finding. Choose a more particular name.")
        taken = slug if not own and slug in self.vocabulary else finding_names(self.vocabulary).whole(name)
        if taken not in ("", own):
            raise forms.ValidationError(
                f"That is the finding {self.vocabulary.noun(taken)}. Add phrases to it instead."
            )
        return name

    def clean_phrases(self) -> tuple[str, ...]:
        lines = (" ".join(line.split()) for line in self.cleaned_data["phrases"].splitlines())
        phrases = tuple(dict.fromkeys(filter(None, lines)))
        if len(phrases) > MOST_PHRASES:
            raise forms.ValidationError(f"A finding takes {MOST_PHRASES} phrases at most. Join some as (one|another).")
        try:
            for phrase in phrases:
                check_phrase(phrase)
        except UserError as error:
            raise forms.ValidationError(str(error)) from error
        return phrases

    def finding(self) -> Finding:
        given = self.cleaned_data
        return Finding(
            slug=self.old.slug if self.old else _slug_of(given["name"]),
            name=given["name"],
            code=given["code"],
            grades=SCALES[given["grades"]],
            sides=SIDES if given["sided"] else (),
            parent=given["parent"],
            urgency=Urgency(given["urgency"]),
            phrases=given["phrases"],
        )

    def save(self) -> Finding:
        finding = self.finding()
        SiteFinding.objects.update_or_create(slug=finding.slug, defaults=asdict(finding) | {"edited": timezone.now()})
        return finding


def _slug_of(name: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", slugify(name)))[:SLUG_LENGTH].rstrip("_")


def _fixed_fields(finding: Finding) -> tuple[tuple[str, ...], str]:
    """Readers' answers and the sentences that a model learned are in a finding's name, grades and sides."""
    if finding.slug == NO_FINDING:
        return ("name", "phrases", "grades", "sided", "parent", "urgency"), "It follows from the other findings."
    if finding.slug in BUILT_IN:
        return ("name", "grades", "sided", "parent"), "It is built in, so its name, grades, sides and parent are fixed."
    covered = LabelSet.objects.filter(draft_in_view=False).values_list("findings", flat=True)
    if any(finding.slug in findings for findings in covered):
        return ("name", "grades", "sided"), "Studies are labelled for it, so its name, grades and sides are fixed."
    return (), ""
