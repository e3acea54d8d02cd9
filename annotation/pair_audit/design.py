"""Setting up a pair audit. The defaults are those of the PU-DPO paper's Appendix D."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from accounts.models import User
from annotation.campaigns.membership import check_settings, open_campaign, unused_name
from annotation.campaigns.models import Campaign, Case, Kind
from errors import UserError
from studies.findings.store import site_vocabulary
from studies.models import Dataset
from training.models import PairSet
from training.pairs.models import Stratum

PAPER_SIZES = {Stratum.LABELED_TP.value: 10, Stratum.TN.value: 10, Stratum.UNLABELED.value: 15}


@dataclass(frozen=True)
class AuditDesign:
    pair_set: PairSet
    name: str = ""
    findings: Sequence[str] = ("pleural_effusion", "cardiomegaly")
    sizes: Mapping[str, int] = field(default_factory=PAPER_SIZES.copy)
    """How many pairs of each stratum, for each finding."""
    seed: int = 0
    readers_per_case: int | None = 1
    instructions: str = ""


@dataclass(frozen=True)
class AuditCell:
    finding: str
    stratum: str
    available: int
    drawn: list[Case]


def auditable_pair_set(dataset: Dataset, pair_set_id: int | None = None) -> PairSet:
    """The one asked for, else the dataset's latest."""
    finished = dataset.pair_sets.filter(complete=True)
    if pair_set := (finished if pair_set_id is None else finished.filter(pk=pair_set_id)).first():
        return pair_set
    known = ", ".join(str(pk) for pk in finished.values_list("pk", flat=True)[:20])
    if known:
        raise UserError(f"{dataset} has no finished pair set {pair_set_id}. Choose from {known}.")
    raise UserError(f"{dataset} has no pairs yet. Make some from the admin, or by training on it.")


def draw_pairs(design: AuditDesign) -> list[AuditCell]:
    if min(design.sizes.values()) < 0:
        raise UserError("A stratum cannot have fewer than no pairs. Give 0 to leave it out.")
    pools = defaultdict(list)
    for pk, study, subtype, stratum in (
        design.pair_set.pairs.filter(outdated=False).order_by("pk").values_list("pk", "study", "subtype", "stratum")
    ):
        pools[subtype.partition("/")[0], stratum].append((pk, study))
    cells = []
    for finding in dict.fromkeys(site_vocabulary().subtype(finding).finding for finding in design.findings):
        for stratum, size in design.sizes.items():
            pool = pools[finding, stratum]
            drawn = random.Random(f"{design.seed}/{finding}/{stratum}").sample(pool, min(size, len(pool)))
            cases = [Case(pair_id=pair, study_id=study, stratum=stratum) for pair, study in drawn]
            cells.append(AuditCell(finding, stratum, len(pool), cases))
    if not any(cell.drawn for cell in cells):
        present = ", ".join(sorted({finding for (finding, _), pool in pools.items() if pool})) or "none"
        raise UserError(f"That samples nothing from {design.pair_set}. The findings that it has pairs of: {present}.")
    return cells


def set_up_audit(design: AuditDesign, readers: Iterable[User] = (), *, simulated: bool = False) -> Campaign:
    audit = Campaign(
        kind=Kind.PAIR_AUDIT,
        name=design.name.strip() or unused_name("audit"),
        dataset=design.pair_set.dataset,
        instructions=design.instructions,
        seed=design.seed,
        readers_per_case=design.readers_per_case,
        simulated=simulated,
    )
    check_settings(audit)
    return open_campaign(audit, [case for cell in draw_pairs(design) for case in cell.drawn], readers)
