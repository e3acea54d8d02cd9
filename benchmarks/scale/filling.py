"""A department's database, written by SQL. All but the reader study and the small dataset grows with the size."""

import json
from pathlib import Path
from typing import Any

from django.db import connection
from django.db.models import Model
from django.utils import timezone

from accounts.models import Entry, User
from annotation.overread.models import OverreadList, Suspect
from annotation.reader_study.design import ReaderStudyDesign, set_up
from benchmarks.deployment import PASSWORD
from benchmarks.scale.reports import POOL, report_pool
from evaluation.reports.models import Evaluation, Judgement
from inference.models import Draft, ReportModel
from jobs.models import Job
from reporting.review import urgency
from reporting.review.models import Review, SignedReport, Status
from studies.findings import BUILT_IN, TARGET_FINDINGS
from studies.grants import grant
from studies.labelers.rules import RuleLabeler
from studies.models import Dataset, Identity, Image, Import, Patient, Report, SourceFile, Study, StudyLabels
from studies.reports.sections import split_sections
from training.models import Pair, PairSet
from training.pairs.causes import EXPLANATIONS
from training.pairs.models import Drop

SMALL = 200
"""The studies of a second dataset, whose rows come after the first one's."""
RARE_WORD = "ballpoint"
"""In five reports at any size."""
SUBTYPES = ["cardiomegaly", "pleural_effusion", "atelectasis"]


def fill(table: str, size: int) -> None:
    large, small = Dataset.objects.create(name="large", clinical=True), Dataset.objects.create(name="small")
    _run("SET session_replication_role = replica")  # No foreign key is checked, and no trigger fires.
    text_indexes = _run("SELECT indexname, indexdef FROM pg_indexes WHERE indexname LIKE 'search_by_%'")
    for index, _ in text_indexes:
        _run(f"DROP INDEX {index}")
    _studies(large, small, size, report_pool(Path(table)))
    rules = _labels(large)
    models = _drafts(large)
    _pairs(PairSet.objects.create(dataset=large, label_set=rules, model=models[0], subtypes=SUBTYPES, complete=True))
    _evaluation(large, models)
    _clinic(large, models[1], rules, _people(large, small))
    _run("SET session_replication_role = DEFAULT")
    for _, definition in text_indexes:
        _run(definition)
    _run("VACUUM ANALYZE")
    set_up(
        ReaderStudyDesign(
            dataset=large,
            name="trial",
            strata=(),
            per_stratum=300,
            report_labels=rules,
            readers=list(User.objects.filter(username="reader")),
        )
    )
    _run("ANALYZE annotation_case, annotation_assignment, studies_blinding")


def _run(statement: str, parameters: list[Any] | None = None) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def _insert(model: type[Model], /, where: str = "true", **columns: object) -> None:
    """A row for each of `seed` that meets the condition. `columns` are SQL; any other field takes its default."""
    values, defaults = {}, []
    for field in model._meta.concrete_fields:
        if field.name in columns:
            values[field.column] = str(columns[field.name]).replace("%", "%%")
        elif not field.primary_key:
            values[field.column] = "%s"
            defaults.append(field.get_db_prep_save(field.pre_save(model(), add=True), connection))
    _run(
        f"INSERT INTO {model._meta.db_table} ({', '.join(map(connection.ops.quote_name, values))}) "
        f"SELECT {', '.join(values.values())} FROM seed JOIN pool ON place = n %% {POOL} "
        f"WHERE {where.replace('%', '%%')} ORDER BY n",
        defaults,
    )


def _one_of(*values: str, by: str = "n") -> str:
    return f"(ARRAY{list(values)})[1 + {by} % {len(values)}]"


def _studies(large: Dataset, small: Dataset, size: int, texts: list[str]) -> None:
    """A study and its image have the id `n`. One in a hundred has no report, and one no frontal image."""
    _run(
        "CREATE TEMPORARY TABLE pool "
        "(place int, text text, findings text, impression text, labels jsonb, subtypes jsonb, stated text, acuity int)"
    )
    for place, (text, read) in enumerate(zip(texts, RuleLabeler().label(texts), strict=True)):
        sections, triage = split_sections(text), urgency.triage(text, BUILT_IN)
        labels = [json.dumps(read.labels), json.dumps([subtype.slug for subtype in read.subtypes])]
        row = [
            place,
            text,
            sections.body,
            sections.impression,
            *labels,
            urgency.as_words(triage.stated),
            triage.acuity,
        ]
        _run(f"INSERT INTO pool VALUES ({', '.join(['%s'] * len(row))})", row)
    _run(
        f"CREATE TEMPORARY TABLE seed AS SELECT n, n <= {size} AS large, (n + 1) / 2 AS person, "
        f"CASE WHEN n <= {size} THEN {large.pk} ELSE {small.pk} END AS dataset, "
        "CASE (n + 1) / 2 % 50 WHEN 0 THEN 'test' WHEN 1 THEN 'validation' ELSE 'train' END AS split, "
        f"now() - ({size} - n) * interval '1 minute' AS time FROM generate_series(1, {size + SMALL}) n"
    )
    _run("ANALYZE seed, pool")
    _insert(Patient, "n % 2 = 1", dataset="dataset", key="'p' || person")
    _insert(
        Study,
        dataset="dataset",
        patient="person",
        key="50000000 + n",
        split="split",
        frontal_image="CASE WHEN n % 100 <> 7 THEN n END",
        view=_one_of("PA", "AP"),
        age="18 + person % 71",
        sex=_one_of("female", "male", by="person"),
        attributes="jsonb_build_object('ward', 'W' || n % 9)",
    )
    _insert(Image, study="n", key="'image-' || n", location="'none'", digest="md5(n::text)", view="'PA'")
    rare = f"CASE WHEN n % {size // 5} = 500 THEN ' A {RARE_WORD} pen.' ELSE '' END"
    _insert(Report, "n % 100 <> 9", study="n", text=f"text || {rare}", findings="findings", impression="impression")
    name = "initcap(translate(left(md5(person::text), 9), '0123456789', 'ghiklmnost')) || '^Sam'"
    _insert(Identity, "large", study="n", patient_name=name, patient_id="'MRN' || person", accession="'ACC' || n")
    run = Import.objects.create(dataset=large, source="/exports", layout="DICOM")
    outcome = "CASE WHEN n % 100 = 3 THEN 'skipped' ELSE 'imported' END"
    _insert(SourceFile, "large", run=run.pk, path="n || '.dcm'", outcome=outcome, reason="'Reason ' || n % 7")


def _labels(dataset: Dataset) -> Any:
    """Report labels and three models' scores for every study, and image labels for one in ten."""
    rules = dataset.label_sets.create(
        name="rules", source="report", findings=list(BUILT_IN.slugs), kind="labeler", labeler="rules"
    )
    _insert(StudyLabels, "large AND n % 100 <> 9", label_set=rules.pk, study="n", labels="labels", subtypes="subtypes")
    truth = dataset.label_sets.create(name="truth", source="image", findings=list(TARGET_FINDINGS), simulated=True)
    omitted = """CASE WHEN n % 7 = 0 THEN '{"cardiomegaly": "present"}'::jsonb ELSE '{}' END"""
    _insert(StudyLabels, "large AND n % 10 = 0", label_set=truth.pk, study="n", labels=f"labels || {omitted}")
    scores = f"jsonb_build_object({', '.join(f'{finding!r}, random()' for finding in TARGET_FINDINGS)})"
    for name in ("a", "b", "c"):
        scorer = dataset.label_sets.create(name=f"scorer-{name}", source="model", findings=list(TARGET_FINDINGS))
        _insert(StudyLabels, "large", label_set=scorer.pk, study="n", scores=scores)
    return rules


def _drafts(dataset: Dataset) -> list[ReportModel]:
    """The first model has drafted the test split, and the second every study."""
    first = ReportModel.objects.create(name="first", backbone="none")
    second = ReportModel.objects.create(name="second", backbone="none", adapter="none", parent=first, dataset=dataset)
    for model, where in ((first, "large AND split = 'test'"), (second, "large")):
        _insert(Draft, where, model=model.pk, study="n", findings="findings", impression="impression")
    fitted = ReportModel.fitted_patients.through
    _insert(fitted, "large AND split = 'train' AND n % 2 = 1", reportmodel=second.pk, patient="person")
    return [first, second]


def _pairs(pair_set: PairSet) -> None:
    columns = {
        "pair_set": pair_set.pk,
        "study": "n",
        "subtype": _one_of(*SUBTYPES),
        "stratum": _one_of("labeled_tp", "tn", "unlabeled", by="n / 3"),
        "with_finding": "findings || ' Mild cardiomegaly.'",
        "without_finding": "findings",
    }
    _insert(Pair, "large AND split <> 'test' AND n % 20 > 0", **columns)
    _insert(Drop, "large AND split <> 'test' AND n % 20 = 0", cause=repr(str(next(iter(EXPLANATIONS)))), **columns)


def _evaluation(dataset: Dataset, models: list[ReportModel]) -> None:
    evaluation = dataset.evaluations.create(split="test", labelers={"rules": "1"}, finished=timezone.now())
    tested = "large AND split = 'test'"
    _insert(Evaluation.studies.through, tested, evaluation=evaluation.pk, study="n")
    for model in models:
        evaluation.candidates.create(model=model)
    result = "jsonb_build_object('labels', labels, 'subtypes', subtypes)"
    for model_id in ("NULL", *(model.pk for model in models)):
        judged = {"section": "'report'", "judge": "'rules'", "result": result}
        _insert(Judgement, tested, evaluation=evaluation.pk, study="n", model=model_id, **judged)


def _people(*datasets: Dataset) -> User:
    User.objects.create_superuser("administrator", password=PASSWORD)
    for name in ("reader", "researcher"):
        roles = {"is_researcher": True, "is_clinician": True, "is_radiologist": name == "reader"}
        user = User.objects.create_user(name, password=PASSWORD, **roles)
        for dataset in datasets:
            grant(user, dataset)
    return user


def _clinic(dataset: Dataset, model: ReportModel, rules: Any, signer: User) -> None:
    """Half of the studies are signed and half wait. Each has a place on the overread list, and two in the log."""
    draft = f"(SELECT id FROM {Draft._meta.db_table} WHERE model_id = {model.pk} AND study_id = n)"
    _insert(
        Review,
        "large",
        study="n",
        dataset="dataset",
        draft=draft,
        status=f"CASE n % 2 WHEN 0 THEN {Status.SIGNED} ELSE {Status.DRAFTED} END",
        signed="CASE n % 2 WHEN 0 THEN time END",
        arrived="time",
        priority="CASE n % 50 WHEN 1 THEN 0 ELSE 1 END",
        stated="stated",
        acuity="acuity",
    )
    signature = {"signer": signer.pk, "signed": "time", "uuid": "gen_random_uuid()", "seconds": "20 + n % 90"}
    signed = {"findings": "findings", "outcome": "'unchanged'", "draft": draft, "model": model.pk}
    _insert(SignedReport, "large AND n % 2 = 0", study="n", **signature, **signed)
    ranked = OverreadList.objects.create(
        dataset=dataset, model=model, report_labels=rules, findings=SUBTYPES, calibrations={}, finished=timezone.now()
    )
    chances = "jsonb_build_object('cardiomegaly', 0.5)"
    _insert(Suspect, "large AND n % 100 <> 9", overread_list=ranked.pk, study="n", chance="random()", chances=chances)
    for action in ("viewed", "changed"):
        subject = {"what": "'/reviews/' || n || '/'", "dataset": "'large'", "study": "50000000 + n"}
        _insert(Entry, time="time", username="'user' || n % 40", action=repr(action), **subject)
    pull = {"kind": "'import_studies'", "title": "'Import ' || n", "queue": "'cpu'", "state": "'done'"}
    _insert(Job, "n % 25 = 0", dataset_name="'large'", **pull)
