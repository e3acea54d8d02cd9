from dataclasses import dataclass

from errors import UserError
from training.pairs.prompts import check_prompts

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
        if self.editor == "llm":
            check_prompts(self.correction_prompt, self.contrast_prompt)
        if self.pairs_per_subtype < 2:
            raise UserError("A subtype needs a labeled and an unlabeled pair. Ask for at least 2 pairs per subtype.")
        if self.validation_pairs_per_subtype < 0:
            raise UserError("The number of validation pairs cannot be negative. Give 0 for none.")
