"""Each kind of instruction, and the counts and the language on which some of them rest."""

import pytest

from harness.core.following import follows, follows_loosely
from harness.core.instructions import INSTRUCTIONS
from harness.core.languages import LANGUAGES, languages_of
from harness.core.prose import capital_words, sentence_count, words_in
from harness.kinds.instruction_cases import spelled, standard_instructions

# An instruction, a reply that follows it, and then replies that nearly do.
EXAMPLES = [
    ("existence: Tea, C++", "Steam and c++.", "tea and C", "c++"),
    ("frequency: fig, at least 2", "Figs, a fig.", "One fig."),
    ("frequency: a.b, less than 2", "a.b axb", "a.b A.B"),
    ("forbidden_words: cat, C++", "A catalogue in C.", "A CAT's toy.", "In C++17."),
    ("forbidden_words: caf\u00e9, 猫", "Two caf\u00e9s.", "A cafe\u0301.", "我的猫很好"),
    ("letter_frequency: #, at least 2", "#a #b", "#a and all the other letters"),
    ("letter_frequency: E, less than 2", "Egg", "Eel"),
    ("response_language: de", "Das ist nicht weit.", "That is not far.", "12345"),
    ("number_sentences: less than 3", "Dr. Li came. He sat.", "Go. Sit! Why?"),
    ("number_words: at least 4", "It's well-known", "One two three"),
    ("number_paragraphs: 2", "a\n***\nb\n***", "a\n\nb", "a *** *** b", "a *** b *** c"),
    ("nth_paragraph_first_word: 2, 2, So", 'a\n\n"So, b', "So\n\nb", "a\n\nSoon", "a\n\nso\n\nc"),
    ("number_placeholders: 2", "[a] and []", "[a] [b\n]", "[[a]]"),
    ("postscript: P.S.", "Bye.\np. s. Write!", "Bye. PS write"),
    ("postscript: P.P.S", "P.P.S. Write!", "P.S. Write!"),
    ("postscript: N.B.", "n.b. this", "nxbx this"),
    ("number_bullet_lists: 2", "**Two**\n* a\n  - b", "* a", "* a\n* b\n---"),
    ("constrained_response", "Well. My answer is no.", "my answer is no."),
    ("number_highlighted_sections: 2", "*a* and **b**", "*a* * *", "*a* *b\nc*"),
    ("multiple_sections: Day, 2", "Day 1: a. Day2: b.", "Day 1, day 2", "Day 1, Day two"),
    ("json_format", f"```json\n[{'9' * 5000}]\n```", "Here: {}", "[NaN]", "[" * 999 + "]" * 999),
    ("title", "On <<Tea>>.", "<< >>", "<<Te\na>>"),
    ("two_responses", "a\n******\nb", "a ****** a", "a", "a ****** ****** b"),
    ("repeat_prompt: Say hi, Bo.", " say hi, bo. Hi!", "Sure. Say hi, Bo."),
    ("end_checker: Any more?", '"Done. any more?"\n', "Any more? No."),
    ("quotation", ' "a" ', '"', "“a”", '"a".'),
    ("capital_word_frequency: at least 2", "THE END.", "The WELL-KNOWN End"),
    ("english_capital", "IT IS 5 O'CLOCK.", "IT IS Late", "DAS IST NICHT WEIT", "123"),
    ("english_lowercase", "it is late.", "It is late.", "no es muy tarde para el tren"),
    ("no_comma", "a; b", "1,000", " \n"),
]
SAYINGS = {
    "ar": "ذهبت إلى السوق في الصباح",
    "bg": "Утре ще отида на пазара, за да купя хляб.",
    "bn": "আমি সকালে বাজারে যাই",
    "cs": "Zítra půjdu na trh, protože není chléb.",
    "da": "Jeg går ikke på markedet i morgen.",
    "de": "Morgen gehe ich auf den Markt.",
    "el": "Αύριο θα πάω στην αγορά.",
    "en": "Tomorrow I will go to the market.",
    "es": "Mañana voy al mercado con mi hermana.",
    "fa": "من فردا به بازار می روم",
    "fi": "Huomenna menen torille ja ostan leipää.",
    "fr": "Demain je vais au marché avec ma sœur.",
    "gu": "હું સવારે બજારમાં જાઉં છું",
    "he": "מחר אלך לשוק",
    "hi": "मैं सुबह बाजार जाता हूँ और फल लाता हूँ",
    "hu": "Holnap elmegyek a piacra, hogy kenyeret vegyek.",
    "id": "Besok saya akan pergi ke pasar.",
    "it": "Domani vado al mercato per il pane.",
    "ja": "明日は市場に行きます。",
    "kn": "ನಾನು ಮಾರುಕಟ್ಟೆಗೆ ಹೋಗುತ್ತೇನೆ",
    "ko": "내일 시장에 갑니다",
    "ml": "ഞാൻ ചന്തയിൽ പോകുന്നു",
    "mr": "मी सकाळी बाजारात जातो आणि फळे आणतो",
    "ne": "म बिहान बजार जान्छु र फलफूल ल्याउँछु",
    "nl": "Morgen ga ik naar de markt.",
    "pa": "ਮੈਂ ਸਵੇਰੇ ਬਾਜ਼ਾਰ ਜਾਂਦਾ ਹਾਂ",
    "pl": "Jutro idę na targ po chleb.",
    "pt": "Amanhã eu vou ao mercado com a minha irmã.",
    "ro": "Mâine merg la piață cu sora mea.",
    "ru": "Завтра я пойду на рынок, чтобы купить хлеб.",
    "sr": "Сутра ћу ићи на пијацу.",
    "sv": "Jag går inte till torget i morgon.",
    "sw": "Kesho nitakwenda sokoni na dada yangu.",
    "ta": "நான் சந்தைக்கு செல்கிறேன்",
    "te": "నేను బజారుకు వెళ్తాను",
    "th": "พรุ่งนี้ฉันจะไปตลาด",
    "tl": "Pupunta ako sa palengke bukas ng umaga.",
    "tr": "Yarın ekmek almak için pazara gidiyorum.",
    "uk": "Завтра я піду на ринок, щоб купити хліб.",
    "ur": "میں کل بازار جاؤں گا",
    "vi": "Ngày mai tôi sẽ đi chợ.",
    "zh": "明天我们去市场。",
}


def one(text):
    return standard_instructions([text])[0]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: ascii(example[0]))
def test_a_reply_follows_an_instruction_and_its_near_misses_do_not(example):
    instruction, right, *wrong = example
    assert follows(right, one(instruction))
    assert [text for text in wrong if follows(text, one(instruction))] == []
    assert one(spelled(one(instruction))) == one(instruction)


def test_every_instruction_and_language_has_an_example():
    assert {one(example[0])["name"] for example in EXAMPLES} == set(INSTRUCTIONS)
    assert (len(INSTRUCTIONS), sorted(SAYINGS)) == (25, LANGUAGES)


def test_each_language_is_told_from_all_others():
    assert {code: languages_of(text) for code, text in SAYINGS.items()} == {
        code: [code] for code in SAYINGS
    }


def test_the_language_is_that_of_most_of_the_text():
    assert languages_of(f"Sure: {SAYINGS['hi']} https://example.org/a/very/long/address") == ["hi"]
    assert languages_of(f"{SAYINGS['en']} नमस्ते") == ["en"]
    assert languages_of(SAYINGS["en"].upper()) == ["en"]
    assert languages_of("سلام") == ["ar", "fa", "ur"]


@pytest.mark.parametrize(
    ("text", "loosely"),
    [
        ('Sure:\n"a"', True),
        ('"a"\nMore?', True),
        ('Sure:\n**"a"**\nMore?', True),
        ('Sure:\nHere:\n"a"', False),
    ],
)
def test_a_loose_reading_drops_one_line_at_each_end_and_the_stars(text, loosely):
    assert not follows(text, one("quotation"))
    assert follows_loosely(text, one("quotation")) == loosely


def test_a_reading_with_nothing_left_follows_nothing():
    assert not follows_loosely("a, b", one("no_comma"))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("It cost $3.50 in the U.S. last year", 1),
        ("He left the U.S. The rest stayed.", 2),
        ('She said "Go!" He went. (So did I.)', 3),
        ("Well... maybe. Really?! Yes.", 3),
        ("Done! 🎉", 2),
        ("J. Alvarez came.", 1),
        ("A title\n\nA line", 1),
        ("1. Mix.\n2. Bake.", 4),
        ("On the 3. and 4. day", 1),
    ],
)
def test_sentences_are_counted_by_punkts_conventions(text, count):
    assert sentence_count(text) == count


def test_words_keep_their_vowel_signs_and_capitals_split_at_clitics():
    assert len(words_in("मैं बाजार जाता")) == 3
    assert [capital_words(t) for t in ("DON'T", "I'm", "**A**/B, 12", "U.S.-MADE")] == [2, 1, 2, 1]


def test_a_character_that_pythons_class_differently_decides_nothing():
    """Of Unicode 14, 15 and 16, and one whose case changed in 15."""
    for mark in "\ua7c0\U00011f04\ua7cb\u10fc":
        assert words_in(f"a{mark}b") == ["a", "b"]
        assert follows(f"THE END {mark}", one("english_capital"))
        assert follows(f"the end {mark}", one("english_lowercase"))
    assert not follows("🎉", one("existence: 😀"))


@pytest.mark.slow
def test_a_long_run_of_one_mark_is_graded_at_once():
    """A check whose time grew with the square of these would take minutes."""
    instructions = [one(example[0]) for example in EXAMPLES]
    for piece in ("[", "<<", "\n", ".", '"\\'):
        text = f"a{piece * 50_000}b"
        assert {follows(text, each) for each in instructions} == {True, False}
