"""Reports on phantoms: varied in wording, and silent on a share of what is there."""

from collections.abc import Sequence

import numpy as np

from studies.findings import BUILT_IN, TARGET_FINDINGS, Subtype
from workflows.demo.cases import PhantomCase

OMISSION_RATE = 0.3
SHARE_DENIED = 0.6
"""Of the findings that are not there; the report is silent on the others."""

INDICATIONS = (
    "Cough", "Shortness of breath", "Chest pain", "Fever and cough", "Preoperative assessment", "Fatigue",
    "Dyspnea on exertion", "Palpitations", "Pain on deep breathing", "Syncope",
)  # fmt: skip
STATEMENTS = {
    "cardiomegaly": ("There is {name}.", "{name}.", "The heart is {grade}ly enlarged.", "{name} is present."),
    "pleural_effusion": ("There {is_a} {name}.", "{name}.", "{a} {name} {is} present.", "{a} {name} {is} seen."),
    "atelectasis": ("There is {name}.", "{name}.", "{name} is seen.", "There is {grade} atelectasis at {bases}."),
}
DENIALS = {
    "cardiomegaly": ("Heart size is normal.", "The heart is normal in size.", "The heart is not enlarged."),
    "pleural_effusion": ("No pleural effusion.", "There is no pleural effusion.", "No pleural effusion is seen."),
    "atelectasis": ("No atelectasis.", "There is no atelectasis.", "No atelectasis is seen."),
}
NORMAL_REMARKS = (
    ("No pneumothorax.", "There is no pneumothorax.", "No pneumothorax is seen."),
    ("No pulmonary edema.", "Pulmonary vascularity is normal.", "The trachea is midline."),
    ("The bones are intact.", "No acute osseous abnormality.", "The bony thorax is unremarkable."),
)
NORMAL_IMPRESSIONS = ("No acute cardiopulmonary abnormality.", "No acute disease.", "No acute process.")


def clinical_notes(case: PhantomCase) -> str:
    """Unrelated to the findings, so that they give a blinded reader no hint."""
    return _one_of(INDICATIONS, case.random("notes")) + "."


def stated_subtypes(case: PhantomCase) -> list[Subtype]:
    """Each finding is omitted completely at random: whatever its grade, its side and the other findings."""
    return [subtype for subtype in case.subtypes if case.random(f"omit {subtype.finding}").random() >= OMISSION_RATE]


def write_report(case: PhantomCase) -> str:
    """Three to six sentences and an impression. An omitted finding is unmentioned, never denied."""
    random, stated = case.random("report"), stated_subtypes(case)
    sentences = []
    for finding in TARGET_FINDINGS:
        subtype = case.subtype_of(finding)
        if subtype is None and random.random() < SHARE_DENIED:
            sentences.append(_one_of(DENIALS[finding], random))
        elif subtype is not None and subtype in stated:
            sentences.append(_fill(_one_of(STATEMENTS[finding], random), subtype))
    remarks = max(3 - len(sentences), int(random.integers(1, 4)))
    for topic in sorted(random.choice(len(NORMAL_REMARKS), remarks, replace=False)):
        sentences.append(_one_of(NORMAL_REMARKS[topic], random))
    impression = " ".join(_fill("{name}.", subtype) for subtype in stated) or _one_of(NORMAL_IMPRESSIONS, random)
    return f"INDICATION: {clinical_notes(case)}\n\nFINDINGS: {' '.join(sentences)}\n\nIMPRESSION: {impression}\n"


def _fill(template: str, subtype: Subtype) -> str:
    both = subtype.side == "bilateral"
    name = BUILT_IN.noun(subtype)
    if subtype.finding == "atelectasis":
        name = f"{subtype.grade} {'bibasilar' if both else f'{subtype.side} basilar'} atelectasis"
    elif both:
        name += "s"
    words = {
        "name": name,
        "grade": subtype.grade,
        "bases": "both lung bases" if both else f"the {subtype.side} lung base",
        "a": "" if both else "a",
        "is": "are" if both else "is",
        "is_a": "are" if both else "is a",
    }
    return template.format_map(words).strip().capitalize()


def _one_of(options: Sequence[str], random: np.random.Generator) -> str:
    return options[int(random.integers(len(options)))]
