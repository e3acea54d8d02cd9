from typing import Any

from django.apps import AppConfig


class ReportingConfig(AppConfig):
    name = "reporting"

    def ready(self) -> None:
        from jobs.lifecycle import job_ended
        from studies.derived import sources_changed

        job_ended.connect(_draft_imported)
        sources_changed.connect(_follow_arrivals)


def _follow_arrivals(studies: list[int], **_: Any) -> None:
    from reporting.review.enlisting import follow_arrivals

    follow_arrivals(studies)


def _draft_imported(job: Any, **_: Any) -> None:
    from studies.models import Import

    if Import.objects.filter(job=job).exists():
        from reporting.drafting.starting import draft_imported  # Late, since it would slow every command's start.

        draft_imported(job)
