"""What is marked in a report while it is edited."""

from itertools import groupby

from studies.findings.store import site_vocabulary
from studies.labelers.rules import read_report
from studies.reports.cleaning.comparisons import COMPARING_WORDS

COMPARISON = "comparison"


def marked(text: str, draft: str) -> list[tuple[str, str]]:
    """The text in pieces, each with its label, `comparison`, or nothing.

    A model sees one image, so it made up any comparison in its draft. The clinician's own are not marked.
    """
    kinds = [""] * len(text)
    for mention in read_report(text, vocabulary=site_vocabulary()).statements:
        kinds[mention.start : mention.end] = [str(mention.certainty)] * (mention.end - mention.start)
    invented = {words.lower() for words in COMPARING_WORDS.findall(draft)}
    for words in COMPARING_WORDS.finditer(text):
        if words[0].lower() in invented:
            kinds[words.start() : words.end()] = [COMPARISON] * len(words[0])
    runs = groupby(zip(text, kinds, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in run), kind) for kind, run in runs]
