"""A label set's stored hidden rates, side by side."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.urls import reverse

from evaluation.estimates import Estimate
from studies.findings import Subtype
from studies.findings.store import site_vocabulary
from studies.models import LabelSet
from training.hidden_rates.models import HiddenRate, RateSource

if TYPE_CHECKING:
    from evaluation.charts import Chart

RowKey = tuple[str, str, str]
"""Subtype, attribute and stratum."""


@dataclass(frozen=True)
class Column:
    label_set: LabelSet
    source: str
    reference: LabelSet | None
    rates: dict[RowKey, HiddenRate]

    @property
    def title(self) -> str:
        return RateSource(self.source).label + (f": {self.reference}" if self.reference else "")

    @property
    def key(self) -> str:
        return f"{self.source}{self.reference.pk if self.reference else ''}"

    def training_links(self) -> list[tuple[str, str]]:
        """For each attribute that its rates go by, the address of the form that trains with them."""
        query: dict[str, Any] = {"dataset": self.label_set.dataset.name, "method": "pu-dpo", "rate_source": self.source}
        query |= {"label_set": self.label_set.pk} | ({"rate_reference": self.reference.pk} if self.reference else {})
        links = []
        for attribute in sorted({attribute for _, attribute, _ in self.rates} - {""}) or [""]:
            own = [rate for (_, by, _), rate in self.rates.items() if by == attribute]
            chosen: dict[str, Any] = {"subtypes": list(dict.fromkeys(rate.subtype for rate in own))}
            chosen |= {"stratify_by": attribute} if attribute else {}
            chosen |= {} if all(rate.uncertain_is_stated for rate in own) else {"ignore_uncertain": "on"}
            links.append((attribute, reverse("admin:launch", args=["train"], query=query | chosen)))
        return links


class RateTable:
    def __init__(self, label_set: LabelSet, subtypes_if_empty: list[Subtype]) -> None:
        columns: dict[tuple[str, LabelSet | None], Column] = {}
        keys = {(subtype.slug, "", "") for subtype in subtypes_if_empty}
        for rate in label_set.hidden_rates.select_related("reference", "model", "detector"):
            origin, key = (rate.source, rate.reference), (rate.subtype, rate.stratify_by, rate.stratum)
            columns.setdefault(origin, Column(label_set, *origin, {})).rates[key] = rate
            keys.add(key)
        self.keys = sorted(keys)

        def of(source: str) -> list[Column]:
            own = [column for column in columns.values() if column.source == source]
            return own or [Column(label_set, source, None, {})]

        self.estimated = of(RateSource.BBE) + of(RateSource.RADIOLOGISTS)
        self.typed = of(RateSource.TYPED)[0]

    @property
    def columns(self) -> list[Column]:
        return [*self.estimated, self.typed]

    @property
    def subtypes(self) -> list[Subtype]:
        return [Subtype.parse(slug) for slug, _, stratum in self.keys if not stratum]

    def chart(self) -> "Chart | None":
        from evaluation.charts import interval_chart

        series = {
            column.title: [
                Estimate(**rate.rate) if (rate := column.rates.get((subtype.slug, "", ""))) else Estimate(None)
                for subtype in self.subtypes
            ]
            for column in self.columns
            if column.rates
        }
        names = list(map(site_vocabulary().name, self.subtypes))
        return interval_chart("Hidden rates by source", names, series, "Hidden rate") if len(series) > 1 else None
