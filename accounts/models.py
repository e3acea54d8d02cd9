from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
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
    oidc_identity = models.TextField(
        "OpenID Connect identity",
        blank=True,
        help_text="The provider's issuer, a space, and its subject. It is filled in at a first sign-in there.",
    )

    reset_links = models.PositiveIntegerField(default=0, help_text="How many were made. Only the last one works.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["oidc_identity"],
                condition=~models.Q(oidc_identity=""),
                name="one_user_per_identity",
                violation_error_message="Another account has this OpenID Connect identity. Clear it there first.",
            )
        ]

    def clean(self) -> None:
        super().clean()
        if not self.pk and (namesake := User.objects.filter(username__iexact=self.username).first()):
            raise ValidationError({"username": f"There is an account {namesake} already. Choose another name."})

    @property
    def role_names(self) -> list[str]:
        held = {
            "administrator": self.is_superuser,
            "radiologist": self.is_radiologist,
            "researcher": self.is_researcher,
            "clinician": self.is_clinician,
        }
        return [name for name in held if held[name]]


class Token(models.Model):
    """A personal key to the API. Only its digest is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    expires = models.DateTimeField()
    revoked = models.DateTimeField(null=True)

    @property
    def is_valid(self) -> bool:
        return not self.revoked and self.expires > timezone.now()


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
    username = models.TextField(blank=True, help_text="Empty for a command, the scheduler or a stranger.")
    action = models.CharField(max_length=10, choices=Action)
    what = models.TextField()
    dataset = models.TextField(blank=True)
    study = models.TextField(blank=True, db_index=True)
    address = models.TextField(blank=True, help_text="Of the computer that asked.")

    class Meta:
        indexes = [models.Index(fields=["username", "time"])]
