import json
from collections.abc import Sequence

from storage.disk_cache import DiskCache, cache_key
from studies.findings import Label, Subtype
from studies.labelers.interface import Labeler, ReportLabels
from studies.reports.sections import section_text


class CachingLabeler:
    """A slow labeler whose answers are kept on disk by the digest of what it read. No report's text is kept."""

    def __init__(self, labeler: Labeler, cache: DiskCache) -> None:
        self.name, self.version, self.batch_size = labeler.name, labeler.version, labeler.batch_size
        self.findings, self._labeler, self._cache = labeler.findings, labeler, cache

    def label(self, texts: Sequence[str], section: str = "report") -> list[ReportLabels | None]:
        keys = [cache_key("labels", self.name, self.version, section_text(text, section)) for text in texts]
        answers = {key: _unpack(self._cache.get(key)) for key in keys}
        lacking = {key: text for key, text in zip(keys, texts, strict=True) if not answers[key]}
        for key, found in zip(lacking, self._labeler.label(list(lacking.values()), section), strict=True):
            answers[key] = found
            if found and not found.unread:
                self._cache.put(key, json.dumps([found.labels, [each.slug for each in found.subtypes]]).encode())
        return [answers[key] for key in keys]


def _unpack(kept: bytes | None) -> ReportLabels | None:
    try:
        labels, slugs = json.loads(kept or b"")
    except ValueError:
        return None
    return ReportLabels({finding: Label(label) for finding, label in labels.items()}, list(map(Subtype.parse, slugs)))
