from django.db import models

from studies.findings.vocabulary import Finding, Urgency

SLUG_LENGTH = 40


class SiteFinding(models.Model):
    """A row of the site's vocabulary. Labels name it by its slug, which therefore never changes."""

    slug = models.CharField(max_length=SLUG_LENGTH, unique=True)
    name = models.CharField(max_length=60)
    code = models.CharField(max_length=60, blank=True)
    grades = models.JSONField(default=list)
    sides = models.JSONField(default=list)
    parent = models.CharField(max_length=SLUG_LENGTH, blank=True)
    urgency = models.CharField(max_length=12)
    phrases = models.JSONField(default=list, help_text="The site's own, beside those that the rule labeler ships with.")
    edited = models.DateTimeField(null=True, help_text="Until it is, a built-in finding follows each release.")

    class Meta:
        ordering = ["pk"]
        verbose_name = "finding"

    def as_finding(self) -> Finding:
        grades, sides, phrases = map(tuple, (self.grades, self.sides, self.phrases))
        return Finding(self.slug, self.name, self.code, grades, sides, self.parent, Urgency(self.urgency), phrases)
