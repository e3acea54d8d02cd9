"""The findings that every site starts with, and those among them that published figures are about."""

from studies.findings.vocabulary import NO_FINDING, SIDES, SIZES, Finding, Subtype, Urgency, Vocabulary

_CHEXPERT = (
    Finding(NO_FINDING, "No finding", grades=(), sides=()),
    Finding("enlarged_cardiomediastinum", "Enlarged cardiomediastinum", sides=()),
    Finding("cardiomegaly", "Cardiomegaly", sides=(), parent="enlarged_cardiomediastinum"),
    Finding("lung_opacity", "Lung opacity"),
    Finding("lung_lesion", "Lung lesion", parent="lung_opacity"),
    Finding("edema", "Edema", parent="lung_opacity", urgency=Urgency.UNLESS_MILD),
    Finding("consolidation", "Consolidation", parent="lung_opacity", urgency=Urgency.ALWAYS),
    Finding("pneumonia", "Pneumonia", parent="lung_opacity", urgency=Urgency.ALWAYS),
    Finding("atelectasis", "Atelectasis", parent="lung_opacity"),
    Finding("pneumothorax", "Pneumothorax", urgency=Urgency.CRITICAL),
    Finding("pleural_effusion", "Pleural effusion", grades=SIZES, urgency=Urgency.WHEN_SEVERE),
    Finding("pleural_other", "Pleural other"),
    Finding("fracture", "Fracture"),
    Finding("support_devices", "Support devices"),
)

BUILT_IN = Vocabulary(
    (
        *_CHEXPERT,
        Finding("free_air", "Free air", grades=SIZES, sides=(), urgency=Urgency.CRITICAL),
        Finding("pneumomediastinum", "Pneumomediastinum", sides=(), urgency=Urgency.CRITICAL),
        Finding(
            "misplaced_device",
            "Misplaced tube or line",
            grades=(),
            sides=(),
            parent="support_devices",
            urgency=Urgency.CRITICAL,
        ),
        Finding("mediastinal_shift", "Mediastinal shift", sides=(), urgency=Urgency.CRITICAL),
        Finding("aortic_dissection", "Aortic dissection", grades=(), sides=(), urgency=Urgency.CRITICAL),
        Finding("emphysema", "Emphysema", sides=()),
        Finding("fibrosis", "Fibrosis"),
        Finding("hernia", "Hernia", grades=SIZES, sides=()),
        Finding("tuberculosis", "Tuberculosis", grades=()),
    )
)

CHEXPERT_FINDINGS = tuple(finding.slug for finding in _CHEXPERT)
"""In CheXpert's order. A figure "over 14 findings" is over these, whatever a site adds."""

TARGET_FINDINGS = ("cardiomegaly", "pleural_effusion", "atelectasis")
"""The three that the PU-DPO paper studies."""

PAPER_SUBTYPES = (
    *(Subtype("pleural_effusion", "small", side) for side in SIDES),
    *(Subtype("atelectasis", "mild", side) for side in SIDES),
    Subtype("cardiomegaly", "mild"),
)


def targets_first(findings: tuple[str, ...]) -> list[str]:
    return [*(slug for slug in TARGET_FINDINGS if slug in findings), *(s for s in findings if s not in TARGET_FINDINGS)]
