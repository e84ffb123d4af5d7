"""Which language a text is in: by its script, and within a script by common words and spellings.

The tables decide grades, so once released, a change to them needs a new grading version.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache

from harness.core.prose import lowered, words_in

Detector = Callable[[str], list[str]]  # the languages that a text counts as being in

# The letters of each script, and its languages.
_SCRIPTS = {
    "a-z\u00df-\u024f\u1e00-\u1eff": "en es pt fr de it pl vi sw fi nl sv da id tl tr ro cs hu",
    "\u0400-\u04ff": "ru uk bg sr",
    "\u0600-\u06ff\ufb50-\ufdff\ufe70-\ufefc": "ar fa ur",
    "\u0900-\u097f": "hi mr ne",
    "\u3040-\u30ff\u3400-\u9fff": "zh ja",
    "\u1100-\u11ff\uac00-\ud7af": "ko",
    "\u0370-\u03ff": "el",
    "\u0590-\u05ff": "he",
    "\u0980-\u09ff": "bn",
    "\u0a00-\u0a7f": "pa",
    "\u0a80-\u0aff": "gu",
    "\u0b80-\u0bff": "ta",
    "\u0c00-\u0c7f": "te",
    "\u0c80-\u0cff": "kn",
    "\u0d00-\u0d7f": "ml",
    "\u0e00-\u0e7f": "th",
}
LANGUAGES = sorted(code for codes in _SCRIPTS.values() for code in codes.split())

_COMMON_WORDS = {
    "en": """the of and to a in is it you that was for on are with as i his her they be at have this
        from or had by but not what all were we when your can there an which she he do how their if
        will my me no so our has been would about more one who its them than then these some into
        just out up am us may should here let s t don now over new any please very also yes""",
    "es": """el la los las de del que y en un una es por con no para se su sus al lo como más pero
        le ya o este esta sí porque muy sin sobre también me hay donde todo nos ser son está a tu mi
        puede tiene cuando fue yo ha eso gracias hola""",
    "pt": """o a os as de do da dos das que e em um uma é por com não para se seu sua ao na no nas
        nos como mais mas ou este esta porque muito sem sobre também me há onde ser são está você
        pode tem quando foi eu isso pelo pela meu minha à obrigado""",
    "fr": """le la les de des du un une et est en que qui dans pour pas ne sur au aux avec ce cette
        il elle nous vous je se son sa ses par plus mais ou sont être a à d l qu n c y on votre très
        été tout comme merci""",
    "de": """der die das und ist in den von zu mit sich des auf für nicht ein eine einer einen dem
        im als auch es an werden aus er hat dass sie nach wird bei um am sind noch wie über so zum
        war haben nur oder aber ich du wir ihr kann was wenn diese mein bitte""",
    "it": """il lo la i gli le di del della dei delle che e è in un una per con non si da al alla
        nel nella come più ma o questo questa sono anche mi ti ha ho essere suo sua a l molto tutto
        quando può io se ci ed grazie""",
    "pl": """i w na z się nie do to że jest o a jak ale po co tak za od przez dla czy są być ten ta
        tego jego jej już tylko może oraz lub który które bardzo jestem ma""",
    "vi": """và của là có không được trong cho một những các với người này đã để tôi bạn khi từ
        trên như sẽ cũng rất ra anh em""",
    "sw": """na ya wa kwa ni za la katika cha kuwa kama hii huo hiyo hili huu yake wake yako yangu
        lakini au pia sana kila kwamba ili hata bila baada kutoka watu mimi wewe sisi yeye hapa vya
        kwenye ambayo tafadhali habari asante""",
    "fi": """ja on ei se että oli hän mutta kun niin myös ovat tai jos kuin joka tämä sen ole olla
        minä sinä me he voi vain kanssa mukaan sekä jo nyt mitä ne hyvin olen kiitos""",
    "nl": """de het een en van is dat in te op voor met niet zijn aan er ook als maar om bij ik je
        we ze dit deze wordt naar uit heeft kan geen uw""",
    "sv": """och att det som en är på av för med till den har inte om ett de i jag vi du kan men
        från var sig så""",
    "da": """og at det som en er på af av for med til den har ikke om et de i jeg vi du kan men fra
        var sig så""",
    "id": """yang dan di ini itu dengan untuk tidak dari dalam akan pada juga saya ke karena ada
        adalah atau kami anda bisa dapat oleh sudah""",
    "tl": "ang ng sa na mga ay at ako ka siya ito hindi para may ko mo kung nang niya kami isang",
    "tr": "ve bir bu da de için ile çok ne daha gibi ama olarak en var ben sen değil veya olan her",
    "ro": "și şi în de la cu un o este nu că pe din pentru se care mai sau sunt a al să fi acest",
    "cs": "a v se na je že s z do to o k ale jako pro by jsem jsou nebo není tak po od být který",
    "hu": "a az és hogy nem is egy van meg de ez csak már volt vagy mint még kell el nagyon",
    "ru": """и в не на я что с он как это по но они к у из за от о так для мы вы она его все был
        была было или если когда только уже бы же вот есть очень может при чтобы""",
    "uk": """і в не на я що з він як це по але вони до у із за від про так для ми ви вона його
        був була було або якщо коли та й є дуже може при щоб""",
    "bg": """и в не на аз че с той как това по но те към от за да се е са ще си със във като този
        тази който която което или ако само много може при трябва има бе ли ви до""",
    "sr": "и у не на да се је са су од за као али што то ће из који која во ќе со",
    "ar": "في من على إلى أن عن مع هذا هذه التي الذي ما لا هو هي كان أو ثم كل قد لم إن بين و",
    "fa": "و در به از که این را با است برای آن یک می ها های هم تا شد بود من ما شما کرد خود یا شود",
    "ur": "اور کے کی کا میں ہے ہیں سے کو نے پر یہ وہ کہ ایک بھی نہیں تھا آپ ہم کر یا ہو",
    "hi": """है हैं और के की का में से को ने पर यह वह कि एक भी नहीं था थे थी लिए आप हम मैं इस हो कर
        तो या जो अपने करने किया गया बहुत साथ""",
    "mr": """आहे आहेत आणि व हे ही हा या ते तो ती मी तू आम्ही तुम्ही नाही होते होता एक पण किंवा
        म्हणून मध्ये साठी काय खूप केले असे आपण त्या करा तर का""",
    "ne": """छ छन् छु हो र पनि यो त्यो म हामी तपाईं एक लागि थियो भने गर्न गरेको भएको हुन्छ छैन तर वा
        धेरै के को मा ले लाई मेरो उनी अनि भयो""",
}
# What a word that is not listed may show of its language.
_SPELLINGS = {
    "en": r"th|wh|ght|[aeo]w|ou[ln]d|ea[dkmrst]|ee[dpt]|sh$|(ing|ed|ly|[^aeiou]y|ness|ful|tions?)$",
    "es": r"ñ|ción|[áíóú]|ue[nrsv]|(dad|[ai]d[oa]s?|[^aeiou][oa]s|mente|ar|iento)$",
    "pt": r"[ãõçêáíóú]|[nl]h[aeo]|(dade|[ai]d[oa]s?|[^aeiou][oa]s|mente|ar|eir[oa]|vel)$",
    "fr": r"[éèêàçùûîôœ]|eau|oi[rst]|(eux|aux|ez|ique|eurs?|ait|aire|tions?)$",
    "de": r"[äöüß]|sch|cht|tz|ei[nt]|(ung|ungen|lich|ig|[bgh]en|ieren)$",
    "it": r"zion|zz|gli|cch|[àòùì]$|(tt[aeio]|ll[aio]|[aie]re|[ai]t[oi]|ssi|mente|[cnrl][io])$",
    "pl": r"[ąćęłńśźż]|[scr]z|(ych|ego|nie|owa|owy)$",
    "vi": r"[ăđơưĩũ\u1ea0-\u1ef9]|[àáâèéêìíòóôùúý](ng|nh|ch|[cimnoptuy])?$",
    "sw": r"^(ku|wa|ki|vi|m[bcfjkptwz]|ny|nd|ali|ina|una|ana|ili|hu).*[aeiou]$|[kmlt]w[ae]|sh[ai]$",
    "fi": r"[äö]|aa|ii|uu|yy|kk|(ss[aä]|ll[ae]|st[aä]|inen|ksi|ist|ta)$",
    "nl": r"ij|aa|oe[dkr]|ui[dkt]|sch|(heid|[bgk]en)$",
    "sv": r"[åäö]|(arna|erna|ande)$",
    "da": r"[åæø]|(erne|else)$",
    "id": r"^(me[mn]|ber|pe[mn]|ter).*(an|i)$|(kan|nya|ah)$",
    "tl": r"^([mnp]ag|pina)|ng$",
    "tr": r"[ığşçöü]|(l[ae]r|yor)$",
    "ro": r"[ăîșțţ]|(ul|ului|lor)$",
    "cs": r"[ěřůčšžýáí]",
    "hu": r"[őűáéöü]|sz|gy",
    "ru": r"[ыэё]|(ть|тся|ого|ие|ая|ой|ий|ии|ую)$",
    "uk": r"[іїєґ]|(ти|ння|ться|ого|ий)$",
    "bg": r"ъ[^еёюя]|(ата|ето|ото|ите|ият|ане|ята|ва)$",
    "sr": r"[јљњћђџѓќѕ]",
    "ar": r"[ةيكىإأ]|^ال",
    "fa": r"[پچژگکی]",
    "ur": r"[ٹڈڑںھہے]|[پچژگکی]",
    "hi": r"़|(ों|ें|ाएं|एँ|ना|ता)$",
    "mr": r"[ळॅ]|्या|(च[ाीे]|ात|ून|ल[ाी]|ांन[ाी]|णे|साठी|मध्ये)$",
    "ne": r"हरू|हरु|न्छ|र्छ|(को|मा|ले|लाई|बाट|होस्|छन्|यो|नु)$",
    "zh": r"[的是了这们我]",
    "ja": r"[\u3040-\u30ff]",
}
_ADDRESS = re.compile(r"https?://\S+")
_WORD_WEIGHT = 3  # of a listed word, where a spelling has 1
_DENSE = ("zh ja", "ko")  # one of their characters says as much as two letters
_TELLING_CHARS = 20_000


def languages_of(text: str) -> list[str]:
    """The ISO 639-1 code that fits it best, or all that fit equally; none if it has no letters.

    Too many languages share the Latin script for that, so there a tie goes to the first.
    """
    words = Counter(words_in(lowered(_ADDRESS.sub(" ", text[:_TELLING_CHARS]))))
    joined = "".join(words.elements())
    sizes = {
        letters: len(re.findall(f"[{letters}]", joined)) * (2 if codes in _DENSE else 1)
        for letters, codes in _SCRIPTS.items()
    }
    script = max(sizes, key=sizes.__getitem__)
    if not sizes[script]:
        return []
    evidence = {code: _evidence_for(code, words) for code in _SCRIPTS[script].split()}
    best = [code for code in evidence if evidence[code] == max(evidence.values())]
    return best[:1] if "en" in evidence else best


def _evidence_for(code: str, words: Counter[str]) -> int:
    common, spelling = _signs_of(code)
    return sum(
        count * (_WORD_WEIGHT if word in common else bool(spelling.search(word[:40])))
        for word, count in words.items()
    )


@cache
def _signs_of(code: str) -> tuple[frozenset[str], re.Pattern[str]]:
    return frozenset(_COMMON_WORDS.get(code, "").split()), re.compile(_SPELLINGS.get(code, "(?!)"))
