"""Setting up a rating of drafts."""

import re
from collections.abc import Sequence
from typing import Any

from django.urls import reverse

from accounts.models import User
from annotation.campaigns.membership import check_settings, open_campaign, unused_name
from annotation.campaigns.models import Campaign, Case, Kind
from annotation.campaigns.requests import CampaignRequest, drafted_sample
from annotation.draft_rating.models import ORIGINAL, DraftRating, Matchup
from errors import UserError
from evaluation.reports.requests import scorers_option
from evaluation.reports.scorers.scorer import LEARNED_SCORERS, RADEVAL
from inference.models import ReportModel
from inference.requests import MODELS
from jobs.models import Queue, Result
from jobs.running import RunningJob
from storage.batching import batches
from studies.access import datasets_for
from studies.findings.store import site_vocabulary
from studies.models import Report, Study
from studies.reports.cleaning import cleaned_sections
from studies.reports.sentences import sentence_spans
from studies.requests import SPLITS, OnDataset
from usecases.forms import launch_page
from usecases.requests import JobRequest, Rows, option

_DENYING_LEAD = re.compile(r"(?:no|without|negative)\b[^.:]*:$", re.I)


def in_one_form(findings: str, impression: str, text: str = "") -> list[str]:
    """Sentences that do not tell who wrote them.

    They have no headings, numbers, capitals or repeats, nor the comparisons, calls and placeholders of a real report.
    """
    whole, sentences, lead = "\n\n".join(cleaned_sections(findings, impression, text, site_vocabulary())), {}, ""
    for start, end in sentence_spans(whole):
        words = " ".join(whole[start:end].split())
        if words.endswith(":"):
            lead = f"{words[:-1]} " if _DENYING_LEAD.search(words) else ""
            continue
        words = lead + words[2:].lower() if lead and words.startswith("- ") else words.removeprefix("- ")
        words = words.capitalize() if words.isupper() else words[0].upper() + words[1:]
        sentences[words.lower().rstrip(".")] = words if words.endswith((".", "?")) else f"{words}."
    return list(sentences.values())


@launch_page(
    "draft-rating", "Radiologists", 25, "Have drafts rated", button="Open the rating",
    main=("dataset", "name", "model", "against", "size", "readers", "instructions"),
)  # fmt: skip
class DraftRatingRequest(OnDataset, CampaignRequest):
    """Radiologists compare two reports of an image, without knowing who wrote which."""

    model: ReportModel = option("Its drafts must have been written.", rows=MODELS)
    against: ReportModel | None = option(default=None, rows=MODELS, empty=ORIGINAL.capitalize())
    size: int = option("One a patient.", default=50, label="Cases", least=1, most=2000)
    split: str = option(default="test", choices=SPLITS)
    simulated: bool = False

    @property
    def models(self) -> list[ReportModel]:
        return list(filter(None, (self.model, self.against)))

    def draw(self) -> list[Study]:
        if self.model == self.against:
            raise UserError(f"That sets {self.model} against itself. Choose another, or the original report.")
        studies = self.dataset.studies.in_split(self.split)
        return drafted_sample(self.dataset, self.models, studies if self.against else studies.with_report(), self.seed)[
            : self.size
        ]

    def describe_sample(self) -> dict[str, Any]:
        return {"cases": len(self.draw())}

    def open(self) -> Campaign:
        from annotation.draft_rating.scoring import PlainScores, add_scores

        sources = [self.model.name, self.against.name if self.against else ORIGINAL]
        about = {
            "name": self.name.strip() or unused_name("rating"),
            "dataset": self.dataset,
            "simulated": self.simulated,
        }
        rating = DraftRating(kind=Kind.DRAFT_RATING, sources=sources, **about, **self.shared_fields())
        check_settings(rating)
        ids, matchups = [study.pk for study in self.draw()], []
        reports = Report.objects.in_bulk(ids)
        drafts = [
            {each.study_id: each for each in model.drafts.current().filter(study__in=ids)} for model in self.models
        ]
        for number, pk in enumerate(ids):  # The sample's order is random, so taking turns is too.
            original = (
                in_one_form(reports[pk].findings, reports[pk].impression, reports[pk].text) if pk in reports else []
            )
            texts = [*(in_one_form(own[pk].findings, own[pk].impression) for own in drafts), original][:2]
            swapped = bool(number % 2)
            case = Case(study_id=pk, stratum=f"A: {sources[swapped]}"[:255])
            matchups.append(
                Matchup(case=case, sentences=texts, reference=" ".join(original), scores=[{}, {}], swapped=swapped)
            )
        add_scores(matchups, PlainScores())
        open_campaign(rating, [each.case for each in matchups], self.readers)
        Matchup.objects.bulk_create(matchups, batch_size=500)
        return rating

    def carry_out(self, user: User | None) -> Campaign:
        rating = super().carry_out(user)
        if user:
            RatingScoresRequest(rating=DraftRating.objects.get(pk=rating.pk)).submit(user)
        return rating


DRAFT_RATINGS = Rows(
    lambda user: DraftRating.objects.filter(dataset__in=datasets_for(user)),
    lambda _, name: DraftRating.objects.get(pk=Campaign.objects.filter(kind=Kind.DRAFT_RATING).named(name).pk),
)


@launch_page("score-rating", "Evaluation", 25, "Score rated drafts")
class RatingScoresRequest(JobRequest):
    """Add the learned metrics to those that a rating of drafts ranks."""

    kind, queue = "score_rating", Queue.GPU

    rating: DraftRating = option(flag="RATING", rows=DRAFT_RATINGS)
    scorers: Sequence[str] = scorers_option()

    def title(self) -> str:
        return f"Score the reports of {self.rating}"

    def filed_under(self, user: User | None) -> str:
        return self.rating.dataset.name

    def run(self, job: RunningJob) -> Result:
        from annotation.draft_rating.scoring import add_scores
        from evaluation.reports.learned_scorers import load_scorers

        missing: dict[str, str] = {}
        matchups = list(Matchup.objects.filter(case__campaign=self.rating))
        for scorer in load_scorers([*LEARNED_SCORERS, *(f"{RADEVAL}{name.lower()}" for name in self.scorers)], missing):
            for batch in batches(job.track(f"Scoring with {scorer.name}", matchups, len(matchups)), 50):
                add_scores(batch, scorer)
                Matchup.objects.bulk_update(batch, ["scores"])
        DraftRating.objects.filter(pk=self.rating.pk).update(missing_scorers=missing)
        url = reverse("draft_rating:results", args=[self.rating.pk])
        return {"unavailable": missing, "url": url, "summary": f"Scored the reports of {self.rating}."}
