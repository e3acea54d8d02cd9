from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inference import registry
from inference.models import ReportModel
from jobs.running import RunningJob
from studies.models import Study

STUDIES_AT_ONCE = 16


@dataclass(frozen=True)
class Embeddings:
    """The frozen encoder's view of some studies' frontal images."""

    study_ids: NDArray[np.int64]
    vectors: NDArray[np.float32]

    @classmethod
    def compute(cls, job: RunningJob, model: ReportModel, study_ids: Iterable[int]) -> "Embeddings":
        ordered, parts = sorted(set(study_ids)), []
        generator = registry.load_here(model) if ordered else None
        for start in range(0, len(ordered), STUDIES_AT_ONCE):
            assert generator is not None
            job.progress("Encoding images", start, len(ordered))
            batch = Study.objects.filter(pk__in=ordered[start : start + STUDIES_AT_ONCE]).order_by("pk")
            images = [study.frontal_image for study in batch.select_related("frontal_image") if study.frontal_image]
            parts.append(generator.embed(images))
        return cls(np.array(ordered, dtype=np.int64), np.concatenate(parts) if parts else np.empty((0, 0), np.float32))

    def of(self, study_ids: Iterable[int]) -> NDArray[np.float32]:
        return self.vectors[self.study_ids.searchsorted(list(study_ids))]
