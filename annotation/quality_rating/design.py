"""Setting up a rating of image quality."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from django.db import transaction

from accounts.models import User
from annotation.campaigns.membership import check_settings, open_campaign, unused_name
from annotation.campaigns.models import Campaign, Case
from annotation.quality_rating.models import MODES, Trial
from errors import UserError
from evaluation.quality.models import ORIGINAL, Version
from studies.models import Dataset

MOST_CASES = 20_000
MOST_METHODS = 20


@dataclass(frozen=True)
class RatingDesign:
    dataset: Dataset
    mode: str = "choice"
    methods: Sequence[str] = ()
    """By default all but the original, which every full-reference measure picks by definition."""
    images: int = 20
    name: str = ""
    seed: int = 0
    readers_per_case: int | None = None
    instructions: str = ""


@dataclass(frozen=True)
class Draw:
    methods: list[str]
    available: int
    """Images that have a version by each of the methods."""
    images: int
    trials: list[Trial]


def draw_trials(design: RatingDesign) -> Draw:
    if design.images < 1:
        raise UserError("Ask for at least one image.")
    methods = _methods(design)
    versions = Version.objects.filter(method__dataset=design.dataset, method__name__in=methods)
    by_image = defaultdict(list)
    for pk, image, study in versions.order_by("image", "method").values_list("pk", "image", "image__study"):
        by_image[image, study].append(pk)
    shared = [(study, own) for (_, study), own in by_image.items() if len(own) == len(methods)]
    if not shared:
        raise UserError(f"No image has a version by each of {', '.join(methods)}. Choose fewer methods.")
    chance = random.Random(design.seed)
    sample = chance.sample(shared, min(design.images, len(shared)))
    shown_at_once = 2 if design.mode == "choice" else 1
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


@transaction.atomic
def set_up_rating(design: RatingDesign, readers: Iterable[User] = ()) -> Campaign:
    rating = Campaign(
        kind=MODES[design.mode],
        name=design.name.strip() or unused_name("quality"),
        dataset=design.dataset,
        instructions=design.instructions,
        seed=design.seed,
        readers_per_case=design.readers_per_case,
    )
    check_settings(rating)
    trials = draw_trials(design).trials
    open_campaign(rating, [trial.case for trial in trials], readers)
    Trial.objects.bulk_create(trials, batch_size=1000)
    return rating


def _methods(design: RatingDesign) -> list[str]:
    known = list(design.dataset.quality_methods.exclude(versions=None).values_list("name", flat=True))
    if not known:
        raise UserError(f"{design.dataset} has no processed images. Make some with `degrade` or `import_versions`.")
    if unknown := [name for name in design.methods if name not in known]:
        raise UserError(f"{design.dataset} has no method {unknown[0]!r}. Choose from {', '.join(known)}.")
    processed = [name for name in known if name != ORIGINAL]
    methods = list(dict.fromkeys(design.methods)) or (processed if len(processed) > 1 else known)
    if not 2 <= len(methods) <= MOST_METHODS:
        raise UserError(f"Choose between 2 and {MOST_METHODS} methods to compare, from {', '.join(known)}.")
    return methods
