"""The reports and pairs that an experiment trains on."""

from collections.abc import Mapping, Sequence

from inference.responses import Response
from studies.findings import FINDINGS, Subtype
from studies.labelers.rules import read_report
from studies.reports.edits import remove_finding, state_subtype
from studies.reports.wording import denial_of, sentence_for
from training.batches import Example
from training.pairs.documented import Documented
from training.pairs.editing import Task, Versions, edit_by_rules
from training.pairs.filters import flaw_in_pair, flaw_in_sample
from workflows.experiment.cohorts import Member


def short_versions(finding: str) -> Versions:
    """The sentences that a model's preference is measured on."""
    return Versions(Response(sentence_for(Subtype(finding))).text, Response(denial_of(finding)).text)


def states(text: str, finding: str) -> bool:
    return any(subtype.finding == finding for subtype in read_report(Response.parse(text).report).subtypes)


def report_examples(members: Sequence[Member], finding: str, reports: Mapping[int | None, str]) -> list[Example]:
    """A study that has no text in `reports` gets a short one."""
    short, examples = short_versions(finding), []
    for each in members:
        if report := reports.get(each.study_id):
            text, opening = _as_labelled(report, finding, each), ""
        else:
            text = short.with_finding if each.stated else short.without_finding
            opening = " ".join(text.split()[:2])
        examples.append(Example(each.path, each.digest, [text], stated=[finding] * each.stated, opening=opening))
    return examples


def _as_labelled(report: str, finding: str, member: Member) -> str:
    if member.stated == states(report, finding):
        return report
    return state_subtype(report, Subtype(finding)) if member.stated else remove_finding(report, finding)


def edited_pair(finding: str, sample: str, report: str) -> Versions | None:
    """From the model's sample or else from the report. Neither version shows what the report said of the finding."""
    silent = remove_finding(report, finding)
    reading = read_report(silent)
    documented = Documented.from_labels(reading.labels, [each.slug for each in reading.subtypes], FINDINGS)
    for base in [silent] if flaw_in_sample(sample) else [sample, silent]:
        task = Task(base, Subtype(finding), silent, documented)
        if not flaw_in_pair(task, versions := edit_by_rules(task)):
            return versions
    return None


def pair_examples(members: Sequence[Member], finding: str, pairs: Sequence[Sequence[str]]) -> list[Example]:
    return [
        Example(each.path, each.digest, pair, subtype=finding, labeled=each.stated)
        for each, pair in zip(members, pairs, strict=True)
    ]
