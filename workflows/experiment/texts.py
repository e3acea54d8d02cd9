"""The reports and pairs that an experiment trains on."""

from collections.abc import Mapping, Sequence
from random import Random

from inference.inputs import ModelInput
from inference.responses import Response
from studies.findings import BUILT_IN, Subtype, Vocabulary
from studies.labelers.rules import read_report
from studies.reports.edits import remove_finding, state_subtype
from training.batches import Example
from training.pairs.documented import Documented
from training.pairs.editing import Task, Versions, edit_by_rules
from training.pairs.filters import flaw_in_pair, flaw_in_sample
from training.pairs.phrasebook import Assertion, Phrasebook, Wording
from workflows.experiment.cohorts import CohortMember


def short_versions(finding: str, vocabulary: Vocabulary = BUILT_IN) -> Versions:
    """The sentences that a model's preference is measured on."""
    wording = _plain_wording(finding, vocabulary)
    return Versions(Response(wording.statement).text, Response(wording.denial).text)


def _plain_wording(finding: str, vocabulary: Vocabulary) -> Wording:
    """The same in every pair, so that arms differ in their labels alone."""
    return Phrasebook([], vocabulary).wording([Assertion(Subtype(finding))], denies=True, rng=Random(0))


def states(text: str, finding: str, vocabulary: Vocabulary = BUILT_IN) -> bool:
    read = read_report(Response.parse(text).report, vocabulary=vocabulary)
    return any(subtype.finding == finding for subtype in read.subtypes)


def report_examples(
    members: Sequence[CohortMember], finding: str, reports: Mapping[int | None, str], vocabulary: Vocabulary = BUILT_IN
) -> list[Example]:
    """A study that has no text in `reports` gets a short one."""
    short, examples = short_versions(finding, vocabulary), []
    for each in members:
        if report := reports.get(each.study_id):
            text, opening = _as_labelled(report, finding, each, vocabulary), ""
        else:
            text = short.with_finding if each.stated else short.without_finding
            opening = " ".join(text.split()[:2])
        examples.append(
            Example(ModelInput.of_file(each.path, each.digest), [text], stated=[finding] * each.stated, opening=opening)
        )
    return examples


def _as_labelled(report: str, finding: str, member: CohortMember, vocabulary: Vocabulary) -> str:
    if member.stated == states(report, finding, vocabulary):
        return report
    if member.stated:
        return state_subtype(report, Subtype(finding), vocabulary)
    return remove_finding(report, finding, vocabulary)


def edited_pair(finding: str, sample: str, report: str, vocabulary: Vocabulary = BUILT_IN) -> Versions | None:
    """From the model's sample or else from the report. Neither version shows what the report said of the finding."""
    silent = remove_finding(report, finding, vocabulary)
    reading = read_report(silent, vocabulary=vocabulary)
    documented = Documented.from_labels(reading.labels, [each.slug for each in reading.subtypes], vocabulary.slugs)
    for base in [silent] if flaw_in_sample(sample) else [sample, silent]:
        task = Task(base, Subtype(finding), silent, documented, _plain_wording(finding, vocabulary), vocabulary)
        if not flaw_in_pair(task, versions := edit_by_rules(task)):
            return versions
    return None


def pair_examples(members: Sequence[CohortMember], finding: str, pairs: Sequence[Sequence[str]]) -> list[Example]:
    return [
        Example(ModelInput.of_file(each.path, each.digest), pair, subtype=finding, labeled=each.stated)
        for each, pair in zip(members, pairs, strict=True)
    ]
