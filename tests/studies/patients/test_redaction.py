import csv

import pytest

from studies.labelers.rules import read_report
from studies.patients.identifiers import Identifiers
from studies.patients.person import Person
from studies.patients.redaction import without_identifiers


def cleaned(text, name="", **known):
    return without_identifiers(text, Person.of(Identifiers(patient_name=name, **known)))


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("Müller^Zoë", ["Zoë Müller", "MUELLER, ZOE", "Muller Zoe", "Mu\u0308ller", "mueller"]),
        ("Sørensen^Åse", ["Aase Soerensen", "Ase Sorensen", "SØRENSEN"]),
        ("Quillfeather^Odalys", ["Odalys Marie Quillfeather", "Odalys M. Quillfeather", "Odalys\n Quillfeather"]),
        ("Quillfeather^Odalys", ["Quillfeather, Odalys Marie", "O. Quillfeather", "QUILLFEATHER^ODALYS^M", "Odalys"]),
        ("Small^John", ["SMALL, JOHN", "John Q. Small", "Small^John", "J. Small"]),
        ("O'Brien^Mary-Jane", ["Mary-Jane O’Brien", "OBrien, Mary Jane"]),
        ("Long^Li", ["Li Long"]),
    ],
)
def test_the_patients_name_goes_in_its_common_spellings(name, spellings):
    assert [cleaned(f"Of {spelling}; clear.", name) for spelling in spellings] == ["Of ___; clear."] * len(spellings)


@pytest.mark.parametrize(
    "identifier",
    [
        *("0004217", "4217", "42-17", "A12B4", "MRN70001", "1.2.826.0.1.99"),
        *("2019-03-07", "7.3.2019", "03/07/19", "3/4/61", "04-MAR-61", "04MAR1961", "March 7, 2019", "7th of March"),
        *("19610304", "Jan 2019", "7. März 2019", "2019-03-07T10:00"),
        *("555-0100", "(617) 555-0100", "+44 20 7946 0958", "020 7946 0958", "ward@example.org", "12 Elm Street"),
    ],
)
def test_numbers_dates_and_addresses_go(identifier):
    assert cleaned(f"See {identifier}; clear.", patient_id="0004217", accession="A12B4") == "See ___; clear."


@pytest.mark.parametrize(
    "marked",
    [
        "Discussed with Dr. [Wexcombe] at 10:30. Large effusion.",
        "Dr. [Small] Large effusion.",
        "Signed by: [Perrin Thornquist], MD on [3/14/24].",
        "CALLED TO DR. [WEXCOMBE] BY PHONE. RIGHT PNEUMOTHORAX.",
        "Results communicated to [Ilsabet Wexcombe], RN.",
        "Dr [van der Berg] and Dr. [J. R. O'Neil-Smith] agree.",
        "Attending: [Wexcombe, Ilsabet]\nFindings: clear.",
        "By: [Wexcombe, Ilsabet] on: [3-4-2020]",
        "[Perrin Thornquist] MD",
        "Mr [Small] has a Hickman line. Pager [4417].",
    ],
)
def test_staff_are_known_by_their_context(marked):
    expected = "".join("___" if place % 2 else part for place, part in enumerate(marked.replace("]", "[").split("[")))
    assert cleaned(marked.replace("[", "").replace("]", "")) == expected


@pytest.mark.parametrize(
    ("name", "report"),
    [
        ("Small^John", "Small left effusion, 12 mm. SMALL PNEUMOTHORAX."),
        ("Hickman^Ada", "Hickman line and Hickman catheter in place."),
        ("Kerley^Ann", "Kerley B lines."),
        ("Swan^Ann", "Swan-Ganz catheter."),
        ("Hampton^Mark", "Hampton's hump. Skin mark."),
        ("", "Fractures of ribs 8/9/10 and T10-11-12. Rib 4 may be broken. Grade 2/3."),
        ("", "A 3.5 x 2.1 cm mass, 10.5.12 mm. CTR 15/30. Drained 100-1000 ml. CABG in 2019."),
        ("", "Pneumomediastinum, MD notified. Notified Right pneumothorax. MR imaging. Patient: Cough and fever."),
        ("", "Communicated to the referring physician. Called to ICU."),
    ],
)
def test_eponyms_findings_and_measurements_stay(name, report):
    assert cleaned(report, name, patient_id="12") == report


def test_on_open_i_no_label_changes(shared_data):
    with (shared_data / "openi" / "indiana_reports.csv").open(newline="") as file:
        reports = [f"FINDINGS: {row['findings']}\nIMPRESSION: {row['impression']}" for row in csv.DictReader(file)]
    changed = [(report, after) for report in reports if (after := cleaned(report, "Small^Mark^Long")) != report]
    assert len(changed) < len(reports) / 20
    for before, after in (map(read_report, pair) for pair in changed):
        assert (after.labels, after.subtypes) == (before.labels, before.subtypes)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("RE: Søren Müller\nHISTORY: Soeren fell.", "RE: ___\nHISTORY: ___ fell."),
        ("Name: odalys quillfeather\nToday odalys fell.", "Name: ___\nToday ___ fell."),
        (
            "Told Dr. Hickman. Hickman line in place.",
            "Told Dr. ___. Hickman line in place.",
        ),
        ("Told Dr. Small. Small effusion.", "Told Dr. ___. Small effusion."),
    ],
)
def test_whom_a_text_introduces_is_known_throughout_it(text, left):
    assert cleaned(text) == left
