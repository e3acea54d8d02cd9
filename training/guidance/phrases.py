"""The words in which a dataset's training reports most often state and deny each finding."""

from collections import Counter
from collections.abc import Iterable, Sequence

from inference.guidance.editing import Phrases
from studies.findings import Subtype, Vocabulary
from studies.models import LabelSet
from studies.splits import Split
from training.pairs.phrasebook import Phrasebook, is_phrase
from training.pairs.targets import candidates, with_text
from training.pairs.wordings import sentences_about

LEAST_USES = 2
"""A sentence that one report has may be a slip of the pen."""


def usual_phrases(label_set: LabelSet, findings: Sequence[str], vocabulary: Vocabulary) -> Phrases:
    training = candidates(label_set, with_text(label_set.dataset.studies.in_split(Split.TRAIN), label_set))
    book = Phrasebook(sentences_about(list(map(Subtype, findings)), training, vocabulary), vocabulary)
    plain = {
        subtype.slug: [sentence for sentence, details in sentences if not details]
        for (subtype, hedged), sentences in book.statements.items()
        if not hedged
    }
    summaries = _commonest((slug, filter(is_phrase, sentences)) for slug, sentences in plain.items())
    whole = _commonest((slug, (one for one in each if not is_phrase(one))) for slug, each in plain.items())
    return Phrases(whole, summaries, _commonest(book.denials.items()))


def _commonest(groups: Iterable[tuple[str, Iterable[str]]]) -> dict[str, str]:
    counted = ((key, Counter(sentences).most_common(1)) for key, sentences in groups)
    return {key: sentence for key, top in counted for sentence, uses in top if uses >= LEAST_USES}
