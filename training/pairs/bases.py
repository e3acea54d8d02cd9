"""The base responses that pairs are edited from: a model's samples, or the reports themselves."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from inference import registry
from inference.models import ReportModel
from inference.responses import target_text
from inference.sampling import Sampling
from studies.models import Study
from training.pairs.filters import count_words
from training.pairs.models import REPORT, Sample
from training.pairs.recipe import TEMPERATURE, TOP_P
from training.pairs.schedule import SAMPLES_PER_IMAGE

if TYPE_CHECKING:
    from inference.writing import BaseWriter

STUDIES_AT_ONCE = 48


class Bases(ExitStack):
    """The model is loaded when it is first needed, and let go at the end of the `with`."""

    def __init__(self, model: ReportModel | None, seed: int) -> None:
        super().__init__()
        self.model, self.seed = model, seed

    @cached_property
    def writer(self) -> "BaseWriter":
        assert self.model is not None
        return self.enter_context(registry.load(self.model))

    @property
    def studies_at_once(self) -> int:
        """A server empties towards the end of each call of `of`, so it is given several times what fills it."""
        return 4 * self.writer.rows_at_once if self.model and registry.is_served(self.model) else STUDIES_AT_ONCE

    def count_tokens(self, text: str) -> int:
        return self.writer.count_tokens(text) if self.model else count_words(text)

    def of(self, studies: Sequence[Study], number: int) -> dict[int, str]:
        """Each study's sample of this number, drawn unless it is stored."""
        if number == REPORT:
            return {study.pk: target_text(study.report.findings, study.report.impression) for study in studies}
        draw = {"model": self.model, "seed": self.seed, "number": number}
        texts = dict(Sample.objects.filter(study__in=studies, **draw).values_list("study", "text"))
        if missing := [study.frontal_image for study in studies if study.pk not in texts and study.frontal_image]:
            sampling = Sampling(1, TEMPERATURE, TOP_P, self.seed * SAMPLES_PER_IMAGE + number)
            for answers in self.writer.answer(missing, sampling):
                drawn = {answer.image.study_id: answer.texts[0] for answer in answers}
                rows = [Sample(study_id=study, text=text, **draw) for study, text in drawn.items()]
                Sample.objects.bulk_create(rows, ignore_conflicts=True)
                texts |= drawn
        return texts
