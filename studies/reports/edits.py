"""Adding and removing statements in a report's findings and impression. All other words stay as they are."""

import re
from collections.abc import Collection, Sequence

from studies.findings import BUILT_IN, NO_FINDING, STATING, Label, Subtype, Vocabulary
from studies.labelers.interface import OTHER, ReportLabels, Statement
from studies.labelers.rules import read_report, read_statements
from studies.reports import contradictions
from studies.reports.passages import EditableText
from studies.reports.removal import PRONOUN, Removal, of_the_mediastinum_alone
from studies.reports.sections import split_sections
from studies.reports.wording import ALL_CLEAR, phrase_for, sentence_for

_BESIDE_THE_POINT = (OTHER, "enlarged_cardiomediastinum", "support_devices")
_LEANS_ON_ANOTHER = re.compile(r"\b(?:this|these|it|they|specifically|otherwise|other|also|as well|however)\b", re.I)


def state_subtype(text: str, subtype: Subtype, vocabulary: Vocabulary = BUILT_IN) -> str:
    """The text with one more statement, and without the denials that contradict it."""
    worded = (each(subtype, vocabulary=vocabulary) for each in (sentence_for, phrase_for))
    return with_statement(text, room_for(subtype, vocabulary), *worded)


def room_for(subtype: Subtype, vocabulary: Vocabulary) -> Removal:
    """Of the denials that cannot stand beside the subtype."""
    return Removal(lambda statement: _denies(statement, subtype), vocabulary, subtype)


def with_statement(text: str, removal: Removal, statement: str, summary: str) -> str:
    """The statement stands where words first went, or else first. The impression gets its summary if any went there."""
    sections = split_sections(text).spans["report"]
    if not sections:
        return f"{text.rstrip()} {statement}".lstrip()
    for start, end in reversed(sections):
        passage = removal.of_passage(text[start:end])
        added = statement if (start, end) == sections[0] else summary if passage.is_edited else ""
        text = text[:start] + passage.text(added) + text[end:]
    return text


def remove_finding(text: str, finding: str, vocabulary: Vocabulary = BUILT_IN) -> str:
    """The text with the finding unmentioned, neither stated nor denied. No section is left empty."""
    sections = split_sections(text).spans["report"]
    edited = [all_of(finding, vocabulary).of_passage(text[start:end]).text() for start, end in sections]
    if not all(edited):
        left = " ".join(edited).strip()
        is_normal = not left or NO_FINDING in read_report(left, vocabulary=vocabulary).labels
        edited = [each or (ALL_CLEAR if is_normal else leading_sentence(left, vocabulary)) for each in edited]
    for (start, end), section in reversed(list(zip(sections, edited, strict=True))):
        text = text[:start] + section + text[end:]
    return text


def contradicts(text: str, subtype: Subtype, vocabulary: Vocabulary = BUILT_IN) -> bool:
    """Whether a sentence of the text cannot stand beside the subtype."""
    for offset, limit in split_sections(text).spans["report"]:
        for sentence in EditableText.parse(text[offset:limit]).sentences:
            if (
                any(_denies(each, subtype) for each in read_statements(sentence, vocabulary=vocabulary))
                or contradictions.tacit_denials(sentence, subtype)
                or contradictions.with_room_in_the_lungs(sentence, subtype, vocabulary) != sentence
                or (subtype.finding == "cardiomegaly" and of_the_mediastinum_alone(sentence, vocabulary) != sentence)
            ):
                return True
    return False


def in_words_of(source: str, subtypes: Sequence[Subtype], hedged: Collection[str], vocabulary: Vocabulary) -> str:
    """Sentences that state these subtypes and no others: the source's own, where they can be parted from the rest."""

    def goes(statement: Statement) -> bool:
        is_wanted = statement.certainty in STATING and any(_is_part_of(statement.subtype, each) for each in subtypes)
        return not is_wanted and statement.finding != OTHER

    text, said = "", read_report("", vocabulary=vocabulary)
    for sentence in Removal(goes, vocabulary).of_passage(source).sentences:
        more = read_report(longer := f"{text} {sentence}".strip(), vocabulary=vocabulary)
        adds = (more.subtypes, more.labels) != (said.subtypes, said.labels) and len(more.statements) > len(
            said.statements
        )
        if adds and not PRONOUN.match(sentence) and not any(map(goes, more.statements)):
            text, said = longer if longer[-1] in ".?!" else f"{longer}.", more
    for finding in dict.fromkeys(subtype.finding for subtype in subtypes):
        own = [subtype for subtype in subtypes if subtype.finding == finding]
        names_its_devices = finding == "support_devices" and finding in said.labels  # Their sides do not add up.
        if not (names_its_devices or states_exactly(said, own, finding in hedged)):
            plain = (sentence_for(subtype, finding in hedged, vocabulary) for subtype in own)
            text = " ".join([all_of(finding, vocabulary).of_passage(text).text(), *plain]).strip()
    return text


def states_exactly(read: ReportLabels, subtypes: Sequence[Subtype], hedged: bool) -> bool:
    """Whether a text states these subtypes of one finding, and no others. It may be the more detailed."""
    found = [subtype for subtype in read.subtypes if subtype.finding == subtypes[0].finding]
    is_as_sure = read.labels.get(subtypes[0].finding) == (Label.UNCERTAIN if hedged else Label.PRESENT)
    return is_as_sure and len(found) == len(subtypes) and all(any(map(each.covers, found)) for each in subtypes)


def all_of(finding: str, vocabulary: Vocabulary) -> Removal:
    return Removal(lambda statement: statement.finding == finding, vocabulary)


def leading_sentence(text: str, vocabulary: Vocabulary) -> str:
    """A sentence that can stand for the text: the shortest that states a finding, or else that denies one."""

    def rank(sentence: str) -> tuple[bool, ...]:
        statements = read_statements(sentence, vocabulary=vocabulary)
        telling = {each.certainty for each in statements if each.finding not in _BESIDE_THE_POINT}
        return bool(_LEANS_ON_ANOTHER.search(sentence)), not telling & set(STATING), not telling

    return min(EditableText.parse(text).sentences, key=lambda sentence: (rank(sentence), len(sentence)), default="")


def _denies(statement: Statement, subtype: Subtype) -> bool:
    """ "No left effusion" leaves room for one on the right."""
    start, end = statement.clause
    has_own_side = any(start <= first < end for first, _ in statement.modifiers)
    is_elsewhere = (
        has_own_side and statement.side in ("left", "right") and subtype.side not in (statement.side, "bilateral")
    )
    return statement.finding == subtype.finding and statement.certainty == Label.ABSENT and not is_elsewhere


def _is_part_of(part: Subtype, whole: Subtype) -> bool:
    """Either may leave a grade or a side unsaid, and a left effusion is part of bilateral ones."""
    grades, sides = {part.grade, whole.grade} - {""}, {part.side, whole.side} - {"", "bilateral"}
    return part.finding == whole.finding and len(grades) < 2 and len(sides) < 2
