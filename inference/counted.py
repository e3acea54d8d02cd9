from inference.models import Draft, Preference, ReportModel
from studies.counting.counts import DATASET_OF_STUDY, Counted

DRAFTS = Counted(Draft, "r.model_id", {"dataset": DATASET_OF_STUDY})
PREFERENCES = Counted(Preference, "r.model_id")
FITTED_PATIENTS = Counted(ReportModel.fitted_patients.through, "r.reportmodel_id")
