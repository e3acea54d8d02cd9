"""What tables, public collections and classifiers call the findings."""

import re
from difflib import get_close_matches
from functools import lru_cache

from studies.findings import BUILT_IN, Vocabulary
from studies.tables.reading import plain_name

SYNONYMS = {
    "no_finding": "no findings",
    "lung_opacity": "airspace opacity, opacity",
    "edema": "oedema, pulmonary edema",
    "pleural_effusion": "effusion",
    "support_devices": "support device",
    "fibrosis": "pulmonary fibrosis",
}
PARTS = {
    "no_finding": "normal",
    "enlarged_cardiomediastinum": "mediastinal enlargement, superior mediastinal enlargement",
    "lung_opacity": "infiltration, infiltrates, alveolar pattern, ground glass pattern",
    "lung_lesion": "mass, nodule, nodule or mass, nodule/mass, pulmonary mass, multiple nodules, lung tumor",
    "pneumonia": "atypical pneumonia",
    "atelectasis": "atelectasis basal, laminar atelectasis, lobar atelectasis, round atelectasis, "
    "segmental atelectasis, total atelectasis",
    "pneumothorax": "hydropneumothorax",
    "pleural_effusion": "loculated pleural effusion, loculated fissural effusion, hydropneumothorax",
    "pleural_other": "pleural thickening, apical pleural thickening, calcified pleural thickening, pleural plaques, "
    "calcified pleural plaques",
    "fracture": "rib fracture, callus rib fracture, clavicle fracture, humeral fracture, vertebral fracture",
    "support_devices": "endotracheal tube, tracheostomy tube, NSG tube, chest drain tube, catheter, "
    "central venous catheter, central venous catheter via jugular vein, central venous catheter via subclavian vein, "
    "central venous catheter via umbilical vein, reservoir central venous catheter, pacemaker, DAI, "
    "electrical device, single chamber device, dual chamber device",
    "free_air": "pneumoperitoneum, pneumoperitoneo",
    "hernia": "hiatal hernia",
    "tuberculosis": "tuberculosis sequelae",
}
"""NIH's, VinDr-CXR's and PadChest's names for a part of a finding. Any one part makes the finding present."""

_AFFIX = re.compile(
    r"^(?:score|probability|prob|prediction|pred|label)|(?:score|probability|prob|prediction|pred|label)$"
)


class FindingNames:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.wholes = {name: slug for slug, name in _plain(SYNONYMS, vocabulary)}
        self.wholes |= {plain_name(name): one.slug for one in vocabulary for name in (one.name, one.slug)}
        self.all = {name: [slug] for name, slug in self.wholes.items()}
        for slug, name in _plain(PARTS, vocabulary):
            self.all.setdefault(name, []).append(slug)

    def whole(self, name: str) -> str:
        """The finding that the name stands for in full, or ""."""
        return self.wholes.get(self._reduced(name), "")

    def findings(self, name: str) -> list[str]:
        """That one, and any of which it names a part."""
        return self.all.get(self._reduced(name), [])

    def like(self, name: str) -> str:
        """The finding that a name holds or misspells, or "". Left unread, such a name would pass for unmentioned."""
        plain, words = plain_name(name), map(plain_name, name.split())
        held = [known for known in self.wholes if known in plain] or [word for word in words if word in self.all]
        close = held or get_close_matches(plain, self.all, n=1, cutoff=0.85)
        return self.all[close[0]][0] if close else ""

    def _reduced(self, name: str) -> str:
        return plain if (plain := plain_name(name)) in self.all else _AFFIX.sub("", plain)


finding_names = lru_cache(maxsize=4)(FindingNames)


def finding_called(name: str, vocabulary: Vocabulary = BUILT_IN) -> str:
    """The slug, or "" for what is no finding."""
    return next(iter(finding_names(vocabulary).findings(name)), "")


def names_in(cell: str) -> list[str]:
    """From NIH's `Mass|Edema`, or a list as Python prints it: `['mass', 'edema']`."""
    return [name for part in re.split(r"[|;,]", cell) if (name := part.strip(" []'\"")) not in ("", "nan")]


def _plain(names: dict[str, str], vocabulary: Vocabulary) -> list[tuple[str, str]]:
    return [(slug, plain_name(name)) for slug, own in names.items() if slug in vocabulary for name in own.split(",")]
