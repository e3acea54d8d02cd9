"""Setting up a rating of image quality."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from django.forms import RadioSelect

from accounts.models import User
from annotation.campaigns.membership import check_settings, open_campaign, unused_name
from annotation.campaigns.models import Campaign, Case
from annotation.campaigns.requests import CampaignRequest
from annotation.quality_rating.models import MODES, Trial
from errors import UserError
from evaluation.quality.models import ORIGINAL, Version
from studies.requests import OnDataset
from usecases.forms import launch_page
from usecases.requests import option

MOST_CASES = 20_000
MOST_METHODS = 20


@dataclass(frozen=True)
class Draw:
    methods: list[str]
    available: int
    """Images that have a version by each of the methods."""
    images: int
    trials: list[Trial]


@launch_page(
    "quality-rating", "Radiologists", 30, "Set up a quality rating", button="Open the rating",
    main=("dataset", "name", "mode", "methods", "images", "readers", "instructions"),
    preview="quality_rating/preview.html",
)  # fmt: skip
class RatingRequest(OnDataset, CampaignRequest):
    """Have radiologists judge processed images, without knowing which method made them."""

    mode: str = option(
        default="choice",
        label="How they answer",
        choices={"choice": "Choose between two versions, side by side", "scale": "Rate each version from 1 to 5"},
        for_form={"widget": RadioSelect},
    )
    methods: Sequence[str] = option(
        "“original” is one too. By default all others, since every full-reference measure picks it by definition.",
        default=(),
        separator="\n",
    )
    images: int = option(default=20, least=1)

    def draw(self) -> Draw:
        methods = self._methods()
        versions = Version.objects.filter(method__dataset=self.dataset, method__name__in=methods)
        by_image = defaultdict(list)
        for pk, image, study in versions.order_by("image", "method").values_list("pk", "image", "image__study"):
            by_image[image, study].append(pk)
        shared = [(study, own) for (_, study), own in by_image.items() if len(own) == len(methods)]
        if not shared:
            raise UserError(f"No image has a version by each of {', '.join(methods)}. Choose fewer methods.")
        chance = random.Random(self.seed)
        sample = chance.sample(shared, min(self.images, len(shared)))
        shown_at_once = 2 if self.mode == "choice" else 1
        # Each two methods change sides from one image to the next, so that a reader's leaning to one side cancels out.
        first_sides = [chance.choice((1, -1)) for _ in combinations(methods, shown_at_once)]
        if len(sample) * len(first_sides) > MOST_CASES:
            raise UserError(f"That makes more than {MOST_CASES:,} cases. Choose fewer images or methods.")
        trials = []
        for number, (study, own) in enumerate(sample):
            for shown, side in zip(combinations(own, shown_at_once), first_sides, strict=True):
                left, right, *_ = (*shown[:: side * (-1) ** number], None)
                trials.append(Trial(case=Case(study_id=study), left_id=left, right_id=right))
        return Draw(methods, len(shared), len(sample), trials)

    def preview(self, user: User) -> dict[str, Any]:
        return {"draw": self.draw()}

    def describe_sample(self) -> dict[str, Any]:
        draw = self.draw()
        return {"methods": draw.methods, "images": draw.images, "cases": len(draw.trials)}

    def open(self) -> Campaign:
        name = self.name.strip() or unused_name("quality")
        rating = Campaign(kind=MODES[self.mode], name=name, dataset=self.dataset, **self.shared_fields())
        check_settings(rating)
        trials = self.draw().trials
        open_campaign(rating, [trial.case for trial in trials], self.readers)
        Trial.objects.bulk_create(trials, batch_size=1000)
        return rating

    def _methods(self) -> list[str]:
        known = list(self.dataset.quality_methods.exclude(versions=None).values_list("name", flat=True))
        if not known:
            raise UserError(f"{self.dataset} has no processed images. Degrade some, or import processed versions.")
        if unknown := [name for name in self.methods if name not in known]:
            raise UserError(f"{self.dataset} has no method {unknown[0]!r}. Choose from {', '.join(known)}.")
        processed = [name for name in known if name != ORIGINAL]
        methods = list(dict.fromkeys(self.methods)) or (processed if len(processed) > 1 else known)
        if not 2 <= len(methods) <= MOST_METHODS:
            raise UserError(f"Choose between 2 and {MOST_METHODS} methods to compare, from {', '.join(known)}.")
        return methods
