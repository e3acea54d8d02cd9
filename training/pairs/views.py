from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.http import content_disposition_header

from accounts.roles import Role, UserRequest, role_required
from evaluation.estimates import wilson_interval
from storage.paging import CappedCount, page_of, tally
from storage.zip_streams import zip_pieces
from studies.access import blindings_of, dataset_or_404, datasets_for, is_blinded_in, open_studies
from studies.caching import cached_count_by, cached_for_each, count_by
from studies.findings.store import site_vocabulary
from studies.splits import Split
from training.pairs.causes import EXPLANATIONS
from training.pairs.models import Drop, Pair, PairSet, Stratum

Row = TypeVar("Row", Pair, Drop)
ByStratum = Mapping[str, Mapping[str, int]]
ANY = [("", "Any")]
MOST_COUNTED = 100
TOLERABLE_LEAK = 0.6


class PairFilter(forms.Form):
    subtype = forms.ChoiceField(required=False)
    stratum = forms.ChoiceField(required=False, choices=[*ANY, *Stratum.choices])
    split = forms.ChoiceField(
        required=False, choices=[*ANY, *((split.value, split.title()) for split in (Split.TRAIN, Split.VALIDATION))]
    )
    cause = forms.ChoiceField(
        label="Show",
        required=False,
        choices=[("", "Kept pairs"), *((str(cause), f"Dropped: {why.lower()}") for cause, why in EXPLANATIONS.items())],
    )

    def __init__(self, request: UserRequest, pair_set: PairSet) -> None:
        super().__init__(request.GET)
        slugs = pair_set.options.get("subtypes", pair_set.subtypes)
        self.fields["subtype"].choices = [*ANY, *site_vocabulary().choices(slugs)]  # type: ignore[attr-defined]
        self.user = request.user
        self.is_valid()

    def narrow(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        if self.errors:
            return rows.none()
        columns = {"subtype": "subtype", "stratum": "stratum", "split": "study__split"}
        chosen = {column: self.cleaned_data[name] for name, column in columns.items() if self.cleaned_data[name]}
        return rows.filter(study__in=open_studies(self.user), **chosen)

    def cached_count(self, kept: ByStratum, dropped: ByStratum) -> int | None:
        """How many fit, where the cached counts tell."""
        chosen = self.cleaned_data
        if self.errors or chosen["split"] or (chosen["cause"] and chosen["subtype"]):
            return None
        table, wanted = (dropped, chosen["cause"]) if chosen["cause"] else (kept, chosen["subtype"])
        rows = (row for key, row in table.items() if wanted in ("", key))
        return sum(count for row in rows for stratum, count in row.items() if chosen["stratum"] in ("", stratum))


@role_required(Role.RESEARCHER)
def pair_sets(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    page = page_of(request, dataset.pair_sets.select_related("model", "label_set"), 25)
    if is_blinded_in(request.user, dataset.name):
        hidden = blindings_of(request.user).values("study")
        pairs = {each.pk: cached_count_by(each, each.pairs.all(), "outdated", hidden=hidden) for each in page}
    else:
        pairs = cached_for_each("outdated pairs", page, lambda each: count_by(each.pairs.all(), "outdated"))
    rows = [
        (pair_set, pairs[pair_set.pk].total(), pair_set.why_outdated(pairs[pair_set.pk][True])) for pair_set in page
    ]
    return render(request, "pairs/list.html", {"dataset": dataset, "page": page, "rows": rows})


@role_required(Role.RESEARCHER)
def pair_set(request: UserRequest, pair_set_id: int) -> HttpResponse:
    shown = _pair_set_or_404(request, pair_set_id)
    form = PairFilter(request, shown)
    cause = form.cleaned_data.get("cause")
    rows = form.narrow(shown.drops.filter(cause=cause)) if cause else form.narrow(shown.pairs.all())
    hidden = blindings_of(request.user).values("study")
    kept = _by_stratum(cached_count_by(shown, shown.pairs.all(), "subtype", "stratum", hidden=hidden))
    dropped = _by_stratum(cached_count_by(shown, shown.drops.all(), "cause", "stratum", hidden=hidden))
    count = form.cached_count(kept, dropped)
    page = page_of(request, (rows.none() if count == 0 else rows).prefetch_related("study"), 20)
    pairs, drops = (sum(sum(row.values()) for row in table.values()) for table in (kept, dropped))
    withheld = is_blinded_in(request.user, shown.dataset.name)
    leaks = {} if withheld else shown.leak_by_finding()
    context = {
        "pair_set": shown,
        "dataset": shown.dataset,
        "outdated": shown.why_outdated(cached_count_by(shown, shown.pairs.all(), "outdated", hidden=hidden)[True]),
        "form": form,
        "strata": Stratum,
        "kept": kept,
        "dropped": [(each, why, dropped[each]) for each, why in EXPLANATIONS.items() if each in dropped],
        "survival": wilson_interval(pairs, pairs + drops, "nothing was tried yet"),
        "leaks": leaks,
        "withheld": withheld,
        "leaking": [finding for finding, leak in leaks.items() if (leak.value or 0) > TOLERABLE_LEAK],
        "dropped_because": EXPLANATIONS.get(cause or "", ""),
        "page": page,
        "count": tally(rows, MOST_COUNTED) if count is None else CappedCount(count),
    }
    return render(request, "pairs/pair_set.html", context)


@role_required(Role.RESEARCHER)
def export(request: UserRequest, pair_set_id: int) -> StreamingHttpResponse:
    exported = _pair_set_or_404(request, pair_set_id)
    from training.pairs.export import files_with_images

    pieces = zip_pieces(files_with_images(PairFilter(request, exported).narrow(exported.pairs.all())))
    disposition = content_disposition_header(as_attachment=True, filename=f"pairs-{exported.pk}.zip")
    return StreamingHttpResponse(pieces, content_type="application/zip", headers={"Content-Disposition": disposition})


def _pair_set_or_404(request: UserRequest, pair_set_id: int) -> PairSet:
    return get_object_or_404(PairSet, pk=pair_set_id, dataset__in=datasets_for(request.user))


def _by_stratum(counts: Counter[tuple[str, str]]) -> ByStratum:
    return {key: {stratum: counts[key, stratum] for stratum in Stratum.values} for key, _ in sorted(counts)}


app_name = "pairs"
urlpatterns = [
    path("datasets/<int:dataset_id>/pairs/", pair_sets, name="pair_sets"),
    path("pairs/<int:pair_set_id>/", pair_set, name="pair_set"),
    path("pairs/<int:pair_set_id>/export/", export, name="export"),
]
