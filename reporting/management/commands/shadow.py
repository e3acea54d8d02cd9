from typing import Any

from reporting.drafting.requests import ShadowRequest
from reporting.drafting.shadows import score_of
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = ShadowRequest

    def run(self, **options: Any) -> Any:
        score = score_of(shadow := super().run(**options), None)
        figures = {name: own and own.as_json() for name in ("errors", "less_shown") for own in [getattr(score, name)]}
        summary = f"{shadow.model} {'has stopped' if shadow.stopped else 'drafts in the shadow'}."
        if score.errors:
            summary += f" Significant errors a report, on {score.studies:,} signed ones: {score.errors}."
        return {"model": shadow.model.name, "studies": score.studies, **figures, "summary": summary}
