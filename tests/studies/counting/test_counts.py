import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from studies.counted import IMAGES, LABELS, REPORTS, STUDIES
from studies.counting import triggers
from studies.counting.counts import STAMP
from studies.labels.store import put_rows
from studies.models import Report, Study, StudyLabels
from tests.factories import make_dataset, make_label_set, make_study


def facets(counts):
    return {facet: values for facet, values in counts.items() if values and facet != STAMP}


def test_counts_equal_the_rows_after_every_kind_of_write(db):
    draw, datasets = random.Random(0), [make_dataset("one"), make_dataset("other")]
    studies = [make_study(datasets[n % 2], "Clear." if n % 3 else None, image=n < 5, age=n * 7) for n in range(12)]
    label_set = make_label_set(datasets[0], "rules", "report", {})

    def rows():
        return [
            StudyLabels(
                study=study,
                labels={finding: draw.choice(["present", "absent"]) for finding in draw.sample("abc", 2)},
                subtypes=draw.sample(["a/mild", "b/small/left"], draw.randrange(3)),
            )
            for study in draw.sample(list(datasets[0].studies.all()), 3)
        ]

    for write in (
        lambda: put_rows(label_set, rows()),
        lambda: put_rows(label_set, rows()),
        lambda: Study.objects.filter(age__lt=30).update(split="test", attributes={'ward\'s "name"': "B"}),
        lambda: Report.objects.bulk_create([Report(study=study) for study in studies], ignore_conflicts=True),
        lambda: label_set.rows.update(labels={"a": "absent"}),
        lambda: studies[2].patient.delete(),
        triggers.recount,
    ):
        write()
        labels, own = LABELS.of(label_set), list(label_set.rows.all())
        assert labels["label"] == Counter(" ".join(pair) for row in own for pair in row.labels.items())
        assert labels["subtype"] == Counter(slug for row in own for slug in row.subtypes)
        for dataset in datasets:
            counts, own = STUDIES.of(dataset), list(dataset.studies.all())
            assert counts["split"] == Counter(study.split for study in own)
            assert counts["age"] == Counter(str(study.age // 20 * 20) for study in own)
            assert counts["attribute"] == Counter(name for study in own for name in study.attributes)
            assert REPORTS.of(dataset).total == sum(hasattr(study, "report") for study in own)
            assert IMAGES.of(dataset).total == counts["frontal"].total() == sum(one.images.count() for one in own)


def test_counts_without_some_rows_are_those_of_the_rest(db):
    dataset = make_dataset()
    for sex in ("female", "male", "male"):
        make_study(dataset, image=False, sex=sex)
    without = STUDIES.of(dataset, without=dataset.studies.filter(sex="female"))

    dataset.studies.filter(sex="female").delete()

    assert (without.total, facets(without)) == (2, facets(STUDIES.of(dataset)))


def test_a_stamp_changes_with_any_write_to_its_own_rows_alone(db):
    one, other = (make_study(make_dataset(name), "Clear.", image=False) for name in ("one", "other"))
    before = REPORTS.of(one.dataset).stamp
    Report.objects.filter(study=other).update(text="Edema.")
    assert REPORTS.of(one.dataset).stamp == before
    Report.objects.filter(study=one).update(text="Edema.")
    assert REPORTS.of(one.dataset).stamp != before


def test_migrating_counts_what_was_written_without_the_triggers(transactional_db):
    triggers.before_migrating(plan=["a migration"])
    dataset = make_study(make_dataset(), "Clear.", image=False).dataset
    call_command("migrate", verbosity=0)
    make_study(dataset, "Clear.", image=False)
    assert REPORTS.of(dataset).total == 2


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
def test_an_open_transaction_keeps_no_other_from_being_counted(transactional_db):
    dataset = make_dataset()

    def add_another():
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '20s'")
        make_study(dataset, image=False, key="other")
        connection.close()

    with transaction.atomic(), ThreadPoolExecutor(1) as threads:
        make_study(dataset, image=False, key="one")
        threads.submit(add_another).result()
    assert STUDIES.of(dataset).total == 2
