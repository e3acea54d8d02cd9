from enum import StrEnum


class TrainingMethod(StrEnum):
    SFT = "sft"
    PU_SFT = "pu-sft"
    DPO = "dpo"
    DR_DPO = "dr-dpo"
    PU_DPO = "pu-dpo"
    GRPO = "grpo"

    @property
    def label(self) -> str:
        return "Dr-DPO" if self is TrainingMethod.DR_DPO else self.upper()

    @property
    def uses_pairs(self) -> bool:
        return self not in (TrainingMethod.SFT, TrainingMethod.GRPO)

    @property
    def uses_hidden_rates(self) -> bool:
        return self in (TrainingMethod.PU_SFT, TrainingMethod.PU_DPO)
