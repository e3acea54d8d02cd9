"""The fixed sentences whose likelihoods make a model's preference for a finding."""

from inference.responses import Response
from studies.findings import BUILT_IN, Subtype, Vocabulary
from studies.reports.wording import denial_of, sentence_for


def openings(finding: str, vocabulary: Vocabulary = BUILT_IN) -> tuple[list[str], str]:
    """Starts of reports that state the finding, one for each grade and one without, and of one that denies it.

    They stop before the side and the full stop, so that together the first ones cover every subtype.
    """
    stating = [sentence_for(Subtype(finding, grade), False, vocabulary) for grade in ("", *vocabulary[finding].grades)]
    denying = denial_of(finding, vocabulary)
    *with_finding, without_finding = (Response(text.rstrip(".")).text for text in (*stating, denying))
    return list(dict.fromkeys(with_finding)), without_finding
