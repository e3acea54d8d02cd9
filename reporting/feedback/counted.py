"""Each value is words: the model's id or 0, then 1 for simulated or 0, then what the facet counts."""

from reporting.feedback.models import Change
from reporting.review.models import Decision, Rejection, SignedReport
from studies.counting.counts import DATASET_OF_STUDY, Counted


def _flag(column: str) -> str:
    return f"CASE WHEN {column} THEN '1' ELSE '0' END"


def _source(row: str) -> str:
    return f"COALESCE({row}.model_id, 0) || ' ' || {_flag(f'{row}.simulated')}"


def _of_report(columns: str) -> str:
    joined = "annotation_signedreport signed JOIN studies_study study ON study.id = signed.study_id"
    return f"(SELECT {columns} FROM {joined} WHERE signed.id = r.report_id)"


DATASET_OF_REVIEW = "(SELECT dataset_id FROM annotation_review WHERE id = r.review_id)"

SIGNED_REPORTS = Counted(
    SignedReport,
    DATASET_OF_STUDY,
    {
        "outcome": f"{_source('r')} || ' ' || r.outcome",
        "seconds": f"CASE WHEN r.seconds > 0 THEN {_source('r')} || ' ' || CAST(ROUND(r.seconds) AS BIGINT) END",
    },
)
REJECTIONS = Counted(Rejection, DATASET_OF_REVIEW, {"source": _source("r")})
DECISIONS = Counted(
    Decision, DATASET_OF_REVIEW, {"finding": f"{_source('r')} || ' ' || r.finding || ' ' || {_flag('r.accepted')}"}
)
CHANGES = Counted(
    Change,
    _of_report("study.dataset_id"),
    {"finding": f"{_of_report(_source('signed'))} || ' ' || r.finding || ' ' || {_flag('r.added')}"},
)
