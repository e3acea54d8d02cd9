"""What the templates of results show, as data to cache. `{% load references %}` puts them on any page."""

from collections.abc import Sequence
from typing import Any

from django.urls import reverse
from django.utils.http import urlencode

from evaluation.references.agreement import Agreement
from evaluation.references.fusion import METHODS, Fusion
from evaluation.references.omissions import OmissionRow, OmissionTable, reference_studies
from evaluation.references.rates import COUNTS, RATES
from evaluation.references.wording import (
    STATISTICS,
    agreement_basis,
    described,
    kappa_form,
    lacking_note,
    omission_basis,
)
from evaluation.votes import Uncertain
from studies.findings import TARGET_FINDINGS
from studies.models import LabelSet, Source

MOST_CHART_ROWS = 40
MOST_PAIRWISE_SETS = 10
FINDINGS_ACROSS = 5


def address(route: str, label_set: LabelSet, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{reverse(route, args=[label_set.dataset_id])}?{urlencode(given, doseq=True)}"


def omission_panel(table: OmissionTable) -> dict[str, Any]:
    from evaluation.charts import interval_chart

    rows = [row for row in table.rows() if row.finding != "no_finding"]
    query = {"reports": table.reports.pk, "reference": table.reference.pk, "uncertain": table.uncertain, "by": table.by}

    def line(row: OmissionRow) -> dict[str, Any]:
        cell = address("references:omission_studies", table.reports, **query, finding=row.finding, group=row.group)
        counts = {name: {"size": getattr(row.figures, name), "url": f"{cell}&count={name}"} for name in COUNTS}
        rates = [
            {"value": getattr(row.figures, name), "raw": row.figures.raw.get(name), "of": (counts[part], counts[whole])}
            for name, (part, whole, _) in RATES.items()
        ]
        return {"row": row, "counts": counts, "rates": rates}

    charted = [row for row in rows if row.figures.omission_rate.value is not None][:MOST_CHART_ROWS]
    names = [": ".join(filter(None, (table.opinions.vocabulary.name(row.finding), row.group[:30]))) for row in charted]
    series = {
        "Omission rate": [row.figures.omission_rate for row in charted],
        "Hidden rate": [row.figures.hidden_rate for row in charted],
    }
    only = table.opinions.findings if len(table.opinions.findings) == 1 else None
    return {
        "reports": table.reports,
        "reference": table.reference,
        "lines": [line(row) for row in rows],
        "chart": interval_chart("Omission and hidden rates", names, series, "Rate") if charted else None,
        "basis": omission_basis(table),
        "lacking": lacking_note(table.opinions),
        "csv_url": address("references:omissions_csv", table.reports, **query, finding=only),
        **_for_training(table, rows),
    }


def _for_training(table: OmissionTable, rows: Sequence[OmissionRow]) -> dict[str, Any]:
    """The training form, with the hidden rate of each finding that has one: of the paper's three, if any is here."""
    reference = table.reference
    if reference.source != Source.IMAGE or not reference.for_hidden_rates:
        return {}
    allowed = reference_studies(reference)
    if without_test := allowed.count() < reference.rows.count():
        allowed = allowed if table.studies is None else allowed.filter(pk__in=table.studies.values("pk"))
        rows = OmissionTable(table.reports, reference, allowed, table.uncertain, "", table.opinions.findings).rows()
    rates = {row.finding: row.figures.hidden_rate.value for row in rows if not row.group and row.figures.positive}
    usable = {finding: rate for finding, rate in rates.items() if rate is not None and rate < 1}
    usable = {finding: rate for finding, rate in usable.items() if finding in TARGET_FINDINGS} or usable
    query = {
        "dataset": reference.dataset.name,
        "method": "pu-dpo",
        "label_set": table.reports.pk if table.reports.source == Source.REPORT else "",
        "subtypes": list(usable),
        "rate_source": "typed",
        "rate_reference": reference.pk,
        "hidden_rates": ", ".join(f"{finding}={rate:.4f}" for finding, rate in usable.items()),
    }
    url = f"{reverse('admin:launch', args=['train'])}?{urlencode(query, doseq=True)}"
    return {"training_url": url, "without_test": without_test} if usable else {}


def agreement_panel(agreement: Agreement) -> dict[str, Any]:
    opinions, statistic, sets = agreement.opinions, agreement.statistic, agreement.opinions.label_sets
    panel: dict[str, Any] = {
        "statistic": STATISTICS[statistic],
        "between": f"between {sets[0]} and {sets[1]}" if len(sets) == 2 else f"among {len(sets)} label sets",
        "forms": [kappa_form(statistic, uncertain) for uncertain in Uncertain],
        "lines": [(finding, [agreement.kappa(finding, form) for form in Uncertain]) for finding in opinions.findings],
        "basis": agreement_basis(agreement),
        "lacking": lacking_note(opinions),
        "csv_url": address("references:agreement_csv", sets[0], sets=_ids(sets)),
    }
    if 2 < len(sets) <= MOST_PAIRWISE_SETS:
        panel["pair_findings"] = findings = opinions.findings[:FINDINGS_ACROSS]
        columns = [agreement.pairwise(finding, Uncertain.BETWEEN) for finding in findings]
        panel["pair_lines"] = [
            (pair, address("references:agreement", pair[0], sets=_ids(pair)), kappas)
            for pair, *kappas in zip(agreement.pairs(), *columns, strict=True)
        ]
    return panel


def fusion_panel(fusion: Fusion) -> dict[str, Any]:
    readers, adjudication = fusion.readers, fusion.adjudication
    panel = {
        "readers": readers,
        "adjudication": adjudication,
        "methods": {method: name for method, name in METHODS.items() if not fusion.obstacle(method)},
        "save_url": reverse("references:fuse", args=[readers[0].dataset_id]),
    }
    if adjudication is None:
        return panel
    kappas = fusion.kappas()
    return panel | {
        "names": list(METHODS.values()),
        "lines": [(finding, [kappas[method][finding] for method in METHODS]) for finding in fusion.opinions.findings],
        "reference": described(adjudication),
        "studies": int(fusion.judged.sum()),
        "csv_url": address("references:fusion_csv", adjudication, sets=_ids(readers), adjudication=adjudication.pk),
    }


def _ids(label_sets: Sequence[LabelSet]) -> list[int]:
    return [label_set.pk for label_set in label_sets]
