from pathlib import Path

import pytest

from studies.findings import BUILT_IN
from studies.labelers.rules import read_report
from studies.reports.markup import plain_text
from tests.studies.labelers.short_labels import SHORT_NAMES, in_short

_, *PARAGRAPHS = Path(__file__).with_name("kinds.txt").read_text("utf-8").split("\n\n")
KINDS = {heading[2:]: lines for heading, *lines in map(str.splitlines, PARAGRAPHS)}


def all_that_holds(text):
    found = read_report(plain_text(text.replace("\\n", "\n")))
    labels = in_short(found)
    return {
        *labels,
        *(label.partition("/")[0] for label in labels),
        *(f"0{SHORT_NAMES.get(slug, slug)}" for slug in BUILT_IN.slugs if slug not in found.labels),
        "normal" if "no_finding" in found.labels else "not-normal",
        "urgent" if BUILT_IN.urgent(found.labels, found.subtypes) else "not-urgent",
        "unread" if found.unread else "read",
    }


@pytest.mark.parametrize("kind", KINDS)
def test_kind(kind):
    cases = (line.rpartition(" => ") for line in KINDS[kind])
    assert {text: missed for text, _, expected in cases if (missed := {*expected.split()} - all_that_holds(text))} == {}
