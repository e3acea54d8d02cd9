import re

import pytest

from studies.reports.words import drop_spans


@pytest.mark.parametrize(
    ("marked", "left"),
    [
        ("[New] free air.", "Free air."),
        ("There is an [unchanged] nodule.", "There is a nodule."),
        ("A [stable] 8 mm nodule.", "An 8 mm nodule."),
        ("Cardiomegaly, [as before].", "Cardiomegaly."),
        ("[Since Monday], the tube lies low, [still], at the carina.", "The tube lies low, at the carina."),
        ("Small effusion ([new]) and [stable].", "Small effusion."),
        ("[No] [change].", ""),
        ("no edema , as typed", "no edema , as typed"),
    ],
)
def test_a_sentence_still_reads_without_its_dropped_words(marked, left):
    found = enumerate(re.finditer(r"\[.*?\]", marked))
    spans = [(words.start() - 2 * index, words.end() - 2 * index - 2) for index, words in found]
    assert drop_spans(re.sub(r"[\[\]]", "", marked), spans) == left
