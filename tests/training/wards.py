"""Small datasets with labelled reports, and a model whose samples a test dictates."""

from contextlib import AbstractContextManager
from types import SimpleNamespace

from studies.findings import CHEXPERT_FINDINGS
from studies.labelers.rules import read_report
from studies.labels.store import save_label_set
from studies.models import Report, StudyLabels
from tests.factories import make_study

REST = "The lungs are clear. No pneumothorax or pleural effusion. The bones are intact."
STATING, DENYING, SILENT = f"The heart is mildly enlarged. {REST}", f"Heart size is normal. {REST}", REST
NORMAL = f"Findings: The heart is normal in size. {REST}\nImpression: No acute cardiopulmonary abnormality."


def add_studies(dataset, reports, **fields):
    return [make_study(dataset, findings, **fields) for findings in reports]


def labelled(dataset):
    rows = []
    for report in Report.objects.filter(study__dataset=dataset):
        read = read_report(report.text)
        rows.append(StudyLabels(study_id=report.pk, labels=read.labels, subtypes=list(map(str, read.subtypes))))
    return save_label_set(dataset, "rules", "report", rows, findings=list(CHEXPERT_FINDINGS))


class ScriptedWriter(AbstractContextManager):
    def __init__(self, script):
        self.script, self.drawn = script, []

    def __exit__(self, *_):
        pass

    def answer(self, inputs, sampling):
        answers = [SimpleNamespace(input=shown, texts=[self.script(shown.frontal, sampling.seed)]) for shown in inputs]
        self.drawn += [(shown.frontal.study_id, sampling) for shown in inputs]
        yield answers

    def count_tokens(self, text):
        return len(text.split())
