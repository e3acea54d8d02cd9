"""Taking out the words that compare with an earlier study.

First the mentions of that study go, and then what is not on this image: what has resolved, and what is only denied to
be new. Every other way to say "changed" or "unchanged" becomes one sign, so that a few rules of grammar serve them all.
"""

import re

from studies.reports.cleaning.earlier_studies import ANY_STUDY, CHANGED, EARLIER, EARLIER_STUDIES, SEEN, THEN, TODAY
from studies.reports.cleaning.remnants import BLANK, FUNCTION_WORD, GAP, MEASUREMENT, VERB, VOID, rewritten

_HOW = (
    r"(?:\b(?:slightly|mildly|minimally|markedly|moderately|significantly|substantially|considerably|marginally|"
    r"grossly|essentially|relatively|largely|overall|somewhat|much|further|even|very|appreciably|rapidly|slowly|"
    r"gradually|progressively|definitely|dramatically|radiographically|virtually|basically|also|otherwise|all|both|"
    r"probably|likely|possibly|perhaps|partially|materially|really|fairly|a little|a bit|since|subsequently|entirely|"
    r"completely|fully|greatly|steadily|modestly) ){0,3}"
)
_HOW_MUCH = (
    r"(?:\b(?:an?|any|some|very|slight|small|mild|minimal|marked|moderate|significant|substantial|considerable|appreciable|"
    r"further|continued|overall|gross|definite|relevant|major|rapid|gradual|progressive|partial|little|interval|"
    r"interim|(?:evidence|suggestion|signs?|findings) of|adverse|dramatic|apparent|short|modest|subsequent)[ -]){0,4}"
)
_ASPECT = (
    r"(?:size|appearances?|position(?:ing|s)?|extent|configuration|severity|degree|amount|volume|number|contour|"
    r"caliber|conspicuity|location|distribution|(?<=in )aeration(?! of))"
)
_ASPECTS = rf"(?:the |its |their )?(?:overall |radiographic )?{_ASPECT}(?: (?:and|or) {_ASPECT})?\b"
_IN_ASPECT = rf"(?: in {_ASPECTS}(?! of))?"
_END = rf"(?=$|[,;:)]| (?:and|with|without|but|though|although|which|from|while|whereas|so)\b| [{THEN}{GAP}])"
_THERE = r"(?:\bthere(?: is| are| was| has been| have been|'s been| appears to be| has also been) )?"
_WORDS = r"(?:(?!(?:and|with|without|in|of|or|to|at) )[\w-]+ ){0,4}"

# Of these, "increased" and "decreased" compare with the normal chest. Of the next, they compare with an earlier study.
_MEASURED = (
    r"(?:markings?|lucenc|densit|diameter|dimension|kyphosis|volumes|retrosternal|attenuation|mineralization|height|"
    r"heart|cardiac|cardiothoracic|vascula[rt]|tortuosity|prominence|inspirat|distance|joint)"
)
_ABNORMAL = (
    r"(?:effusion|pneumothora|hydropneumo|o?edema|atelecta|consolidation|congestion|cardiomegaly|pneumonia|mass|nodule|"
    r"emphysema|fluid|infiltrate|free air|pneumoperitoneum|pneumomediastinum|shift|collapse|disease|opaci)"
)
_MORE = r"(?:increased|decreased|diminished|reduced)"
_CHANGE_WORD = (
    r"(?:stable|unchanged|persistent(?:ly)?|persisting|continued|continuing|ongoing|improv(?:ed|ing)|worsen(?:ed|ing)|"
    r"resolving|progress(?:ed|ing|ive)(?! massive)|newly(?: (?:appeared|developed|apparent|seen|placed|inserted|"
    r"visible|identified))?|new(?:[- ]onset)?|re-?demonstrated|re-?accumulat(?:ed|ing)|"
    r"regress(?:ed|ing)|enlarging|growing|grown|shrunk|developing|evolving|increasing(?:ly)?|decreasing|diminishing|"
    r"(?<!residual or )recurr(?:ent|ed)|unaltered|constant|evolved|deteriorated|clearing(?! of))(?:[- ]appearing)?"
)
_COMPARATIVE = (
    r"(?:larger|smaller|bigger|worse|better|similar|the same|denser|greater|"
    r"(?:more|less) (?:conspicuous|prominent|pronounced|apparent|distinct|evident|extensive|severe|marked|obvious))"
)
_SIDE_BY_SIDE = rf"(?:{_MORE}|{_COMPARATIVE}|{_CHANGE_WORD})"
_CHANGE_NOUN = (
    r"(?:increase|decrease|improvement|worsening|progression|reduction|regression|growth|stability|diminution|"
    r"deterioration|(?:(?<=interval )|(?<=further ))enlargement(?! (?:of|in) the (?:heart|cardi|medias|hil)))"
)
_ARRIVAL = r"(?:development|(?:(?<=interval )|(?<=new ))appearance|(?:re-?)?accumulation(?<!\baccumulation)|recurrence)"
_MOVED = r"(?:advanced|retracted|withdrawn|pulled back|repositioned|migrated)(?: slightly| further)?"
_BY = rf"(?: (?:by )?(?:about |approximately )?{MEASUREMENT}(?! above| below| from))?"
_NO = (
    r"\b(?:no|without|negative for)(?: (?:definite|convincing|radiographic|evidence (?:of|for)|signs? of|other|"
    r"additional|significant|obvious|any|an?|areas? of)){0,3}"
)
_NEW = r"(?:new(?:ly)?|worsen(?:ing|ed)|increasing|progressive|recurrent|developing|enlarging|interval)\b"
_PARTLY = (
    r"\b(?:near(?:ly)?|almost|partial(?:ly)?|partly|incomplete(?:ly)?|largely|mostly|not(?: yet)?|slight(?:ly)?|"
    r"somewhat|substantial(?:ly)?|some|further|continued|no)(?: interval)?"
    r"(?:[- ](?:complete|total|entire|full)(?:ly)?)?"
)
_GRADE = rf"(?:small|moderate|large|mild|severe|trace|tiny)(?:(?:-| )to(?:-| )\w+)?{_IN_ASPECT}{_END}"
_STATE = (
    r"(?:\w+ly )?(?:within|normal|unremarkable|enlarged|at the upper|top[- ]normal|upper|borderline|clear|prominent|"
    rf"tortuous|midline|intact|widened|low\b|{_GRADE})"
)
_REST = rf"(?:(?! there | {VERB}| with | and (?:the|there|no|an?) )[^,;])*"

_NOT_ON_THIS_IMAGE = (
    (rf"\bno {BLANK}(?=[^,;]* {THEN})", "no new"),
    (rf"^{BLANK}(?= change\b(?! of))", "no"),
    # What has partly resolved is still there.
    (rf"{_THERE}{_HOW_MUCH}{_PARTLY} (?:interval )?(?:resolution|clearing|clearance) of (?:the )?", f"{GAP} "),
    (rf"{_PARTLY} (?:resolved|cleared)\b", CHANGED),
    (
        r"\b(?:following|after|status post|s/p|post|since)[ -](?:interval |the )?"
        rf"(?:removal of{_REST}|{_WORDS}removal|extubation)",
        GAP,
    ),
    (r"[^,;]* ha(?:s|ve) been (?:replaced (?:by|with)|exchanged for|removed and replaced (?:by|with)) ", f" {GAP} "),
    (rf"{_THERE}{_HOW_MUCH}(?:replacement|exchange) of [^,;]+? (?:by|with|for) ", f"{GAP} "),
    (
        r"\b(?<!to )(?<!ensure )(?<!confirm )(?<!document )(?<!for )(?<!until )(?:resolution|clearing|clearance) of\b",
        VOID,
    ),
    (
        r"\b(?<!surgical )(?<!recommend )(?:removal|discontinuation) of\b|"
        r"\b(?:interval|been) (?:extubation|resolution)\b",
        VOID,
    ),
    (
        rf"\b(is|are|has|have|was|were) (?:{THEN} )?{_HOW}(?:been )?{_HOW}(?:resolved|cleared|disappeared|gone|removed|"
        rf"discontinued|extubated|taken out|(?:pulled(?: out)?|withdrawn)(?=$|[,;]| {THEN}$))(?: {THEN})?",
        rf"\1 {VOID}",
    ),
    (
        rf"\bno longer (?:\w+ly |well )?(?:{SEEN}|in place|in situ)(?: {TODAY})?|\bresolved\b|^cleared\b|\bremoved$",
        VOID,
    ),
    (rf"{VOID} (?:after|following) (?:placement of ([^,;]+)|([^,;]+) (?:placement|insertion))", rf"{VOID}; \1\2"),
    (r"\bno longer\b", "not"),
    (rf"{THEN},? (?=[^;]* (?:have|are|were) {VOID})", ""),  # The whole list has gone, from its first item on.
    # "No new consolidation" denies a change, and says nothing of consolidation. The rest of its list is still denied.
    (rf"({_NO} {_NEW})(?:,? (?:or )?(?:{_NEW}|increased)(?! of | in ))+", r"\1"),
    (rf"({_NO}) {_NEW} [^,;]+, or (?=[^,;]+$)", r"\1 "),
    (rf"({_NO} (?:acute|active|focal)) or {_NEW}", r"\1"),
    (rf"({_NO}) {_NEW} or (acute|active)\b", r"\1 \2"),
    (rf"({_NO} (?!{_NEW})[^;]+?), {_NEW} [^,;]+?(?:,?(?= or )|(?=, [^;]* or ))", r"\1"),
    (rf"({_NO} (?!{_NEW})[^;]+), ([^,;]+?),? or {_NEW}{_REST}", r"\1 or \2"),
    (rf"({_NO} (?!{_NEW})[^,;]+?),? or (?:significant )?{_NEW}{_REST}", r"\1"),
    (rf"({_NO}) {_HOW_MUCH}(?:{_ARRIVAL} of|progression of disease|disease progression|recurrence)", rf"\1 {VOID}"),
    (rf"({_NO}) {_NEW}(?! {_HOW_MUCH}(?:{_CHANGE_NOUN}|changes?)\b)(?! (?:in|of)\b)", rf"\1 {VOID}"),
    (rf"({_NO}) increased(?= {_WORDS}{_ABNORMAL})", rf"\1 {VOID}"),
    (r"(\bno\b[^,;]*) ha(?:s|ve) (?:developed|appeared|recurred|re-?accumulated)", rf"\1 {VOID}"),
    (r"\bha(?:s|ve) not (?:developed|recurred|re-?accumulated)|\bnothing new\b", VOID),
)

_RIVAL = r"(?:scar|fibro|thicken|atelecta|infiltrat|consolidat|pneumoni|infect|aspirat)"
_A_CHANGE = "¬"
_NOUNS = (
    (rf"{_THERE}{_HOW_MUCH}(?<!no )\bincreased? (?:in )?(?:the )?size of the (?=heart|cardiac)", "enlargement of the "),
    (
        rf"(?<!no )(?<!no significant ){_THERE}{_HOW_MUCH}(?<!no )\b(increase|decrease) in (?={_WORDS}{_MEASURED})"
        r"(?!the |heart|cardiac)",
        r"\1d ",
    ),
    (r"\bre-?demonstration without (?:\w+ ){0,2}change (?:in|of)", "redemonstration of"),
    (rf"\b(?:no|without|little|minimal) (?:acute |new )?{_HOW_MUCH}changes?\b(?! of| to suggest| suggest)", _A_CHANGE),
    (rf"{_HOW_MUCH}\b(?:interval|significant) change\b(?! of)", _A_CHANGE),
    (rf"(?:\b(?:no|without) )?{_HOW_MUCH}\b{_CHANGE_NOUN}(?: or {_CHANGE_NOUN})?(?= (?:in|of) )", _A_CHANGE),
    (
        rf"(?:\b(?:no|without|with|shows?|demonstrates?|been|is) |^){_HOW_MUCH}{_CHANGE_NOUN}{_END}",
        rf"\g<0>{_A_CHANGE}",
    ),
    (rf"(?:\b(?:no|without) )?{_HOW_MUCH}\b{_CHANGE_NOUN}{_A_CHANGE}", _A_CHANGE),
    (rf"\b(?:shows|demonstrates) {_A_CHANGE}(?={_IN_ASPECT}{_END})", f"is {CHANGED}"),
    (rf"\b(?:show|demonstrate) {_A_CHANGE}(?={_IN_ASPECT}{_END})", f"are {CHANGED}"),
    (
        rf"{_THERE}{_HOW}{_A_CHANGE}(?: (?:is |has been )?(?:{SEEN}|found))?(?: {THEN})? (?:in|of|to) "
        rf"(?!{_ASPECTS}{_END})(?:{_ASPECTS} of )?(?:the )?",
        f"{GAP} ",
    ),
    # "No change in A or B" has both, unless they are two readings of one shadow.
    (rf"^((?:{THEN},? )?{GAP} [^,;]+) or (?!(?:\w+ )?(?<!the ){_RIVAL})", r"\1 and "),
    (rf"{_THERE}(?:\bwith )?{_A_CHANGE}(?: (?:is|has been) (?:{SEEN}|found))?", CHANGED),
    (
        rf"{_THERE}(?:\bnew )?{_HOW_MUCH}\b(?:{_ARRIVAL}|re-?demonstration|persistence|"
        r"(?<=interval )(?:placement|insertion|performance|"
        rf"advancement|retraction|withdrawal|repositioning))(?: and (?:stable|unchanged) appearance)? of "
        rf"(?!(?:about |approximately )?{MEASUREMENT}$)(?:the )?",
        f"{GAP} ",
    ),
    (rf"(?:\bthere has been |^(?:{THEN},? )?|(?<=\band )|(?<=\bwith ))(?:placement|insertion) of ", f"{GAP} "),
)

_VERBS = (
    (
        rf"^([^,;]*\b(?:heart|cardiac|cardiomediastinal)(?: \w+)?) (?:has|is) {_HOW}(?:increased|enlarged|larger)"
        rf"(?: in size)?(?<!is enlarged)(?={_END})(?<!ly enlarged)",
        r"\1 is enlarged",
    ),
    (
        r"\b(?:persists|continues to (?:improve|worsen|increase|decrease|resolve|enlarge|progress|evolve))\b|"
        rf"\b(?:remains|continues){_END}(?! without)",
        f"is {CHANGED}",
    ),
    (
        r"\b(?:persist|continue to (?:improve|worsen|increase|decrease|resolve|enlarge|progress|evolve))\b|"
        rf"\b(?:remain|continue){_END}(?! without)",
        f"are {CHANGED}",
    ),
    (r"\b(?:continues to be|(?<!the )remains|has remained|has become|has been(?= (?:re-?)?intubated))\b", "is"),
    (r"\b(?:continue to be|remain|have remained|have become)\b", "are"),
    (r"\bcontinues to (\w+)", r"\1s"),
    (r"\bcontinue to ", ""),
    (r"\bhas received\b", "has"),
    (rf"\b(has|have) (?:{THEN} )?(?:been )?{_HOW}{_MOVED}{_BY}(?: {THEN})? (?:in)?to (?=the )", rf"\1 {CHANGED} in "),
    (rf"\b(has|have) (?:{THEN} )?(?:been )?{_HOW}{_MOVED}{_BY},? (?:so|such) that", rf"\1 {CHANGED}, and"),
    (rf"\b(has|have) (?:{THEN} )?(?:been )?{_HOW}{_MOVED}{_BY}", rf"\1 {CHANGED}"),
    (
        rf"^neither (?:the )?([^,;]+) nor (?:the )?([^,;]+) ha(?:s|ve) {_HOW}(?:{_MORE}|changed|{_CHANGE_WORD})\b",
        rf"\1 and \2 are {CHANGED}",
    ),
    (
        rf"\b(has|have) (?:{THEN} )?{_HOW}(?:been {_HOW}(?:placed|inserted|exchanged)|developed|appeared|accumulated|"
        r"persisted)\b",
        rf"\1 {CHANGED}",
    ),
    (rf"\b(has|have) (?:{THEN} )?(?:not )?{_HOW}(?:{_MORE}|changed|enlarged|moved)\b", rf"\1 {CHANGED}"),
)

_ADJECTIVES = (
    (rf"(?<={CHANGED})(?: slightly)?{_IN_ASPECT} (?=the prior ){ANY_STUDY}", ""),
    (rf"(?:\bnot |\b{_MORE} )?{_HOW}{BLANK}(?={_IN_ASPECT} {THEN})", CHANGED),
    (rf"\b(is|are) {THEN}(?=$|[,;])|\b(is|are) (?:less|more) well {SEEN} {THEN}", rf"\1\2 {CHANGED}"),
    (r"\bneither (?:better|larger|improved) nor \w+", CHANGED),
    (rf"{_HOW}\b(?:(wide)r|(low|high)er)(?= {THEN})", r"\1\2"),
    (rf"\b(?:not|no|little) {_HOW}(?:changed|different|{_MORE}|{_COMPARATIVE}|{_CHANGE_WORD})\b(?! than)", CHANGED),
    (rf"\b({_MORE}|{_COMPARATIVE}|{_CHANGE_WORD}|changed|{CHANGED})({_IN_ASPECT}) from {ANY_STUDY}", rf"\1\2 {THEN}"),
    (rf"(?<={CHANGED}) from {ANY_STUDY}", f" {THEN}"),
    (rf"{_HOW}\b(?:{_MORE}|{_COMPARATIVE}|changed)(?={_IN_ASPECT},? {THEN})", CHANGED),
    (
        rf"(\b(?:is|are|appears?|seems?|looks?|and|but|or) |, ){_HOW}{_COMPARATIVE}(?={_IN_ASPECT}(?: {TODAY})?{_END})",
        rf"\1{CHANGED}",
    ),
    (
        rf"(?:^|(?<=^{THEN}, )|(?<=with )){_HOW}(?:similar(?:[- ]appearing)?|larger|smaller|worse)\b"
        r"(?! (?:to|than|of)\b)",
        CHANGED,
    ),
    (
        rf"{_HOW}(?:\binterval )?\b{_MORE}(?= {_ASPECTS} of | {_WORDS}{_ABNORMAL})(?! {_WORDS}{_MEASURED})"
        r"(?<!mild increased)",
        CHANGED,
    ),
    (rf"{_HOW}\b{_SIDE_BY_SIDE}( on the \w+,? (?:and|but) ){_HOW}{_SIDE_BY_SIDE}(?= on the )", rf"{CHANGED}\1"),
    (rf"^((?:(?!{_MEASURED}).)*?){_HOW}\b{_MORE}(?={_IN_ASPECT}{_END}| (?:slightly|somewhat))", rf"\1{CHANGED}"),
    (rf"(\bthere is (?:{THEN},? )?){_HOW}(?:more|less) (?={_WORDS}{_ABNORMAL})(?![^,;]* than (?!{THEN}))", rf"\1{GAP}"),
    (rf"{_HOW}\b(?:better|less well) (?:aerated|expanded|inflated)\b(?! than)", f"{CHANGED} in aeration"),
    (rf"\b{_HOW}(?:more|less) (\w+)(?= {THEN})", r"\1"),
    (rf"{_HOW}(?:\binterval )?\b{_CHANGE_WORD}\b", CHANGED),
    (r"(?:\bthere(?: is| has been|'s been) )?(?<!short )(?<!short-)\binterval\b(?! follow| of\b| between)", GAP),
)

_GRAMMAR = (
    (
        rf"{CHANGED}(?:,? {THEN})?{_IN_ASPECT}(?: {TODAY})?(?: (?:slightly|somewhat|minimally|significantly|markedly|"
        rf"considerably|further|overall|substantially)(?! [a-z]+(?<! in)(?<! and)(?<! with)\b)\b)?"
        rf"{_IN_ASPECT}(?:,? {THEN})?",
        CHANGED,
    ),
    (rf"{_HOW}{CHANGED}(?:(?:,| to| or| and| but|/|, if not)? ?{_HOW}{CHANGED})*", CHANGED),
    (rf"(?:\balso )?\bin (?:an? )?(?:{CHANGED}|similar|the same) (?:position|location)s?\b", CHANGED),
    (rf"\( ?[{CHANGED}{THEN}] ?\)|, (?:which (?:is|are) )?[{CHANGED}{THEN}],(?= {VERB})", GAP),
    (rf"^{CHANGED} (?:is|are) (?:the )?", f"{GAP} "),
    (rf"\b(chronic|mild|small|moderate|large|severe|second), {CHANGED}(?= \w)", r"\1"),
    (
        rf"(?<!^there )\b(?:(?:has|was)(?: {THEN})?(?: not)?(?: been)?|"
        rf"(?:appears|seems|looks)(?: to be| to have)?) {CHANGED}(?={_END}| (?:in|at|on|within|to|into|via|over)\b)",
        f"is {CHANGED}",
    ),
    (
        rf"\b(?:(?:have|were)(?: {THEN})?(?: not)?(?: been)?|(?:appear|seem|look)(?: to be| to have)?) {CHANGED}"
        rf"(?={_END}| (?:in|at|on|within|to|into|via|over)\b)",
        f"are {CHANGED}",
    ),
    (rf"\bis {CHANGED} to (?={MEASUREMENT})", "measures "),
    (rf"\b(is|are) {CHANGED} to (?={_GRADE})", r"\1 "),
    (rf"{CHANGED} to (?={MEASUREMENT})", f"{CHANGED}, measuring "),
    # Beside another predicate it just goes: "is stable and within normal limits".
    (rf"(?:,? (?:which|that) (?:is|are)|,) {CHANGED},? (?:and|but)(?= (?:\w+ly )?{VERB})", ", which"),
    (
        rf",? (?:which|that) (?:is|are) {CHANGED}(?:,? (?:and|but)(?= {_STATE}| likely| consistent| compatible))?",
        f", {CHANGED} ",
    ),
    (rf"\b(?:is|are) {CHANGED},? (?:and|but) (?=(?:\w+ly )?{VERB})", ""),
    (
        rf"\b(is|are) {CHANGED}(?:,?(?: and| but)?(?= {_STATE}| without)|"
        rf",? (?:and|but)(?= (?!the |there |no |an? )(?:(?!\b{VERB})[^,;])*(?:$|[,;])))",
        r"\1",
    ),
    (
        rf",? (?:and|but|though) (?:(?:this )?is |are )?{CHANGED}(?: position)?"
        r"(?=$|[,;]| (?:with|without|and|suggesting)\b)",
        "",
    ),
    (rf"^(there (?:is|are) (?:(?! and | with )[^,;])+?) (?:also )?(?:is|are) {CHANGED}", r"\1"),
    # As the only predicate it becomes "present": "the left PICC is unchanged".
    (rf"(?:^|(?<=, ))(?:the )?{_ASPECT} of (?=[^,;]* (?:is|are) {CHANGED})", ""),
    (rf"(?<!there )(?:\balso )?\b(is|are) {CHANGED}", rf"\1 {GAP}present"),
    (rf"\b(may|might|could|to) (?:is|are)(?= {GAP})", r"\1 be"),
    (rf"{GAP}present into\b", f"{GAP}present in"),
    (rf"\b(consistent|compatible) (?=[{GAP}{CHANGED}] (?!with))", r"\1 with "),
    # Before or after a noun it leaves a gap: "stable appearance of the nodule", "cardiomegaly, unchanged".
    (
        rf"(?:\ban? )?{CHANGED} {_ASPECTS} of (?:the )?|^{CHANGED} (?:appearance|position) (?!{FUNCTION_WORD})(?=\w)",
        f"{GAP} ",
    ),
    (rf"(?<=with ){CHANGED} position(?= (?:right|left) )", GAP),
    (rf"^{GAP} chest(?= suggest| consistent| compatible)", "findings"),
    (rf"(^(?:normal|mild|small)(?:,| and)|\b(?:residual|chronic|acute) (?:or|and)) {CHANGED}(?= \w)", rf"\1{GAP}{GAP}"),
    (rf"(?:,| and| or){GAP}{GAP}", ""),
    (
        rf"(?:^|(?<=\ban )|(?<=\ba )|(?<=\bthe )|(?<=\bis )|(?<=\bare )){CHANGED}(?:,| and| or)|"
        rf"{CHANGED},? (?:and|but)(?= {_STATE})",
        GAP,
    ),
    (rf"(?:,| [-–—]+) [{CHANGED}{THEN}](?= ?$|[,;]| with| and| but)|(?<=\w) [{CHANGED}{THEN}](?= and)", f" {GAP}"),
    (rf"^{THEN}[,:]?|[{CHANGED}{THEN}]", GAP),
)

COMPARING_WORDS = re.compile(
    r"\b(?:stable|unchanged|changed?\b(?= (?:in|from|since))|prior(?! granulom)|previous(?:ly)?|interval|again|since|"
    r"compar(?:ed|ison)|re-?demonstrat\w+|persist\w*|new(?:ly)?|improv\w+|worsen\w+|resol(?:ved|ution|ving)|no longer|"
    r"remains?|earlier)\b",
    re.I,
)
_MAY_COMPARE = re.compile(
    rf"{COMPARING_WORDS.pattern}|\b(?:{_CHANGE_WORD}|{_MORE}|{_COMPARATIVE}|{_CHANGE_NOUN}|{_ARRIVAL}|{EARLIER}|"
    r"first|placed|inserted|pre-?existing|neither|more|less|changed?|now|still|currently|before|ha(?:s|ve)|continues?|"
    r"cleared|clear(?:ance|ing)|gone|remov(?:al|ed)|than|from|"
    r"placement|insertion|extubat\w+|interim|overnight|yesterday|further|different|discontinu\w+|was|were|exchange)\b",
    re.I,
)


def without_comparisons(sentence: str) -> str:
    """With the marks of `remnants` where words went."""
    if not _MAY_COMPARE.search(sentence):
        return sentence
    for table in (EARLIER_STUDIES, _NOT_ON_THIS_IMAGE, _NOUNS, _VERBS, _ADJECTIVES, _GRAMMAR):
        sentence = rewritten(sentence, table)
    return sentence
