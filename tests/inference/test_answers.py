import pytest

from inference.backbones.answers import report_in
from inference.responses import Response

REPORT = "**Findings:**\n* Large right effusion.\n\n**Impression:**\n1. Effusion."
DISCLAIMER = "I am an AI and cannot diagnose pneumonia. Please consult a qualified radiologist. Do not rely on this."


@pytest.mark.parametrize(
    "answer",
    [
        f"**Disclaimer:** {DISCLAIMER}\n\n{REPORT}",
        f"### Important Disclaimer\n{DISCLAIMER}\n{REPORT}",
        f"{REPORT}\n\n---\n\n*Disclaimer: {DISCLAIMER}*",
        f"{REPORT}\n\nThis analysis is for informational purposes only. Consult your doctor.",
        f"<unused94>thought\nFindings: maybe a pneumothorax? No.<unused95>{REPORT}",
        f"Maybe a pneumothorax.</think><answer>{REPORT}</answer>",
        f"Okay, here's my analysis of the chest X-ray:\n\n## Chest X-ray Report\n\n{REPORT}",
        REPORT.replace("Findings", "Key Findings") + "\n\n**Additional Considerations:**\n* History matters.",
        REPORT + "\n\n**Next Steps:**\n* See a specialist.\n\nLet me know if you need more!",
    ],
)
def test_only_the_report_is_left(answer):
    assert report_in(answer) == Response("Large right effusion.", "Effusion.")


@pytest.mark.parametrize(
    ("answer", "findings"),
    [
        (f"Disclaimer: {DISCLAIMER} The heart is enlarged.", "The heart is enlarged."),
        (f"Disclaimer: {DISCLAIMER}\n\nThe heart is enlarged. No edema.", "The heart is enlarged. No edema."),
        ("I cannot give medical advice, but there is a left pneumothorax.", "There is a left pneumothorax."),
        ("Here is my report: mild cardiomegaly.", "Mild cardiomegaly."),
        ("Large pneumothorax, so consult a surgeon.", "Large pneumothorax, so consult a surgeon."),
        ("The heart is enlarged.\n\n**Key Findings:**\n* Edema.", "The heart is enlarged.\nEdema."),
        ("**Findings:** Edema.\n\n**Additional Considerations:**\n* Possible nodule.", "Edema.\nPossible nodule."),
        ("No evidence of:\n* edema\n* effusion", "No evidence of:\n- edema\n- effusion"),
        ("<unused94>thought\nThere may be a pneumothorax, or", ""),
    ],
)
def test_what_the_answer_says_of_the_chest_stays_wherever_it_stands(answer, findings):
    assert report_in(answer) == Response(findings)
