"""Why a pair is dropped."""

from enum import StrEnum


class Cause(StrEnum):
    GARBLED = "garbled"
    REPEATING = "repeating"
    CUT_OFF = "cut_off"
    BROKEN = "broken"
    UNREADABLE = "unreadable"
    NO_ANSWER = "no_answer"
    LENGTH = "length"
    NOT_STATED = "not_stated"
    STILL_STATED = "still_stated"
    OMITS_DOCUMENTED = "omits_documented"
    MISSTATED = "misstated"
    CONTRADICTION = "contradiction"
    OTHER_CHANGED = "other_changed"


EXPLANATIONS: dict[str, str] = {
    Cause.GARBLED: "The text is no report",
    Cause.REPEATING: "The text repeats itself",
    Cause.CUT_OFF: "The sample is cut off",
    Cause.BROKEN: "De-identification has broken a sentence of the report",
    Cause.UNREADABLE: "The image cannot be read",
    Cause.NO_ANSWER: "The editor gave no usable answer",
    Cause.LENGTH: "The length changed by more than half",
    Cause.NOT_STATED: "The version with the finding does not state it",
    Cause.STILL_STATED: "The version without the finding still states it",
    Cause.OMITS_DOCUMENTED: "Something that the report documents was lost",
    Cause.MISSTATED: "The statement has another side, grade or certainty",
    Cause.CONTRADICTION: "A leftover contradicts the edit",
    Cause.OTHER_CHANGED: "Another finding changed",
}
