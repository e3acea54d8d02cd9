"""Several label sets fused into one, and each way of fusing judged against adjudication."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from django.db.models import QuerySet, Sum

from errors import UserError
from evaluation.bootstrap import Resamples
from evaluation.estimates import Estimate
from evaluation.references import voting
from evaluation.references.kappa import cohen_kappa
from evaluation.references.opinions import read_opinions
from evaluation.votes import ABSENT, LABEL_OF, NO_OPINION, UNMENTIONED, Votes, levels
from studies.findings import Subtype
from studies.labels.models import LabelSetKind
from studies.labels.outdating import inherit_outdated
from studies.labels.store import save_label_set
from studies.models import LabelSet, Source, Study, StudyLabels

METHODS = {
    "or": "OR",
    "and": "AND",
    "majority": "Majority",
    "dawid-skene": "Dawid-Skene",
    "mace": "MACE",
    "neural": "Neural",
}
RULES = {
    "or": voting.fuse_or,
    "and": voting.fuse_and,
    "majority": voting.majority,
    "dawid-skene": voting.dawid_skene,
    "mace": voting.mace,
}
FEWEST_ADJUDICATED = 10


class Fusion:
    """Over the studies that any reader read; each is fused from the readers who read it."""

    def __init__(
        self,
        readers: Sequence[LabelSet],
        adjudication: LabelSet | None = None,
        studies: QuerySet[Study] | None = None,
        findings: Iterable[str] = (),
    ) -> None:
        if len(readers) < 2 or adjudication in readers:
            raise UserError("Fusion needs at least two label sets, and the adjudication cannot be one of them.")
        self.readers, self.adjudication = readers, adjudication
        self.opinions = read_opinions([*readers, *filter(None, [adjudication])], studies, findings)
        self.read = self.opinions.covered[: len(readers)].any(axis=0)
        self.judged = self.opinions.covered[-1, self.read] & (adjudication is not None)
        self.patients = self.opinions.patients[self.read]

    def obstacle(self, method: str) -> str:
        """Why the method cannot be used, if it cannot."""
        if not self.read.any():
            return "the label sets are empty"
        if method == "neural" and len(np.unique(self.patients[self.judged])) < FEWEST_ADJUDICATED:
            return f"it learns from adjudicated labels of at least {FEWEST_ADJUDICATED} patients"
        return ""

    def fused(self, finding: str, method: str) -> Votes:
        votes = self.opinions.votes[finding][:, self.read]
        readers = votes[: len(self.readers)]
        if method == "neural":
            fused = voting.neural(levels(readers), levels(votes[-1]), self.patients)
        else:
            fused = RULES[method](levels(readers))
        return np.where((readers < ABSENT).all(axis=0), UNMENTIONED, fused).astype(np.int8)

    def kappas(self, methods: Iterable[str] = METHODS) -> dict[str, dict[str, Estimate]]:
        """Cohen's κ against adjudication, by method and finding."""
        resamples = Resamples(self.patients[self.judged])

        def kappa(finding: str, method: str) -> Estimate:
            if obstacle := self.obstacle(method):
                return Estimate.undefined(obstacle)
            truth, fused = self.opinions.votes[finding][-1, self.read], self.fused(finding, method)
            return cohen_kappa(levels(fused[self.judged]), levels(truth[self.judged]), resamples)

        return {method: {finding: kappa(finding, method) for finding in self.opinions.findings} for method in methods}


def adjudication_of(readers: Sequence[LabelSet]) -> LabelSet | None:
    """The label set `adjudicated` of the readers' own reader study, else the dataset's only one of such a name."""
    named = readers[0].dataset.label_sets.filter(name__icontains="adjudicat").exclude(source=Source.MODEL)
    candidates = [one for one in named if one not in readers and one.kind != LabelSetKind.FUSION]
    own = [one for one in candidates if readers[0].name.startswith(one.name.rpartition("/")[0] + "/")] or candidates
    return own[0] if len(own) == 1 else None


def save_fusion(fusion: Fusion, method: str, name: str) -> LabelSet:
    """It may replace an earlier fusion of this name, but nobody's own labels."""
    readers, dataset, name = fusion.readers, fusion.readers[0].dataset, name.strip()
    if not 0 < len(name) <= 255:
        raise UserError("Give the new label set a name of 1 to 255 characters.")
    existing = dataset.label_sets.filter(name=name).first()
    if existing and (existing.kind != LabelSetKind.FUSION or existing in fusion.opinions.label_sets):
        raise UserError(f"{dataset} already has a label set {name!r}. Choose another name.")
    if obstacle := fusion.obstacle(method):
        remedy = "Name a label set that has them as the adjudication" if method == "neural" else "Choose others"
        raise UserError(f"{METHODS[method]} fusion is not possible: {obstacle}. {remedy}.")
    sources = {reader.source for reader in readers}
    fused = save_label_set(
        dataset,
        name,
        sources.pop() if len(sources) == 1 else Source.IMAGE,
        _rows(fusion, method),
        findings=fusion.opinions.findings,
        kind=LabelSetKind.FUSION,
        labeler=f"fusion: {METHODS[method]} of {', '.join(map(str, readers))}"[:255],
        simulated=any(reader.simulated for reader in readers),
        for_hidden_rates=all(reader.for_hidden_rates for reader in readers),
        draft_in_view=any(reader.draft_in_view for reader in readers),
        chosen_sample=any(reader.chosen_sample for reader in readers),
    )
    inherit_outdated(fused, readers)
    return fused


def _rows(fusion: Fusion, method: str) -> list[StudyLabels]:
    opinions, read = fusion.opinions, fusion.read
    strata, populations = opinions.strata[read].tolist(), _populations(fusion.readers)
    sizes = Counter(strata)
    rows = [
        StudyLabels(study_id=study, stratum=stratum, weight=populations.get(stratum, sizes[stratum]) / sizes[stratum])
        for study, stratum in zip(opinions.study_ids[read].tolist(), strata, strict=True)
    ]
    for finding in opinions.findings:
        grades = opinions.grade_names(finding)
        highest_grades = opinions.grades[finding][: len(fusion.readers), read].max(axis=0).tolist()
        for row, vote, grade in zip(rows, fusion.fused(finding, method).tolist(), highest_grades, strict=True):
            if vote not in (UNMENTIONED, NO_OPINION):
                row.labels[finding] = LABEL_OF[vote]
            if vote > ABSENT:
                row.subtypes.append(Subtype(finding, grades[grade]).slug)
    return rows


def _populations(readers: Sequence[LabelSet]) -> dict[str, float]:
    """How many studies each stratum stands for. A reader's own weights fit only the share of it that they read."""
    totals = StudyLabels.objects.filter(label_set__in=readers).exclude(stratum="").values("label_set", "stratum")
    return dict(totals.annotate(population=Sum("weight")).order_by("population").values_list("stratum", "population"))
