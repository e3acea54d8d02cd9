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
    """Whether its reports were never labelled, or the rules' labels lack some or are out of date."""
    label_set, reports = report_label_set(dataset), dataset.studies.all().with_report()
    if label_set is None:
        return reports.exists()
    return label_set.name == "rules" and (label_set.is_outdated or label_set.rows.count() < reports.count())
