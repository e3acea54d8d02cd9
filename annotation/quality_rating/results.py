"""From a quality rating's readings to its verdict on the measures."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import QuerySet

from annotation.campaigns.models import Assignment, Campaign, Kind
from annotation.quality_rating.models import Trial
from annotation.quality_rating.protocol import CHOICE, SHARE_FOR_LEFT, USABILITY
from evaluation.quality.measures import FEATURES
from evaluation.quality.models import Version
from evaluation.quality.opinions import Opinions, PairwiseChoices, Ratings
from evaluation.quality.verdict import QualityVerdict, judge_measures


@dataclass(frozen=True)
class RatingResults:
    score: str
    """What the readers' score of a method is."""
    answers: int
    readers: int
    images: int
    verdict: QualityVerdict

    def as_json(self) -> dict[str, Any]:
        def figures(estimates: dict[str, Any]) -> dict[str, Any]:
            return {name: estimate.as_json() for name, estimate in estimates.items()}

        measures = {
            name: {part: figures(getattr(one, part)) for part in ("means", "within_images", "between_methods")}
            | {"picks": one.picks, "agrees": one.agrees, "agrees_in_resamples": one.agrees_in_resamples}
            for name, one in self.verdict.measures.items()
        }
        about = {"score": self.score, "answers": self.answers, "readers": self.readers, "images": self.images}
        return about | {"methods": figures(self.verdict.readers), "best": self.verdict.best, "measures": measures}


def answered(rating: Campaign) -> QuerySet[Assignment]:
    """Those whose latest reading is an answer, and not a skip."""
    return Assignment.objects.filter(case__campaign=rating, reading__skipped=False).order_by("pk")


def results_of(rating: Campaign) -> RatingResults | None:
    """None until there is an answer."""
    rows = list(answered(rating).values_list("reader", "case__trial__left", "case__trial__right", "reading__answers"))
    if not rows:
        return None
    trials = Trial.objects.filter(case__campaign=rating)
    shown = Version.objects.filter(pk__in=trials.values("left")) | Version.objects.filter(pk__in=trials.values("right"))
    versions = {version.pk: version for version in shown.select_related("method", "image__study")}
    methods = sorted({version.method.name for version in versions.values()})
    patients = {versions[left].image_id: versions[left].image.study.patient_id for _, left, _, _ in rows}
    images = {image: index for index, image in enumerate(sorted(patients))}
    place = {
        pk: (images[version.image_id], methods.index(version.method.name))
        for pk, version in versions.items()
        if version.image_id in images
    }
    features = np.full((len(images), len(methods), len(FEATURES)), np.nan)
    for pk, at in place.items():
        features[at] = [versions[pk].measures[name] for name in FEATURES]

    opinions: Opinions
    if rating.kind == Kind.QUALITY_SCALE:
        ratings = ((reader, *place[left], float(given[USABILITY.name])) for reader, left, _, given in rows)
        opinions, score = Ratings.of(ratings, len(images), len(methods)), "Mean rating, 1 to 5"
    else:
        choices = (
            (*place[left], place[right][1], SHARE_FOR_LEFT[given[CHOICE.name]]) for _, left, right, given in rows
        )
        opinions, score = PairwiseChoices.of(choices, len(images), len(methods)), "Bradley-Terry score"
    verdict = judge_measures(methods, features, np.array([patients[image] for image in images]), opinions)
    return RatingResults(score, len(rows), len({reader for reader, *_ in rows}), len(images), verdict)
