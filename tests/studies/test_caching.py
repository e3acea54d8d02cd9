import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from studies import versions
from studies.caching import cached, cached_count_by
from studies.datasets.summary import breakdowns, further_columns, totals
from studies.labels.counts import count_labels
from studies.labels.store import put_rows
from studies.models import Blinding, Report, Study, StudyLabels
from studies.versions import versions_of
from tests.factories import make_dataset, make_label_set, make_study
from workflows.deletion.dependents import Dependents


def test_counts_equal_the_rows_after_every_kind_of_write(db):
    rng, datasets = random.Random(0), [make_dataset("one"), make_dataset("other")]
    studies = [make_study(datasets[n % 2], "Clear." if n % 3 else None, image=n < 5, age=n * 7) for n in range(12)]
    label_set = make_label_set(datasets[0], "rules", "report", {})

    def rows():
        return [
            StudyLabels(
                study=study,
                labels={finding: rng.choice(["present", "absent"]) for finding in rng.sample("abc", 2)},
                subtypes=rng.sample(["a/mild", "b/small/left"], rng.randrange(3)),
                scores=dict.fromkeys(rng.sample("abc", rng.randrange(3)), 0.5),
            )
            for study in rng.sample(list(datasets[0].studies.all()), 3)
        ]

    for write in (
        lambda: put_rows(label_set, rows()),
        lambda: put_rows(label_set, rows()),
        lambda: Study.objects.filter(age__lt=30).update(split="test", attributes={'ward\'s "name"': "B"}),
        lambda: Report.objects.bulk_create([Report(study=study) for study in studies], ignore_conflicts=True),
        lambda: label_set.rows.update(labels={"a": "absent"}),
        lambda: studies[2].patient.delete(),
        lambda: Dependents(Study.objects.filter(pk=studies[4].pk)).delete(),
        lambda: connection.cursor().execute(f"DELETE FROM studies_report WHERE study_id = {studies[1].pk}"),
        lambda: Study.objects.filter(pk=studies[3].pk).update(dataset=datasets[0]),
    ):
        write()
        (counts,), own = count_labels([label_set], Blinding.objects.none(), "abc"), list(label_set.rows.all())
        for each in counts.findings:
            stated = Counter(row.labels.get(each.finding) for row in own)
            assert (each.present, each.absent, each.unmentioned) == (stated["present"], stated["absent"], stated[None])
            assert each.scored == sum(each.finding in row.scores for row in own)
        assert counts.subtypes == Counter(slug for row in own for slug in row.subtypes)
        for dataset in datasets:
            (splits, ages, *_), own = breakdowns(dataset), list(dataset.studies.all())
            assert +Counter(dict(splits.groups)) == Counter(study.split for study in own)
            assert dict(ages.groups) == Counter(study.attribute("age") for study in own)
            assert further_columns(dataset) == sorted({name for study in own for name in study.attributes})
            assert totals(dataset)["reports"] == sum(hasattr(study, "report") for study in own)
            assert totals(dataset)["images"] == totals(dataset)["frontal"] == sum(one.images.count() for one in own)


def test_hidden_studies_are_taken_off_for_one_user_alone(db):
    dataset = make_dataset()
    hidden, *_ = (make_study(dataset, image=False, sex=sex) for sex in ("female", "male", "male"))
    studies = dataset.studies.all()

    assert cached_count_by(dataset, studies, "sex", hidden=studies.filter(pk=hidden.pk), study="pk") == {"male": 2}
    assert cached_count_by(dataset, studies, "sex") == {"female": 1, "male": 2}


def test_a_version_changes_with_any_write_to_its_own_rows_alone_and_never_comes_twice(db):
    one, other = (make_study(make_dataset(name), "Clear.", image=False) for name in ("one", "other"))
    before = versions_of([one.dataset])
    Report.objects.filter(study=other).update(text="Edema.")
    assert versions_of([one.dataset]) == before
    with transaction.atomic():
        Report.objects.filter(study=one).update(text="Effusion.")
        undone = versions_of([one.dataset])
        transaction.set_rollback(True)
    Report.objects.filter(study=one).update(text="Edema.")
    assert versions_of([one.dataset]) not in (before, undone)


def test_a_figure_is_computed_once_and_a_damaged_cache_only_costs_time(settings):
    compute = Mock(return_value=0)
    assert [cached(["figure"], compute), cached(["figure"], compute), compute.call_count] == [0, 0, 1]
    for file in (settings.CACHE_FOLDER / "figures").iterdir():
        file.write_bytes(file.read_bytes()[:-3])
    assert [cached(["figure"], compute), compute.call_count] == [0, 2]


def test_what_a_migration_or_a_restore_writes_without_the_triggers_is_counted(transactional_db):
    dataset = make_dataset()
    assert totals(dataset)["reports"] == 0
    versions.remove_triggers()
    make_study(dataset, "Clear.", image=False)
    call_command("migrate", verbosity=0)
    assert totals(dataset)["reports"] == 1
    make_study(dataset, "Clear.", image=False)
    assert totals(dataset)["reports"] == 2


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
def test_an_open_transaction_keeps_no_other_from_writing(transactional_db):
    dataset = make_dataset()

    def add_another():
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '20s'")
        make_study(dataset, image=False, key="other")
        counted = totals(dataset)["studies"]
        connection.close()
        return counted

    with transaction.atomic(), ThreadPoolExecutor(1) as threads:
        make_study(dataset, image=False, key="one")
        assert threads.submit(add_another).result() == 1
    assert totals(dataset)["studies"] == 2
