"""The words that only qualify a finding, and say nothing without it.

An edit may drop these with their finding. Any word that is not listed is taken to say something of its own.
"""

import re


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


SIDES = _words("left right bilateral bilaterally both bibasilar bibasal biapical lingula lingular sided")
SITES = _words(
    "basilar basal apical upper mid middle lower perihilar infrahilar retrocardiac costophrenic lateral medial anterior"
    " posterior"
)
PLACES = _words(
    "lung lungs midlung base bases lobe lobes zone zones field fields apex apices hemithorax chest side sides fissure"
    " angle angles sulcus sulci recess segment region"
)
PREPOSITIONS = _words("in at on within of to from for since along involving near over than")
GRADES = _words(
    "mild mildly minimal minimally slight slightly minor moderate moderately severe severely marked markedly massive"
    " extensive small tiny trace large borderline"
)
PATTERNS = _words(
    "subsegmental segmental linear platelike plate like discoid streaky patchy focal diffuse scattered dependent"
    " compressive passive layering loculated loculation interstitial acute chronic old healed calcified displaced"
)
HEDGES = _words("possible possibly probable probably likely questionable suspected may might could")
FRAME = _words("there is are be a an the and some seen noted present identified appears appear size sized amount")
_CHANGES = _words(
    "stable unchanged new persistent persisting increased increasing decreased decreasing improved improving worsened"
    " worsening resolved resolving resolution residual similar again still now interval prior previous exam examination"
    " study compared comparison change changed changes greater larger smaller worse better more less most"
)
_OTHERS = _words(
    "this these it they which that was were has have been no not none or but as well also otherwise specifically"
    " overall additionally grossly essentially relatively very partial partially partly mostly predominantly primarily"
    " especially particularly notably only definite significant significantly obvious visible visualized demonstrated"
    " evident appreciated detected best view views image radiograph radiographic finding findings evidence sign signs"
    " appearance contour contours shape configuration caliber degree normal unremarkable limit limits top enlarged"
    " enlargement prominent nonspecific favored given technique last negative increase decrease"
    " either associated adjacent volume xxxx"
)
QUALIFIERS = SIDES | SITES | PREPOSITIONS | GRADES | PATTERNS | HEDGES | FRAME | _CHANGES | _OTHERS
MEASURE = re.compile(r"\d[\d.]*|x|[cm]m|measur\w+|approximately|about|up")
WORD = re.compile(r"[^\W\d_]+|\d[\d.]*")


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower())


def own_words(text: str) -> list[str]:
    """Those that are neither a qualifier, a place nor a measure."""
    return [word for word in words_of(text) if not (word in QUALIFIERS or word in PLACES or MEASURE.fullmatch(word))]
