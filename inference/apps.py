from typing import Any

from django.apps import AppConfig


class InferenceConfig(AppConfig):
    name = "inference"

    def ready(self) -> None:
        from studies.derived import sources_changed

        sources_changed.connect(_follow_sources)


def _follow_sources(studies: list[int], **_: Any) -> None:
    from inference.study_inputs import follow_sources  # Late, since it would slow every command's start.

    follow_sources(studies)
