from typing import Any

from django import forms

from annotation.campaigns.forms import CampaignFields
from annotation.pair_audit.design import PAPER_SIZES, AuditDesign, auditable_pair_set, draw_pairs, set_up_audit
from studies.datasets.forms import DatasetLaunchForm
from studies.findings.store import statable_choices
from usecases.forms import register


def _size_field(stratum: str, label: str) -> forms.Field:
    return forms.IntegerField(label=f"Per finding: {label} ({stratum})", min_value=0, initial=PAPER_SIZES[stratum])


@register
class PairAuditForm(CampaignFields, DatasetLaunchForm):
    slug = "pair-audit"
    group = "Radiologists"
    title = "Set up a pair audit"
    purpose = "Have radiologists check a sample of preference pairs before a model learns from them."
    button = "Open the audit"
    order = 20
    preview_template = "pair_audit/preview.html"
    main_fields = ("dataset", "name", "findings", "readers", "instructions")
    field_order = [*main_fields, "pair_set", *PAPER_SIZES]

    pair_set = forms.IntegerField(
        min_value=1, required=False, help_text="Its number. Left empty, the dataset's latest."
    )
    findings = forms.MultipleChoiceField(
        choices=statable_choices, initial=AuditDesign.findings, widget=forms.CheckboxSelectMultiple
    )
    labeled_tp = _size_field("labeled_tp", "pairs whose report states the target")
    tn = _size_field("tn", "pairs whose report denies it")
    unlabeled = _size_field("unlabeled", "pairs whose report does neither")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["readers_per_case"].initial = AuditDesign.readers_per_case

    def design(self) -> AuditDesign:
        given = self.cleaned_data
        return AuditDesign(
            auditable_pair_set(given["dataset"], given["pair_set"]),
            sizes={stratum: given[stratum] for stratum in PAPER_SIZES},
            **{name: given[name] for name in ("name", "findings", "seed", "readers_per_case", "instructions")},
        )

    def preview(self) -> dict[str, Any]:
        design = self.design()
        cells = draw_pairs(design)
        return {"pair_set": design.pair_set, "cells": cells, "case_count": sum(len(cell.drawn) for cell in cells)}

    def launch(self) -> str:
        return set_up_audit(self.design(), self.cleaned_data["readers"]).get_absolute_url()
