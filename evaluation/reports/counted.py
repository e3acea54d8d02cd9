from evaluation.reports.models import Evaluation, Judgement
from studies.counting.counts import Counted

EVALUATED_STUDIES = Counted(Evaluation.studies.through, "r.evaluation_id")
JUDGEMENTS = Counted(Judgement, "r.evaluation_id")
