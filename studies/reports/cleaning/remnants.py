"""Dropping the clauses that have nothing left to say.

The rules of this package leave a mark where they took words away. "Stable cardiomegaly" is then still a finding, where
"stable mediastinal contours" is mere anatomy, and goes.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from studies.findings import BUILT_IN, Vocabulary
from studies.labelers.rules.lexicon import current_lexicon
from studies.reports.words import drop_spans, finished

BLANK = "▯"
"""A word is missing here, and what it was is not known."""
GAP = "¤"
"""Words went from here. The clause stays if it still says something."""
VOID = "†"
"""The clause is about something that is not on this image, and goes with all that it lists."""

VERB = (
    r"(?:is|are|was|were|has|have|appears?|seems?|shows?|demonstrates?|may|might|can(?:not)?|could|should|would|measures?|"
    r"projects?|terminates?|ends?|lies?|overlies?|courses?|extends?|represents?|reflects?|suggests?|indicates?|"
    r"contains?|obscures|reach(?:es)?|sits?|continues?)\b"
)
PREPOSITION = (
    r"(?:of|in|at|on|to|over|for|from|within|by|along|near|above|below|beneath|under|into|overlying|through|involving|"
    r"around|throughout)"
)
FUNCTION_WORD = (
    rf"(?:{PREPOSITION}|{VERB}|and|or|with|without|which|that|but|as|versus|if|be|than|seen|noted|identified|"
    r"projecting|terminating|measuring|compatible|consistent|suggesting|there|otherwise|bilaterally|considering)\b"
)
MEASUREMENT = r"\d+(?:\.\d+)?(?: ?(?:x|by|to|-) ?\d+(?:\.\d+)?){0,2}[ -]?(?:[cm]m\b|(?:centi|milli)met(?:er|re)s?)"

Rules = Sequence[tuple[str, str]]
"""Patterns and their replacements."""

_ANATOMY = (
    r"lungs?|heart|cardiac|cardio\w*(?<!megaly)|pulmonary|pleura|pleural|mediastin(?:um|al)|hil(?:a|ar|um|i)|trachea|"
    r"(?:hemi)?diaphragms?|aorta|aortic|ribs?|spine|bon(?:es?|y)|osseous|skeletal|clavicles?|lobes?|costophrenic|"
    r"vascula(?:r|ture|rity)|vessels|bases?|basilar|bibasilar|apex|apices|parenchyma|tissues?|abdomen"
)
_EMPTY = re.compile(
    rf"{_ANATOMY}|{VERB}|chest|thorax|thoracic|silhouettes?|contours?|size|shape|configuration|appearances?|"
    r"structures?|"
    r"position(?:ing)?|alignment|aeration|aerated|expansion|inflation|volumes?|inspiration|fields?|borders?|shadows?|"
    r"soft|left|right|both|bilateral(?:ly)?|upper|lower|mid|superior|sided?|region|findings?|exam(?:ination)?|study|"
    r"radiograph(?:s|ic|ically)?|x-rays?|films?|images?|views?|frontal|lateral|pa|ap|portable|single|status|"
    r"the|an?|of|in|at|on|to|as|for|from|it|its|this|that|these|they|there|which|all|other|otherwise|overall|also|else|"
    r"see|remainder|remaining|rest|visualized|grossly|present|seen|noted|been|be|since|when|however|patient(?:'s)?|"
    r"allowing|given|accounting|differences?|technique|projection|rotation|slight|little|very|most|recently|"
    r"identified|described|above|date|considering|technical|factors|cardiopulmonary",
    re.I,
)
_CHEST = re.compile(rf"\b(?:{_ANATOMY}|foreign bod\w+|prosthe\w+|fusion|vertebra\w*)\b|{MEASUREMENT}", re.I)
DISEASE = re.compile(
    r"\b(?:\w{3,20}(?:(?<!gn)osis|itis|(?<!ipl)oma|pathy|listhesis|ectasia|ectomy)|prominence|fullness)\b", re.I
)
_ASIDE = re.compile(r"(?:overlying )?(?:external )?(?:cardiac )?monitor leads|on two cassettes|as well$", re.I)
_JOINT = re.compile(
    r"(,? (?:and|or|but|with(?:out)?|(?:al)?though|while|whereas|however,?|as well as|except(?: for)?|"
    r"(?:aside|apart) from|leaving|revealing) "
    r"|[,;:] (?:and |but |however,? )?| [-–—]+ )",
    re.I,
)
_HAS_VERB = re.compile(rf"\b{VERB}", re.I)
_ADJECTIVE_LAST = re.compile(r"(?:[a-z](?:al|ar|ic|ary)|left|right|upper|lower)\W*$", re.I)
_PREDICATE = re.compile(
    rf"\W*(?:which|within|at the upper|(?:\w+ly )?(?:normal|enlarged|unremarkable)\W*$|{VERB})", re.I
)
_DEPENDENT = re.compile(
    r"\W*(?:which|(?:most )?(?:likely|probably|possibly)|consistent|compatible|suggesti\w+)\b", re.I
)
_SITE = re.compile(r"\b(?:left|right|bilateral|lobes?|bases?)\b", re.I)
_AERATION = re.compile(rf"\b(?:is|are) {GAP}|aerat|volume|expansion|inflation", re.I)
_OUTLINE = re.compile(r"(?:cardio)?mediastinal (?:contours?|silhouette)", re.I)
_VOID_ALONE = re.compile(rf"(?:(?:which|that|\w+ly|is|are|has|have|since|{GAP}) )*{VOID}(?: {GAP})?", re.I)
_SIDE_ALONE = re.compile(r"\bon the (?:left|right)$|^the (?:left|right) (?:one )?is\b", re.I)
_NEW_CLAUSE = re.compile(r"(?:no|there|residual)\b", re.I)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use: all the rules take over a second, which every command and job would pay at its start."""
    return re.compile(pattern, re.I)


def rewritten(sentence: str, table: Rules) -> str:
    for pattern, replacement in table:
        sentence, count = _compiled(pattern).subn(replacement, sentence)
        sentence = " ".join(sentence.split()) if count else sentence
    return sentence


def names_a_finding(words: str, vocabulary: Vocabulary = BUILT_IN) -> bool:
    """Whether they hold a term for a finding, or a word that ends as diseases do, whatever they say of it."""
    terms = current_lexicon(vocabulary).terms(words, 0, len(words))
    is_known = any(term.has("findings") or term.has("organs") or term.has("other", "abnormal") for term in terms)
    return is_known or bool(DISEASE.search(words))


def describes_the_chest(words: str, vocabulary: Vocabulary = BUILT_IN) -> bool:
    return bool(_CHEST.search(words)) or names_a_finding(words, vocabulary)


@dataclass
class Fragment:
    """Or an item of a list: what stands between two commas or conjunctions."""

    joint: str
    words: str
    is_dropped: bool = False

    @property
    def is_empty(self) -> bool:
        return all(_EMPTY.fullmatch(word) for word in re.findall(r"\w[\w'-]*", _ASIDE.sub("", self.words)))

    @property
    def has_verb(self) -> bool:
        return bool(_HAS_VERB.search(self.words))

    @property
    def link(self) -> str:
        return self.joint.strip(" ,").lower()


def clauses_of(sentence: str) -> list[Fragment]:
    pieces = ["", *_JOINT.split(sentence)]
    return [Fragment(joint, words) for joint, words in zip(pieces[::2], pieces[1::2], strict=True)]


def without_remnants(sentence: str) -> str:
    """The sentence, given without its full stop, less its marks and the clauses that they empty."""
    clauses = clauses_of(sentence)
    for index, clause in enumerate(clauses):
        before, after = clauses[:index][::-1], clauses[index + 1 :]
        if VOID in clause.words:
            _drop([clause, *_void_with(clause, before, after)])
        elif GAP in clause.words and clause.is_empty:
            _drop(_empty_with(clause, before, after))
        elif clause.words.startswith(GAP) and after and _OUTLINE.fullmatch(after[0].words) and after[0].link == "and":
            _drop(after[:1] if " of " not in clause.words else [])
    if all(clause.is_dropped or clause.is_empty for clause in clauses):
        return ""
    if re.match(r"(?:allowing|accounting) for differences|considering differences", clauses[0].words, re.I):
        _drop(clauses[:1] if clauses[0].is_empty else [])
    rest = sentence_of(clauses)
    return finished(drop_spans(rest, [gap.span() for gap in re.finditer(GAP, rest)]), like="A")


def sentence_of(clauses: list[Fragment]) -> str:
    """Those that are not dropped. One that comes to stand first loses its conjunction."""
    text, skipped = "", None
    for clause in clauses:
        if clause.is_dropped:
            skipped = skipped or clause
        elif not text:
            text, skipped = _standing_first(clause, skipped), None
        else:
            is_loose = skipped and clause.link in ("and", "or") and skipped.link not in ("", "and", "or")
            text, skipped = text + (skipped.joint if skipped and is_loose else clause.joint) + clause.words, None
    return text


def _standing_first(clause: Fragment, skipped: Fragment | None) -> str:
    if clause.link == "without":
        return f"no {clause.words}"
    if skipped and _HAS_VERB.match(clause.words) and (verb := _HAS_VERB.search(skipped.words)):
        return skipped.words[: verb.start()] + clause.words  # It shared its subject.
    return re.sub(r"^including ", "", clause.words, flags=re.I) if skipped else clause.words


def _drop(clauses: Iterable[Fragment]) -> None:
    for clause in clauses:
        clause.is_dropped = True


def _void_with(clause: Fragment, before: list[Fragment], after: list[Fragment]) -> list[Fragment]:
    """The rest of its list: "A and B have resolved", or "removal of A, B and C"."""
    if before and clause.link in ("", ":", "-") and _VOID_ALONE.fullmatch(clause.words):
        return before[:1]
    listed: list[Fragment] = []
    if re.search(rf"\b(?:have|are|were) {VOID}", clause.words, re.I) and clause.link == "and":
        for each in before:
            if each.has_verb or GAP in each.words:
                break
            listed.append(each)
            if each.link not in ("", "and"):
                break
    elif not re.search(rf"\b{VERB} {VOID}", clause.words, re.I):
        is_denial = "no" in clause.words.lower().split() or clause.link == "without"
        for index, each in enumerate(after):
            is_other = GAP in each.words or (each.has_verb and each.link != "or") or _NEW_CLAUSE.match(each.words)
            if each.link not in ("", "and", "or") or (is_other and not (is_denial and each.link == "or")):
                break
            if each.link:
                listed = after[: index + 1]
    rest = [each for each in after if not any(each is one for one in listed)]
    return listed + [each for each in rest[:1] if _DEPENDENT.match(each.words) and clause.words[-1] != VOID]


def _empty_with(clause: Fragment, before: list[Fragment], after: list[Fragment]) -> list[Fragment]:
    """With the anatomy that is listed beside it, or nothing where its neighbours need its words."""
    if _SIDE_ALONE.search(clause.words) and not _CHEST.search(clause.words):
        return []
    run = [clause]
    if not clause.words.lstrip(GAP + " ").lower().startswith("there") and not clause.words.startswith(GAP):
        for each in before:
            if run[0].link not in ("", "and") or each.has_verb or each.is_dropped:
                break
            if not each.is_empty:
                if run[0].link and _ADJECTIVE_LAST.search(each.words) and not each.words.lower().endswith("normal"):
                    return []
                break
            run.insert(0, each)
    for each in after:
        if each.link in ("", "and") and each.is_empty and not (each.has_verb and GAP not in each.words):
            run.append(each)
            continue
        shares_noun = each.link in ("", "and") and _ADJECTIVE_LAST.search(run[-1].words)
        names_site = each.link in ("and", "with") and _SITE.search(clause.words) and not _AERATION.search(clause.words)
        if (
            shares_noun
            or names_site
            or ((_PREDICATE.match(each.words) or _DEPENDENT.match(each.words)) and _CHEST.search(clause.words))
        ):
            return []
        break
    return run
