from studies.counting.counts import Counted
from training.pairs.models import Drop, Pair

PAIRS = Counted(
    Pair, "r.pair_set_id", {"kind": "r.subtype || ' ' || r.stratum", "outdated": "CASE WHEN r.outdated THEN '' END"}
)
DROPS = Counted(Drop, "r.pair_set_id", {"kind": "r.cause || ' ' || r.stratum"})
