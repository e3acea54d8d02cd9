import pytest
from hypothesis import given
from hypothesis import strategies as st

from studies.reports.sections import section_text, split_sections
from studies.reports.sentences import sentence_spans

PROSE = st.lists(
    st.sampled_from(
        [
            "Mild cardiomegaly.",
            "No acute findings.",
            "Findings are consistent with edema.",
            "Lungs: clear.",
            "There is the impression of a nodule.",
            "Note the following findings: none.",
            "1. Small effusion at 10:30.",
            "NO ACUTE\nFINDINGS.",
        ]
    ),
    min_size=1,
    max_size=3,
).map(" ".join)


@pytest.mark.parametrize(
    "text",
    [
        "FINDINGS: A one. IMPRESSION: Two.",
        "findings: A one. impression: Two.",
        "IMPRESSION: Two.\nFINDINGS: A one.",
        "FINDINGS :A one.IMPRESSION:Two.",
        "FINDINGS\nA one.\n\nIMPRESSION\nTwo.",
        "## Findings\nA one.\n## Impression\nTwo.",
        "Findings\n--------\nA one.\n\nImpression\n----------\nTwo.",
        "**Findings**: A one. **Impression**: Two.",
        "Findings - A one.\nImpression - Two.",
        "FINDINGS A one.\nIMPRESSION Two.",
        "Findings. A one.\nImpression. Two.",
        "INDINGS: A one.\nMPRESSION: Two.",
        "FINDNGS: A one.\nIMPRESION: Two.",
        "Finding: A one.\nImpression(s):- Two.",
        "1. Findings: A one.\n2. Conclusions: Two.",
        "FINDINGS:\rA one.\rOPINION:\rTwo.",
        "FINDINGS: A one.\nCOMPARISON: None.\nIMPRESSION: Two.\nRECOMMENDATION(S): CT.\nNOTIFICATION: By phone.",
        "WET READ: Edema.\n FINAL REPORT\nTECHNIQUE: PA.\nFINDINGS:\nPA AND LATERAL CHEST: A one.\nIMPRESSION: Two.",
    ],
)
def test_headings_are_found_however_they_are_written(text):
    sections = split_sections(text)
    assert (sections.findings, sections.impression) == ("A one.", "Two.")


@pytest.mark.parametrize("heading", ["FINDINGS AND IMPRESSION:", "Findings/Impression:", "FINDINGS & IMPRESSION\n"])
def test_a_merged_heading_gives_both_sections_and_is_read_once(heading):
    text = f"HISTORY: Cough.\n{heading} Edema."
    sections = split_sections(text)
    assert (sections.findings, sections.impression, section_text(text, "report")) == ("Edema.",) * 3


@pytest.mark.parametrize(
    ("text", "indication"),
    [
        ("Edema.", ""),
        ("FINAL REPORT\nEdema.\nIMPRESSION: Wet.", ""),
        ("HISTORY: Cough.\nPORTABLE CHEST: Edema.", "Cough."),
        ("HISTORY: Cough.\nEdema.", "Cough."),
        ("HISTORY: Cough.\nFever.\n\nEdema.\nIMPRESSION: Wet.", "Cough.\nFever."),
        ("Reason for exam: Cough. COMPARISON: None. Edema.", "Cough."),
    ],
)
def test_without_its_heading_the_body_is_found_but_is_no_findings_section(text, indication):
    sections = split_sections(text)
    assert (sections.body, sections.findings, sections.indication) == ("Edema.", "", indication)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("FINAL REPORT\n CHEST RADIOGRAPH\n\n INDICATION: Cough.\n\n Edema.", "Edema."),
        ("EXAM: Chest. Two views.\nHISTORY: Cough.\n\nEdema.\nIMPRESSION: Wet.", "Edema.\n\nWet."),
        ("HISTORY: Cough.\nLUNGS/PLEURA: Edema.\nIMPRESSION: Wet.", "LUNGS/PLEURA: Edema.\n\nWet."),
        ("HISTORY: Cough.\nCHEST: Edema.\nIMPRESSION: Wet.", "CHEST: Edema.\n\nWet."),
    ],
)
def test_an_unheaded_body_is_no_part_of_the_indication_above_it(text, read):
    assert (split_sections(text).indication, section_text(text, "report")) == ("Cough.", read)


def test_an_indication_below_the_body_stays_whole():
    text = "Lungs are clear.\nHISTORY: Cough.\nPneumonia."
    assert section_text(text, "report") == "Lungs are clear."


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("HISTORY: Cough.\nFever.\nFINDINGS: Edema.", "Cough.\nFever."),
        ("HISTORY: Cough. Fever for\ntwo days.\nIMPRESSION: Edema.", "Cough. Fever for\ntwo days."),
        ("HISTORY: Cough.\nThe heart is enlarged.\nIMPRESSION: As above.", "Cough."),
        ("HISTORY: Cough\nThe heart is enlarged.\nNo effusion.", "Cough"),
        ("HISTORY: Cough. The heart is enlarged.", ""),
    ],
)
def test_clinical_notes_leave_out_what_may_be_unheaded_findings(text, notes):
    assert split_sections(text).clinical_notes == notes


def test_an_addendum_belongs_to_the_whole_report_alone():
    text = "FINDINGS: Clear.\nIMPRESSION: Normal.\nADDENDUM: Small effusion."
    assert section_text(text, "report") == "Clear.\n\nNormal.\n\nSmall effusion."
    assert split_sections(text).impression == "Normal."


@given(
    st.permutations(["indication", "findings", "impression"]),
    st.tuples(PROSE, PROSE, PROSE),
    st.sampled_from([str.upper, str.lower, str.title]),
    st.sampled_from(["{}: ", "{}:\n", "**{}:**\r\n", "  {} :\n\n "]),
    st.sampled_from([" ", "\n", "\r\n\r\n"]),
)
def test_sections_come_back_as_they_were_put_together(names, texts, case, heading, gap):
    sections = split_sections(
        gap.join(heading.format(case(name)) + text for name, text in zip(names, texts, strict=True))
    )
    assert tuple(getattr(sections, name) for name in names) == texts


@given(
    st.lists(
        st.sampled_from(["FINDINGS:", "History:", "COMPARISON:", "Impression\n", "\n", ". "]) | st.text(max_size=5)
    )
)
def test_spans_of_any_text_are_in_order_and_sentences_lose_no_character(pieces):
    text = "".join(pieces)
    for spans in (*split_sections(text).spans.values(), sentence_spans(text)):
        edges = [edge for span in spans for edge in span]
        assert edges == sorted(edges) and all(0 <= start < end <= len(text) for start, end in spans)
    assert "".join("".join(text[start:end].split()) for start, end in sentence_spans(text)) == "".join(text.split())


@pytest.mark.parametrize(
    "sentences",
    [
        ["A 1.5 cm nodule.", "Atelectasis vs. pneumonia, per Dr. Lee."],
        ["1. Edema.", "2. No pleural\neffusion."],
        ["No pneumothorax", "Small effusion", "- edema"],
    ],
)
def test_sentences_end_at_stops_and_items_but_not_at_numbers_abbreviations_or_wrapping(sentences):
    text = "\n".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


def test_a_clinical_remark_in_the_impression_is_no_clinical_note():
    sections = split_sections("HISTORY: Cough.\nFINDINGS: Clear.\nIMPRESSION: Effusion.\nClinical significance: large.")
    assert (sections.clinical_notes, sections.impression) == ("Cough.", "Effusion.\nClinical significance: large.")


@pytest.mark.parametrize(
    "title",
    [
        "AP CHEST, 5:00 A.M.",
        "AP CHEST 10:42 P.M., ___",
        "PORTABLE CHEST OF ___",
        "PA AND LATERAL CHEST RADIOGRAPHS",
        "CHEST (PORTABLE AP)",
        "Chest 1 View: 3-14-2009 at 0530 hours",
    ],
)
@pytest.mark.parametrize("layout", ["FINAL REPORT\n {}\n\n HISTORY: Cough.\n\n Edema.", "{}\nEdema.\nIMPRESSION: Wet."])
def test_a_title_is_no_finding(title, layout):
    assert split_sections(layout.format(title)).body == "Edema."


@pytest.mark.parametrize("text", ["Chest tube at 5 cm.", "AP chest shows edema.", "Two chest ports."])
def test_a_sentence_that_starts_like_a_title_is_read(text):
    assert split_sections(text).body == text


@pytest.mark.parametrize(
    "text",
    [
        "FINDINGS: Clear.\nIMPRESSION: Normal.\n FINAL ADDENDUM\n Small effusion.",
        "FINDINGS: Clear.\nIMPRESSION: Normal.\nADDENDUM (3/14/2009 10:30): Small effusion.",
        "FINDINGS: Clear.\nIMPRESSION: Normal.\n*** Addendum #1 ***\nSmall effusion.",
        "FINDINGS: Clear.\nIMPRESSION: Normal.\nAddendum by Dr. Wexcombe on 3/14/2009: Small effusion.",
        "FINDINGS: Clear.\nIMPRESSION: Normal.\nADDENDUM:\nIMPRESSION: Small effusion.",
        " FINAL ADDENDUM\n ADDENDUM  Small effusion.\n ______________\n FINAL REPORT\n"
        "FINDINGS: Clear.\nIMPRESSION: Normal.",
        " FINAL ADDENDUM\n IMPRESSION: Small effusion.\n FINAL REPORT\nFINDINGS: Clear.\nIMPRESSION: Normal.",
        "ADDENDUM: Small effusion.\nFINDINGS: Clear.\nIMPRESSION: Normal.",
    ],
)
def test_an_addendum_is_found_above_or_below_its_report(text):
    sections = split_sections(text)
    assert (sections.findings, sections.impression) == ("Clear.", "Normal.")
    assert [text[start:end] for start, end in sections.addenda] == ["Small effusion."]


@pytest.mark.parametrize(
    "summary",
    [
        "END OF IMPRESSION:\nSUMMARY:2-ABNORMAL, PREVIOUSLY REPORTED",
        "SUMMARY 4: Possible Significant Abnormality/Change, may need action.",
        "",
    ],
)
def test_chexpert_plus_reports_lose_their_title_summary_and_attestation(summary):
    sections = split_sections(
        "NARRATIVE:\nCHEST, ONE VIEW: 3-14-2009\nCOMPARISON: 3-13-2009\nCLINICAL HISTORY: Cough.\n"
        f"IMPRESSION:\n1. EDEMA.\n{summary}\nI have personally reviewed the images for this examination and agreed\n"
        "with the report transcribed above.\nBy: Wexcombe, Ilsabet  on: 3-14-2009\n\nACCESSION NUMBER:\n123456\n"
        "This report has been anonymized. All dates are offset from the actual dates by a fixed interval."
    )
    assert (sections.body, sections.impression, sections.indication) == ("", "1. EDEMA.", "Cough.")


def test_a_summary_in_words_is_the_impression():
    assert split_sections("FINDINGS: Edema.\nSUMMARY: 1. Possible failure.").impression == "1. Possible failure."
