from dataclasses import dataclass

from errors import UserError
from training.pairs.prompts import check_prompts

EDITORS = ("rules", "llm")
PAIRS_PER_SUBTYPE = 128
TEMPERATURE = 0.7
TOP_P = 0.95


@dataclass(frozen=True)
class PairConfig:
    """The choices behind a pair set, which it stores as its options."""

    subtypes: list[str]
    pairs_per_subtype: int
    validation_pairs_per_subtype: int = 0
    seed: int = 0
    uncertain_is_stated: bool = True
    editor: str = "rules"
    llm_model: str = ""
    correction_prompt: str = ""
    contrast_prompt: str = ""

    def __post_init__(self) -> None:
        if self.editor not in EDITORS:
            raise UserError(f"There is no editor {self.editor!r}. Choose from {', '.join(EDITORS)}.")
        if self.editor == "llm":
            check_prompts(self.correction_prompt, self.contrast_prompt)
        if self.pairs_per_subtype < 2:
            raise UserError("A subtype needs a labeled and an unlabeled pair. Ask for at least 2 pairs per subtype.")
        if self.validation_pairs_per_subtype < 0:
            raise UserError("The number of validation pairs cannot be negative. Give 0 for none.")
        if not 0 <= self.seed < 2**32:
            raise UserError(f"The seed {self.seed} is out of range. Give one from 0 to {2**32 - 1}.")
