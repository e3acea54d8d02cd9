import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from studies.reports.markup import plain_text

LINES = "FINDINGS:\nNo pneumothorax\nLarge effusion"


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (r"FINDINGS:\.br\No pneumothorax\.br\Large effusion", LINES),
        (r"\H\FINDINGS:\N\\X0D0A\No pneumothorax\.sp\Large effusion", LINES),
        (r"Heart \T\ lungs normal, and\or clear.", r"Heart & lungs normal, and\or clear."),
        (r"FINDINGS:\nNo pneumothorax\r\nLarge effusion", LINES),
        (r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\b FINDINGS:\b0\par No pneumothorax\par Large effusion\par}", LINES),
        (r"{\E\rtf1 FINDINGS:\E\par No pneumothorax\E\par Large effusion}", LINES),
        ("FINDINGS:\n{\\rtf1 No pneumothorax}\nLarge effusion", LINES),
        (r"{\rtf1 \'c9panchement.\par Cut short", "Épanchement.\nCut short"),
        (r"{\rtf1\trowd Pneumothorax\cell Absent\cell\row}", "Pneumothorax: Absent"),
        ("FINDINGS:<br>No pneumothorax<BR/>Large effusion<br>", LINES),
        ("<b>FINDINGS:</b>\nNo pneumothorax\nLarge effusion", LINES),
        ("&lt;div&gt;FINDINGS:&lt;/div&gt;No pneumothorax&lt;br&gt;Large&nbsp;effusion", LINES),
        ("<html><head><style>p {margin: 0}</style></head><h2>FINDINGS</h2>No pneumothorax<br>Large effusion", LINES),
        (
            "<p>Nodule <5 mm, tube <carina and >2 cm.</p><p>no edema</p>",
            "Nodule <5 mm, tube <carina and >2 cm.\n\nno edema",
        ),
        ("<html><body>Clear.</body></html>\n\nADDENDUM: Edema.", "Clear.\n\nADDENDUM: Edema."),
        ("No:<ul><li>edema</li><li>effusion</li></ul>", "No:\n- edema\n- effusion"),
        ("<table><tr><th>Sign<th>Seen<tr><td>Edema<td>No<tr><td>Mass<td>Yes</table>", "Edema: No\nMass: Yes"),
        ("<table><tr><td>FINDINGS:<td>Edema.<br>Mass.</table>", "FINDINGS: Edema.\nMass."),
        ("## FINDINGS\n\nNo pneumothorax\n**Large** *effusion*", LINES),
        ("**FINDINGS**\nNo pneumothorax\nLarge effusion", LINES),
        ("```\nFINDINGS:\nNo pneumothorax\nLarge effusion\n```", LINES),
        ("**Heart:**Normal since ___ and [**2150-1-1**].", "Heart:Normal since ___ and [**2150-1-1**]."),
        ("**Lungs:**\n*   Opacity:\n    *   left\n2. Edema", "Lungs:\n- Opacity:\n  - left\n\n2. Edema"),
        (
            "| Sign | Seen | Where |\n|---|---|---|\n| Edema | No | - |\n| Mass | Yes | left |",
            "Edema: No\nMass: Yes, left",
        ),
        ("| Edema | Mass |\n|---|---|\n| No | Yes |", "Edema: No\nMass: Yes"),
        ("| | Right | Left |\n|-|-|-|\n| effusion | No | Small |", "Right effusion: No\nLeft effusion: Small"),
        ("NO PLEURAL\nEFFUSION. MILD\nCARDIOMEGALY.", "NO PLEURAL EFFUSION. MILD CARDIOMEGALY."),
        (
            "FINDINGS\r\n There is no\r\n Kerley line or\r\n effusion.",
            "FINDINGS\n There is no Kerley line or effusion.",
        ),
        ("Findings\nthe heart\nis normal.", "Findings\nthe heart is normal."),
    ],
)
def test_markup_becomes_plain_text_once(text, plain):
    assert plain_text(text) == plain
    assert plain_text(plain) == plain


@pytest.mark.parametrize(
    "text",
    [
        "Nodule <5 mm and mass >3 cm.\n>2 cm from the carina.",
        "___ year old, seen by Dr. ___ on ___.\n___\n[**Name 12**] on [**2150-1-1**].",
        "A 3*4 cm mass and a 2*1 cm nodule. R&D; AP & lateral.",
        "# left 5th rib",
        "1. Edema\n2. Effusion\n- small\n- left",
        "no pneumothorax\nsmall effusion\ncardiomegaly",
        "NO PNEUMOTHORAX\nLARGE EFFUSION\nCARDIOMEGALY",
        "Pneumothorax: no\nEffusion on the left\nNo edema",
        r"C:\new\notes.txt",
    ],
)
def test_plain_text_and_lists_are_untouched(text):
    assert plain_text(text) == text


@seed(16)
@given(
    st.lists(
        st.sampled_from(["<p>", "<table>", "<tr>", "<th>", "<h1>", "<!--", "{\\rtf1", "}", "\\u-9", "\\X00\\", "\n"])
        | st.sampled_from(["**", "# A", "|-|-|", "|", "* ", "1. ", "```", "\\.sp\\", "&#0;", "<?xml ", "==="])
        | st.text(max_size=3)
    )
)
def test_any_text_comes_back_as_text_that_can_be_stored(pieces):
    plain_text("".join(pieces)).encode()
