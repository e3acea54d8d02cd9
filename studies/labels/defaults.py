from studies.models import Dataset, LabelSet, Source


def report_label_set(dataset: Dataset) -> LabelSet | None:
    """The labels of the reports to use when nobody chose: `rules`, else the oldest set on whole reports."""
    whole = dataset.label_sets.filter(source=Source.REPORT, section__in=("", "report"), draft_in_view=False)
    return whole.filter(name="rules").first() or whole.order_by("created").first()
