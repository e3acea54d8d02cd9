"""Which pairs are kept. Both editors' output passes through here."""

import re
from collections import Counter
from collections.abc import Callable

from inference.responses import Response
from studies.findings import NO_FINDING, Label, Subtype, Vocabulary
from studies.labelers.interface import ReportLabels
from studies.labelers.rules import read_report
from studies.reports.cleaning import has_broken_sentence
from studies.reports.edits import contradicts
from studies.reports.sections import section_text
from studies.reports.sentences import sentence_spans
from training.pairs.causes import Cause
from training.pairs.editing import LENGTH_TOLERANCE, Task, Versions, count_words
from training.pairs.phrasebook import Assertion

_ODD = re.compile(r"[^\x20-\x7e\n°±×’–—]|[{}|\\^~_@$]|[^\W\d]{28}")
_CHEST = re.compile(
    r"\b(?:heart|cardi|lungs?\b|pulmon|pleura|mediastin|pneumo|effusion|atelect|acute|active)", re.IGNORECASE
)


def flaw_in_sample(text: str) -> Cause | None:
    """Why a model's sample is not worth editing."""
    report = Response.parse(text).report
    if not _CHEST.search(report) or len(_ODD.findall(report)) > len(report) / 100:
        return Cause.GARBLED
    if _repeats(text):
        return Cause.REPEATING
    return None if report.rstrip("\"')").endswith(".") else Cause.CUT_OFF


def flaw_in_report(report: str, base: str, vocabulary: Vocabulary) -> Cause | None:
    """Why a report, which cleaning has made this base, is not worth editing."""
    if not base:
        return Cause.GARBLED
    return Cause.BROKEN if has_broken_sentence(section_text(report, "report"), vocabulary) else None


def flaw_in_pair(task: Task, versions: Versions, count_tokens: Callable[[str], int] = count_words) -> Cause | None:
    texts = (versions.with_finding, versions.without_finding)
    base, (stating, silent) = Response.parse(task.base), map(Response.parse, texts)
    if not all(response.report and bool(response.trace) == bool(base.trace) for response in (stating, silent)):
        return Cause.GARBLED
    if any(map(_repeats, texts)) and not _repeats(task.base):
        return Cause.REPEATING
    length = count_tokens(task.base)
    if any(abs(count_tokens(text) - length) / max(1, length) > LENGTH_TOLERANCE for text in texts):
        return Cause.LENGTH
    in_answer = _flaw_in_labels(task, stating.report, silent.report)
    return in_answer or (_flaw_in_labels(task, stating.trace, silent.trace) if base.trace else None)


def _flaw_in_labels(task: Task, with_finding: str, without_finding: str) -> Cause | None:
    target, vocabulary, claims = task.target, task.vocabulary, task.wording.claims
    stating, silent = (read_report(text, vocabulary=vocabulary) for text in (with_finding, without_finding))
    if not _states(stating.subtypes, target):
        return Cause.NOT_STATED
    beside = task.documented.beside(target)
    kept = [subtype for subtype in silent.subtypes if subtype.finding == target.finding]
    if _states(kept, target) or (kept and not beside):
        return Cause.STILL_STATED
    must_keep = (kept, stating.subtypes) if task.documented.states(target) else (kept,)
    if not all(_states(subtypes, subtype) for subtypes in must_keep for subtype in beside):
        return Cause.OMITS_DOCUMENTED
    if not all(_makes(stating, claim) for claim in claims):
        return Cause.MISSTATED
    standing = [*((with_finding, claim.subtype) for claim in claims), *((without_finding, each) for each in beside)]
    if any(contradicts(text, subtype, vocabulary) for text, subtype in standing):
        return Cause.CONTRADICTION
    may_change = {target.finding, NO_FINDING, vocabulary[target.finding].parent}
    first, second = (
        (
            {finding: label for finding, label in read.labels.items() if finding not in may_change},
            {subtype for subtype in read.subtypes if subtype.finding not in may_change},
        )
        for read in (stating, silent)
    )
    return None if first == second else Cause.OTHER_CHANGED


def _states(stated: list[Subtype], subtype: Subtype) -> bool:
    return any(map(subtype.covers, stated))


def _makes(read: ReportLabels, claim: Assertion) -> bool:
    """Whether the text has the claim's side, grade and certainty."""
    own = [
        each.certainty
        for each in read.statements
        if each.finding == claim.subtype.finding and {each.side, claim.subtype.side} != {"left", "right"}
    ]
    return _states(read.subtypes, claim.subtype) and (Label.PRESENT not in own) == claim.hedged


def _repeats(text: str) -> bool:
    """An impression may say again what the findings said, so each section is judged alone."""
    response = Response.parse(text)
    for section in (response.findings.lower(), response.impression.lower()):
        sentences = [section[start:end] for start, end in sentence_spans(section) if end - start > 3]
        words = re.findall(r"\w+", section)
        phrases = Counter(zip(words, words[1:], words[2:], words[3:], strict=False))
        if len(sentences) - len(set(sentences)) > 1 or max(phrases.values(), default=0) > 3:
            return True
    return False
