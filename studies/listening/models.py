from django.db import models
from django.utils import timezone

from studies.datasets.models import Dataset


class RefusedMessage(models.Model):
    """Something that the listener turned away. Nothing of its content is kept."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="refused_messages")
    time = models.DateTimeField(default=timezone.now)
    protocol = models.CharField(max_length=5)
    address = models.TextField()
    reason = models.TextField()


class AnnouncedMerge(models.Model):
    """An ADT A40. It becomes a conflict, for a person to settle, once both patients have a study."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="announced_merges")
    handle = models.CharField(max_length=16, db_index=True, help_text="Of the id that stays.")
    former_handle = models.CharField(max_length=16)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "handle", "former_handle"], name="one_merge")]
