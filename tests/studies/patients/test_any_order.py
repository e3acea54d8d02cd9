"""Seeded: whatever the order of the same imports, and however often each runs, the outcome is the same."""

import random
from collections import defaultdict

import pytest

from tests.studies.importing.files import item, table, text
from tests.studies.patients.hospital import ODALYS, TOBIAH, person

PEOPLE = [
    ODALYS | {"PatientID": "0070001", "IssuerOfPatientID": "NORTH"},
    TOBIAH | {"PatientID": "70001", "IssuerOfPatientID": "SOUTH"},
    person("70003", "Vexley^Corin", "19800101", "M"),
    person("70003", "Vexley^Marit", "19820202", "F"),
]


def exports(hospital, rng):
    """A folder for each image, manifest, SR and addendum of six studies."""
    for study in range(1, 7):
        who = dict(rng.choice(PEOPLE))
        who["PatientID"] = who["PatientID"].lstrip("0").zfill(rng.choice([5, 7, 9]))
        who["PatientName"] = rng.choice([str.upper, str.title])(who["PatientName"])
        image = hospital.image(hospital.export(), study, who)
        if rng.random() < 0.5:
            text(image.with_suffix(".txt"), f"FINDINGS: Typed for {who['PatientName']}.")
        yield image.parent
        if rng.random() < 0.4:
            lateral = hospital.image(hospital.export(), study, who, "lateral.dcm", ViewPosition="LL")
            row = (lateral.name, who["PatientID"].lstrip("0"), "Listed.", "2024-03-14")
            yield table(lateral.parent / "list.csv", ("image", "mrn", "report", "report date"), row)
        for day in rng.sample(range(14, 20), rng.randrange(3)):
            flags = {"VerificationFlag": rng.choice(["VERIFIED", "UNVERIFIED"]), "ContentDate": f"202403{day}"}
            content = [item("TEXT", rng.choice(["Findings", "Findings", "Addendum"]), TextValue=f"Number {day}.")]
            yield hospital.sr(hospital.export(), content, study, rng.choice([who] * 4 + PEOPLE), **flags)


def outcome(hospital):
    studies, patients = hospital.studies(), defaultdict(set)
    for study in studies:
        patients[study["patient"]].add(study["study"])
    reports = {study["study"]: (study["report"], len(study["images"])) for study in studies}
    return set(map(frozenset, patients.values())), reports


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.system
def test_any_order_of_the_same_imports_gives_the_same_patients_and_reports(hospital, seed):
    rng = random.Random(seed)
    sources, outcomes = list(exports(hospital, rng)), []
    for hospital.dataset, order in enumerate((sources, sources[::-1], rng.sample(sources * 2, 2 * len(sources)))):
        for source in order:
            hospital.take(source)
        outcomes.append(outcome(hospital))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    patients, reports = outcomes[0]
    assert len(reports) == 6 and 1 < len(patients) <= len(PEOPLE) and any(report for report, _ in reports.values())
