"""Storing estimates, and telling which of them are out of date."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from typing import TypeVar

from django.db import transaction

from errors import UserError
from evaluation.estimates import Estimate
from studies.caching import cached
from studies.derived import digest_of, frontal_digest
from studies.findings import Subtype
from studies.findings.store import site_vocabulary
from studies.models import LabelSet, StudyLabels
from studies.versions import versions_of
from training.hidden_rates.models import HiddenRate, RateSource, ScarCheck

Result = TypeVar("Result", HiddenRate, ScarCheck)


def labels_digest(label_set: LabelSet, reference: LabelSet | None) -> str:
    """Of all that an estimate rests on: what the sets say, and the images that they say it of."""
    sets = [label_set, *filter(None, [reference])]
    rows = StudyLabels.objects.filter(label_set__in=sets).order_by("label_set", "study")
    columns = ("study", "study__split", "labels", "subtypes", "weight", "outdated", frontal_digest())
    return cached(
        ["labels digest", versions_of([label_set.dataset, *sets])], lambda: digest_of(rows.values_list(*columns))
    )


def outdated_among(label_set: LabelSet, results: Iterable[Result]) -> list[Result]:
    """Of that label set's estimates or SCAR checks."""
    present = cache(partial(labels_digest, label_set))
    older_rules = label_set.by_older_rules
    return [each for each in results if older_rules or each.sources != present(each.reference)]


@transaction.atomic
def save_rates(
    label_set: LabelSet,
    source: str,
    rates: Sequence[HiddenRate],
    reference: LabelSet | None = None,
    stratify_by: str = "",
) -> None:
    """Each takes the place of the same source's earlier estimate."""
    for rate in rates:
        rate.label_set, rate.source, rate.reference = label_set, source, reference
        rate.stratify_by = stratify_by if rate.stratum else ""
    label_set.hidden_rates.filter(
        source=source,
        reference=reference,
        subtype__in={rate.subtype for rate in rates},
        stratify_by__in=("", stratify_by),
    ).delete()
    HiddenRate.objects.bulk_create(rates)


@transaction.atomic
def save_typed_rates(label_set: LabelSet, typed: Mapping[Subtype, float | None]) -> None:
    """None removes a subtype's rate."""
    for subtype, rate in typed.items():
        if rate is not None and not 0 <= rate < 1:
            raise UserError(
                f"The hidden rate of {site_vocabulary().noun(subtype)} is {rate}. Give one from 0 to under 1."
            )
    label_set.hidden_rates.filter(source=RateSource.TYPED, subtype__in=map(str, typed)).delete()
    given = {subtype.slug: Estimate(rate).as_json() for subtype, rate in typed.items() if rate is not None}
    save_rates(label_set, RateSource.TYPED, [HiddenRate(subtype=slug, rate=rate) for slug, rate in given.items()])


def scar_warnings(label_set: LabelSet, subtypes: Sequence[Subtype]) -> list[str]:
    checks = label_set.scar_checks.filter(finding__in={subtype.finding for subtype in subtypes})
    failing = [check for check in checks.select_related("reference") if check.fails]
    vocabulary, outdated = site_vocabulary(), outdated_among(label_set, failing)
    return [
        f"{vocabulary.name(check.finding)} fails the SCAR check against “{check.reference}” (p = {check.p_value:.2g}). "
        + check.verdict
        + " The check is out of date: run it again." * (check in outdated)
        for check in failing
    ]
