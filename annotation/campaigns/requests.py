"""What every kind of campaign is set up with."""

import random
from argparse import ArgumentParser
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.forms import Textarea
from django.utils import timezone

from accounts.models import User
from annotation.campaigns.membership import users_named
from annotation.campaigns.models import Campaign
from errors import UserError
from evaluation.reports.leakage import leaked_patients
from inference.models import Draft, ReportModel
from jobs.lifecycle import one_at_a_time
from studies.datasets.models import StudyQuerySet
from studies.models import Dataset, Study
from usecases.commands import RequestCommand
from usecases.requests import Request, Rows, option

RADIOLOGISTS = Rows(
    lambda _: User.objects.filter(Q(is_radiologist=True) | Q(is_superuser=True), is_active=True).order_by("username"),
    lambda _, username: users_named([username])[0],
    "username",
)


def readers_per_case_option(default: int | None) -> Any:
    return option("With none or 0, everyone reads every case.", default=default)


def adjudicators_option() -> Any:
    return option("They decide where readers disagree, and can be added later.", default=(), rows=RADIOLOGISTS)


class CampaignRequest(Request):
    name: str = option("Readers see it.", default="", empty="A numbered one")
    readers: Sequence[User] = option(
        "Others can be added or invited by link afterwards.", default=(), rows=RADIOLOGISTS
    )
    readers_per_case: int | None = readers_per_case_option(None)
    seed: int = option(default=0)
    instructions: str = option("Shown beside every case.", default="", for_form={"widget": Textarea({"rows": 3})})

    def open(self) -> Campaign:
        raise NotImplementedError

    def describe_sample(self) -> dict[str, Any]:
        """What its command prints."""
        raise NotImplementedError

    def shared_fields(self) -> dict[str, Any]:
        return {"instructions": self.instructions, "seed": self.seed, "readers_per_case": self.readers_per_case or None}

    @transaction.atomic
    def carry_out(self, user: User | None) -> Campaign:
        one_at_a_time(user)
        lately = Campaign.objects.filter(created__gt=timezone.now() - timedelta(minutes=1), request__isnull=False)
        if user and (same := next((each for each in lately if each.request == self.as_json()), None)):
            return same  # A second click.
        campaign = self.open()
        Campaign.objects.filter(pk=campaign.pk).update(request=self.as_json())
        return campaign


class CampaignCommand(RequestCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--preview", action="store_true", help="Describe the sample, and set nothing up.")

    def run(self, **options: Any) -> Any:
        request = self.request(options).checked()
        sample = request.describe_sample()
        if options["preview"]:
            return sample
        campaign = request.carry_out(None)
        return sample | {"name": campaign.name, "url": campaign.get_absolute_url()}

    def describe(self, result: Any) -> str:
        outcome = f"Opened {result['name']} at {result['url']}" if "name" in result else "The sample"
        return f"{outcome}: {result['cases']} cases."


def drafted_sample(dataset: Dataset, models: Sequence[ReportModel], among: StudyQuerySet, seed: int) -> list[Study]:
    """In random order, one study of each patient that all the models have drafted. None was fitted on them."""
    studies = among.with_frontal()
    for model in models:
        studies = studies.filter(pk__in=Draft.objects.current().filter(model=model.pk or 0).values("study"))
    if not (found := list(studies.only("patient").order_by("key"))):
        raise UserError(
            f"No such study of {dataset} has a draft by {' and '.join(map(str, models))}. Write drafts first."
        )
    if leaking := [model for model in models if leaked_patients(model, dataset, studies)]:
        raise UserError(f"{leaking[0]} was fitted on some of these patients. Choose the test split.")
    random.Random(seed).shuffle(found)
    return list({study.patient_id: study for study in found}.values())
