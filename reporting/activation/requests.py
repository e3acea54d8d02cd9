"""Making a model the one that drafts a dataset's new studies, and undoing that."""

from dataclasses import replace
from typing import Self

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from errors import UserError
from inference.models import Activation, ReportModel, current_activation
from inference.requests import MODELS
from reporting.drafting.starting import draft_soon
from studies.models import Dataset
from studies.requests import OnDataset
from usecases.requests import option

LONGEST_REASON = 2000


class ActivationRequest(OnDataset):
    """Make a model the one that drafts a dataset's new studies. With none, they reach the worklist without drafts."""

    model: ReportModel | None = option(default=None, rows=MODELS)
    reason: str = option("Needed if the model is worse, or was never evaluated.", default="")
    evidence: str = ""
    replaces: int | None = None
    """The activation that the evidence compares it with."""

    def validate(self, user: User | None) -> Self:
        from reporting.activation.comparison import comparison_of

        dataset, model = self.dataset, self.model
        reason, former, evidence = self.reason.replace("\0", "").strip(), current_activation(dataset), ""
        if former and former.model == model:
            raise UserError(
                f"{model} is active on {dataset} already." if model else f"{dataset} gets no drafts already."
            )
        if len(reason) > LONGEST_REASON:
            raise UserError(f"The reason has {len(reason):,} characters. Keep it to {LONGEST_REASON:,}.")
        if model:
            if not model.backbone:
                raise UserError(
                    f"{model} has only drafts that were made elsewhere, and can write none. Choose another."
                )
            comparison = comparison_of(model, former.model if former else None, dataset, user)
            if comparison.needs_reason and not reason:
                raise UserError(f"{comparison.sentence} To make it active all the same, write down the reason.")
            evidence = comparison.sentence
        return replace(self, reason=reason, evidence=evidence, replaces=former.pk if former else None)

    def carry_out(self, user: User | None) -> Activation:
        with transaction.atomic():
            refuse_if_changed(self.dataset, self.replaces)
            choice = {"model": self.model, "evidence": self.evidence, "reason": self.reason}
            activation = self.dataset.activations.create(**choice, created_by=user)
        draft_soon(self.dataset)
        return activation


def undo(dataset: Dataset, user: User | None = None) -> Activation:
    """The choice before it holds again. Drafts that are on the worklist stay, under their model's name."""
    with transaction.atomic():
        _hold(dataset)
        if (activation := current_activation(dataset)) is None:
            raise UserError(f"No model was made active on {dataset}, so there is nothing to undo.")
        activation.undone, activation.undone_by = timezone.now(), user
        activation.save()
    draft_soon(dataset)
    return activation


def refuse_if_changed(dataset: Dataset, seen: int | None) -> None:
    """Within a transaction: no other choice can come between this check and its end."""
    _hold(dataset)
    latest = current_activation(dataset)
    if (latest.pk if latest else None) != seen:
        raise UserError(f"The active model of {dataset} has changed meanwhile. Look again before you change it.")


def _hold(dataset: Dataset) -> None:
    Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)
