from evaluation.reports.models import EvaluatedStudy, Judgement
from studies.counting.counts import Counted

EVALUATED_STUDIES = Counted(EvaluatedStudy, "r.evaluation_id", {"outdated": "CASE WHEN r.outdated THEN '' END"})
JUDGEMENTS = Counted(Judgement, "r.evaluation_id")
