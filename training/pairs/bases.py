"""The base responses that pairs are edited from: a model's samples, or the reports themselves."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from inference import registry
from inference.models import SOURCE_FIELDS, ReportModel, sources_of
from inference.responses import target_text
from inference.sampling import Sampling
from inference.study_inputs import inputs_of
from studies.findings.store import site_vocabulary
from studies.images.screening import Screening
from studies.models import Study
from training.pairs.config import TEMPERATURE, TOP_P
from training.pairs.editing import count_words
from training.pairs.models import REPORT, Sample
from training.pairs.schedule import SAMPLES_PER_IMAGE

if TYPE_CHECKING:
    from inference.generator import Generator

STUDIES_AT_ONCE = 48


class Bases(ExitStack):
    """The model is loaded when it is first needed, and let go at the end of the `with`."""

    def __init__(self, model: ReportModel | None, seed: int) -> None:
        super().__init__()
        self.model, self.seed, self.screening = model, seed, Screening()

    @cached_property
    def generator(self) -> "Generator":
        assert self.model is not None
        return self.enter_context(registry.load(self.model))

    @property
    def studies_at_once(self) -> int:
        """A server empties towards the end of each call of `of`, so it is given several times what fills it."""
        return 4 * self.generator.rows_at_once if self.model and registry.is_served(self.model) else STUDIES_AT_ONCE

    def count_tokens(self, text: str) -> int:
        return self.generator.count_tokens(text) if self.model else count_words(text)

    def of(self, studies: Sequence[Study], number: int) -> dict[int, str]:
        """Each study's sample of this number, drawn unless it is stored. An unreadable image has an empty one."""
        inputs = inputs_of(self.model.inputs if self.model else (), studies)
        if number == REPORT:
            reports, vocabulary = {study.pk: study.report for study in studies}, site_vocabulary()
            compared = {pk for pk, shown in inputs.items() if shown.shows_prior}
            return {
                pk: target_text(each.findings, each.impression, each.text, vocabulary, compares=pk in compared)
                for pk, each in reports.items()
            }
        draw = {"model": self.model, "seed": self.seed, "number": number}
        texts = dict(Sample.objects.current().filter(study__in=studies, **draw).values_list("study", "text"))
        texts |= {study.pk: "" for study in studies if not self.screening.passes(study)}
        if missing := [shown for pk, shown in inputs.items() if pk not in texts]:
            sampling = Sampling(1, TEMPERATURE, TOP_P, self.seed * SAMPLES_PER_IMAGE + number)
            for answers in self.generator.answer(missing, sampling):
                drawn = {answer.input.study_id: answer.texts[0] for answer in answers}
                rows = [Sample(**sources_of(each.input), text=each.texts[0], **draw) for each in answers]
                Sample.objects.bulk_create(
                    rows, update_conflicts=True, unique_fields=["study", *draw], update_fields=["text", *SOURCE_FIELDS]
                )
                texts |= drawn
        return texts
