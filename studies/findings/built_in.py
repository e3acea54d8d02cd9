"""The findings that every site starts with, and those among them that published figures are about."""

from studies.findings.vocabulary import NO_FINDING, SIDES, SIZES, Finding, Subtype, Urgency, Vocabulary

_CHEXPERT = (
    Finding(NO_FINDING, "No finding", grades=(), sides=()),
    Finding("enlarged_cardiomediastinum", "Enlarged cardiomediastinum", sides=()),
    Finding("cardiomegaly", "Cardiomegaly", "SCT:8186001", sides=(), parent="enlarged_cardiomediastinum"),
    Finding("lung_opacity", "Lung opacity"),
    Finding("lung_lesion", "Lung lesion", parent="lung_opacity"),
    Finding("edema", "Edema", "SCT:19242006", parent="lung_opacity", urgency=Urgency.UNLESS_MILD),
    Finding("consolidation", "Consolidation", "SCT:95436008", parent="lung_opacity", urgency=Urgency.ALWAYS),
    Finding("pneumonia", "Pneumonia", "SCT:233604007", parent="lung_opacity", urgency=Urgency.ALWAYS),
    Finding("atelectasis", "Atelectasis", "SCT:46621007", parent="lung_opacity"),
    Finding("pneumothorax", "Pneumothorax", "SCT:36118008", urgency=Urgency.CRITICAL),
    Finding("pleural_effusion", "Pleural effusion", "SCT:60046008", grades=SIZES, urgency=Urgency.WHEN_SEVERE),
    Finding("pleural_other", "Pleural other"),
    Finding("fracture", "Fracture", "SCT:125605004"),
    Finding("support_devices", "Support devices"),
)

BUILT_IN = Vocabulary(
    (
        *_CHEXPERT,
        Finding("free_air", "Free air", grades=SIZES, sides=(), urgency=Urgency.CRITICAL),
        Finding("pneumomediastinum", "Pneumomediastinum", "SCT:16838000", sides=(), urgency=Urgency.CRITICAL),
        Finding(
            "misplaced_device",
            "Misplaced tube or line",
            grades=(),
            sides=(),
            parent="support_devices",
            urgency=Urgency.CRITICAL,
        ),
        Finding("mediastinal_shift", "Mediastinal shift", sides=(), urgency=Urgency.CRITICAL),
        Finding(
            "aortic_dissection", "Aortic dissection", "SCT:308546005", grades=(), sides=(), urgency=Urgency.CRITICAL
        ),
        Finding("emphysema", "Emphysema", "SCT:87433001", sides=()),
        Finding("fibrosis", "Fibrosis", "SCT:51615001"),
        Finding("hernia", "Hernia", grades=SIZES, sides=()),
        Finding("tuberculosis", "Tuberculosis", "SCT:56717001", grades=()),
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
