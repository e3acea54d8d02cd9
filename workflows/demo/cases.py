"""The truth behind each study of the demo."""

from dataclasses import dataclass

import numpy as np

from studies.findings import BUILT_IN, SIDES, TARGET_FINDINGS, Subtype

SEEDS = 2**32
PREVALENCE = 1 / 3
GRADE_SHARES = (0.5, 0.3, 0.2)


@dataclass(frozen=True)
class PhantomCase:
    """It depends on its seed and number alone, so a larger demo holds every case of a smaller one."""

    seed: int
    number: int
    age: int
    sex: str
    subtypes: tuple[Subtype, ...]

    @property
    def key(self) -> str:
        return f"demo-{self.seed}-{self.number:05d}"

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that what a report omits tells nothing about the image."""
        return np.random.default_rng([self.seed, self.number, *purpose.encode()])

    def subtype_of(self, finding: str) -> Subtype | None:
        return next((subtype for subtype in self.subtypes if subtype.finding == finding), None)

    def severity(self, finding: str, side: str = "") -> int:
        """From 0 for none on this side to 3 for the highest grade."""
        subtype = self.subtype_of(finding)
        if subtype is None or subtype.side not in (side, "bilateral"):
            return 0
        return subtype.level


def draw_case(seed: int, number: int) -> PhantomCase:
    """The findings are independent of each other, of age and of sex."""
    random = np.random.default_rng([seed, number])
    subtypes = tuple(
        Subtype(
            finding,
            grade=str(random.choice(BUILT_IN[finding].grades, p=GRADE_SHARES)),
            side=str(random.choice(SIDES)) if BUILT_IN[finding].sides else "",
        )
        for finding in TARGET_FINDINGS
        if random.random() < PREVALENCE
    )
    return PhantomCase(seed, number, int(random.integers(20, 90)), str(random.choice(["female", "male"])), subtypes)
