"""Keeping a reader study's label sets, and its queue of disputes, in step with its readings."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Count, QuerySet

from annotation.adjudication.queue import decisions_on, update_queue
from annotation.campaigns.models import Case, Reader
from annotation.reader_study.measuring import WAVE, stratum_of, wave_weights
from annotation.reader_study.models import CHOSEN_PURPOSES, Judged, Purpose, ReaderStudy
from annotation.reader_study.rubric import Opinion, adjudicated, strongest
from annotation.reader_study.tally import counted_readers, fewest_opinions, tally
from studies.labels.store import put_rows
from studies.models import LabelSet, Source, StudyLabels

OR, ADJUDICATED = "or", "adjudicated"


def reader_part(reader: Reader) -> str:
    return f"reader-{reader.user.username}"


def label_set_of(reader_study: ReaderStudy, part: str) -> LabelSet | None:
    return reader_study.dataset.label_sets.filter(name=f"{reader_study.name}/{part}").first()


def publish(reader_study: ReaderStudy, cases: QuerySet[Case], changed: Sequence[Reader] | None = None) -> None:
    """Rewrites the label sets' rows for these cases: of the readers' own sets, only the `changed` if they are given.

    The caller holds the reader study.
    """
    readers = counted_readers(reader_study)
    tallies = tally(reader_study, cases, readers)
    update_queue(reader_study, cases, tallies)
    decisions = decisions_on(reader_study, cases)
    enough = fewest_opinions(reader_study)
    parts = {reader.pk: reader_part(reader) for reader in readers}
    opinions: dict[str, dict[Case, Opinion]] = defaultdict(dict)
    for item in (item for item in tallies if item.opinions):
        given = list(item.opinions.values())
        for reader_id, opinion in item.opinions.items():
            opinions[parts[reader_id]][item.case] = opinion
        opinions[OR][item.case] = strongest(given, reader_study.findings)
        verdict = adjudicated(given, decisions.get(item.case.study_id, {}), reader_study.findings)
        if verdict and not item.awaited and len(given) >= enough:
            opinions[ADJUDICATED][item.case] = verdict

    rewritten = reader_study.readers.select_related("user") if changed is None else changed
    labelers = {reader_part(reader): reader.user.username for reader in rewritten} | {OR: "OR of the readers"}
    names = {f"{reader_study.name}/{part}": part for part in (*labelers, ADJUDICATED)}
    stored = {names[one.name]: one for one in LabelSet.objects.filter(dataset=reader_study.dataset_id, name__in=names)}
    # Before the first decision it would hold the easy cases alone, and pass for a reference.
    if decisions or ADJUDICATED in stored:
        labelers[ADJUDICATED] = "adjudication"
    for part, labeler in labelers.items():
        label_set = stored.get(part) or (_new_label_set(reader_study, part, labeler) if opinions[part] else None)
        if label_set:
            _replace_rows(reader_study, label_set, cases, opinions[part])


def _new_label_set(reader_study: ReaderStudy, part: str, labeler: str) -> LabelSet:
    of_text = reader_study.judged == Judged.TEXT
    return reader_study.dataset.label_sets.create(
        name=f"{reader_study.name}/{part}",
        source=Source.REPORT if of_text else Source.IMAGE,
        section="report" if of_text else "",
        findings=reader_study.findings,
        labeler=labeler,
        simulated=reader_study.simulated,
        for_hidden_rates=reader_study.purpose not in (Purpose.EVALUATION, *CHOSEN_PURPOSES),
        chosen_sample=reader_study.purpose in CHOSEN_PURPOSES,
    )


def _replace_rows(
    reader_study: ReaderStudy, label_set: LabelSet, cases: QuerySet[Case], new: dict[Case, Opinion]
) -> None:
    label_set.rows.filter(study__in=cases.values("study")).delete()
    rows = (
        StudyLabels(study_id=case.study_id, labels=opinion.labels, subtypes=opinion.subtypes, stratum=stratum_of(case))
        for case, opinion in new.items()
    )
    put_rows(label_set, rows)
    sizes = dict(label_set.rows.order_by().values_list("stratum").annotate(size=Count("pk")))
    populations = reader_study.populations
    if reader_study.waves:
        weights = wave_weights(reader_study, sizes)
    else:  # The cases read so far stand for their whole stratum.
        weights = {each: populations[each] / sizes[each] for each in {case.stratum for case in cases} & sizes.keys()}
    for stratum, weight in weights.items():
        label_set.rows.filter(stratum=stratum).update(weight=weight)
    read = {stratum.partition(WAVE)[0] for stratum in sizes}
    unread = sum(size for stratum, size in populations.items() if stratum not in read) / sum(populations.values())
    if unread != label_set.unread_share:
        LabelSet.objects.filter(pk=label_set.pk).update(unread_share=unread)
