from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone


class User(AbstractUser):
    """A person may hold several roles. An administrator (Django's superuser) holds them all."""

    is_radiologist = models.BooleanField("radiologist", default=False, help_text="Reads cases and audits pairs.")
    is_researcher = models.BooleanField("researcher", default=False, help_text="Imports, trains and evaluates.")
    is_clinician = models.BooleanField("clinician", default=False, help_text="Reviews drafts beside the image.")
    has_every_dataset = models.BooleanField(
        "every dataset", default=False, help_text="Those made later too. An administrator has them all anyway."
    )


class Action(models.TextChoices):
    VIEWED = "viewed"
    CHANGED = "changed"
    SIGNED = "signed"
    EXPORTED = "exported"
    REFUSED = "refused"
    ENTERED = "entered", "Signed in"
    LEFT = "left", "Signed out"


class Entry(models.Model):
    """A line of the access log. It holds names and no foreign keys, so that it outlives what it is about."""

    time = models.DateTimeField(default=timezone.now, db_index=True)
    username = models.TextField(blank=True, help_text="Empty for a command or the scheduler.")
    action = models.CharField(max_length=10, choices=Action)
    what = models.TextField()
    dataset = models.TextField(blank=True)
    study = models.TextField(blank=True, db_index=True)
    address = models.TextField(blank=True, help_text="Of the computer that asked.")

    class Meta:
        verbose_name = "log entry"
        verbose_name_plural = "access log"
        indexes = [models.Index(fields=["username", "time"])]
