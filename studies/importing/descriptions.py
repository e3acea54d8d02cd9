"""Body parts and views, as headers, tables and file names give them in the main European languages.

The words are English, German, Dutch, French, Spanish, Portuguese, Italian, Polish, Czech and Slovak, Scandinavian,
Finnish, Hungarian, Romanian, Croatian, Turkish, Greek and Russian. They are written without accents.
"""

import re
import unicodedata


def _words(*lines: str) -> re.Pattern[str]:
    """`*` stands for any beginning or ending, and `_` for the gap between two words."""
    words = (word.replace("*", r"\w*").replace("_", " ?") for line in lines for word in line.split())
    return re.compile(rf"\b(?:{'|'.join(words)})\b")


CHEST = _words(
    "*chest* *cxr* *thora[xck]* tora[xcks]* trx lung* pulm* heart ribs?",
    "brust brustkorb *rippen herz borst borstkas longen poumon* poitrine cotes costal* pecho peito costillas? polmon*",
    "klatk* klp pluc* hrudn* plic* hrud brost* bryst* keuhko* rintakeha* mellkas* tudo plaman* piept prsn*",
    "akciger* gogus θωρακ* πνευμον* грудн* огк легк* флюорограф*",
)
SPINE = _words(
    "*spine* spinal *vertebr* *wirbel* [hbl]ws *wervel* [ctl]wk rachi* colonn[ae] columna coluna coloana",
    "kregoslup* pater* chrbtic* *rygg* *ranka *rangan *gerinc* kraljezn* omurga σπονδυλ* позвоно*",
    "thoracolumb* thorakolumb* toracolumb* lumba* lomba* cervical* sacrum coccyx",
)
OTHER_PART = _words(
    "abdom* addome kub asp buik buk brzu* brich* batin karin vatsa* κοιλια* брюшн*",
    "pelvi* hips? becken* huft* bekken heup* bassin hanches? cadera bacia quadril bacino anca miednic* biodr* panev",
    "kycel* backen hoft* lantio* lonk* medence* csipo* kalca λεκαν* ισχι* таз*",
    "skull head neck teeth dental jaw sinus* *schadel* kopf hals nnh schedel crane craneo cranio cou cuello collo",
    "czaszk* lebk* kafa κρανι* череп*",
    "shoulder* clavic* scapula humer* elbow* arm forearm schulter* oberarm unterarm ellen?bogen* schouder elleboog",
    "epaule* coude bras hombro codo *brazo ombro cotovelo *braco spalla gomito *braccio bark* lokie* rameno loket",
    "axel skulder olkapaa* vall omuz dirsek ωμο* плеч* локт*",
    "wrist* hands? *finger* thumb handgelenk* daumen pols vinger* poignet* mains? doigts? manos? muneca dedos? maos?",
    "punho polso dit[oa] reka reki nadgarst* ruka ruky zapesti ranne kasi kez bilegi χειρ* кист*",
    "femur* knees? tibia* legs? ankle* foot feet toes? extremit* knie* *schenkel* sprunggelenk* osg *fuss enkel voet",
    "genoux? cheville* pieds? jambe* rodillas? tobillo pies? pierna joelhos? tornozelo perna ginocchi* caviglia piede",
    "gamba kolan* stop[ay] kolen* noh[ay] kna kne fot fod polvi* nilkka terd boka genunchi diz ayak γονα* колен* стоп*",
    "breast mamm*",
)
NO_PART = _words("other* unknown undefined unspecified none default general misc* n_a sonstige* autres? otros? altro")

OBLIQUE = _words(
    "obliq* obli obl oblicu* [lr][ap]o [lr]lo swimmers? schrag* schuin* skos* sikm* oblik viisto ferde λοξ* кос[аоы]*"
)
DECUBITUS = re.compile(r"\b(lat\w* decub\w*|decub\w* lat\w*)")
LATERAL = _words(
    "lat lateral(?:e|es|is|n\\w+)? latero_lateral* ll rl l_l profil[eo]? perfil seitl* seitbild seitaufnahme",
    "dwars* zijdelings* boczn* bocn* sidobild sidebill?e* sivukuva oldal* πλαγι* προφιλ боков*",
)
FRONTAL = {
    "PA": _words("p_a postero_anterior* postero_anterieur* zadopredn*"),
    "AP": _words("a_p antero_posterior* antero_posterieur* predozadn*"),
    "frontal": _words("frontale? frente de_face прям*"),
}
# These are also names and everyday words, so they count only alone or beside a word for the chest.
SHORT_LATERAL, SHORT_FRONTAL = _words("yan bok seite sida sivu"), _words("face fata")
SEVERAL_VIEWS = re.compile(r"[+&/,\d]|\b(and|with|und|mit|en|met|et|avec|y|e|con|com|i|a|och|og|ja|es|si|ve|и)\b", re.I)


def shows_chest(text: str) -> bool | None:
    """None where the text names no body part. A thoracic spine is a spine."""
    text = _folded(text)
    if SPINE.search(text):
        return bool(re.search(r"\b(chest|cxr|lungs?)\b", text))
    return True if CHEST.search(text) else False if OTHER_PART.search(text) else None


def names_spine(text: str) -> bool:
    return bool(SPINE.search(_folded(text))) and not shows_chest(text)


def is_placeholder(text: str) -> bool:
    return not (text := _folded(text)) or bool(NO_PART.fullmatch(text))


def view_in(text: str) -> str:
    """PA, AP, frontal, lateral, oblique, or "" where the text names none, or both a frontal and a lateral view."""
    text = DECUBITUS.sub("", _folded(text))
    if OBLIQUE.search(text):
        return "oblique"
    plain = " " not in text or CHEST.search(text)
    lateral = LATERAL.search(text) or (plain and SHORT_LATERAL.search(text))
    frontal = next((view for view, words in FRONTAL.items() if words.search(text)), "")
    frontal = frontal or ("frontal" if plain and SHORT_FRONTAL.search(text) else "")
    return "" if lateral and frontal else "lateral" if lateral else frontal


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text[:200].casefold().translate(str.maketrans("łıøæ", "lioa")))
    return " ".join(re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c))))
