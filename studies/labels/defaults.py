from studies.derived import report_digest
from studies.labels.store import skipped_digest
from studies.models import Dataset, LabelSet, Source


def report_label_set(dataset: Dataset) -> LabelSet | None:
    """The labels of the reports to use when nobody chose: `rules`, else the oldest set on whole reports.

    `llm` comes first where it has read more reports, as it has where some are not in English.
    """
    whole = dataset.label_sets.filter(source=Source.REPORT, section__in=("", "report"), draft_in_view=False)
    named = {label_set.name: label_set for label_set in whole.filter(name__in=("rules", "llm"))}
    if len(named) == 2 and named["llm"].rows.count() > named["rules"].rows.count():
        return named["llm"]
    return named.get("rules") or whole.order_by("created").first()


def needs_labelling(dataset: Dataset) -> bool:
    """Whether its reports were never labelled, or the rules' labels are out of date or lack some.

    Reports that the rules have tried and left unread do not count, while they stay as they were.
    """
    label_set, reports = report_label_set(dataset), dataset.studies.all().with_report()
    if label_set is None:
        return reports.exists()
    if label_set.name != "rules":
        return False
    if label_set.is_outdated:
        return True
    if label_set.rows.count() >= reports.count():
        return False
    lacking = reports.exclude(labels__label_set=label_set).values_list("pk", report_digest(""))
    return not label_set.skipped_digest or label_set.skipped_digest != skipped_digest(lacking)
