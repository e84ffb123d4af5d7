"""Small suites whose cases are hard to find, to draw or to set side by side."""

import json
from contextlib import chdir

from tests.publish.gallery import grade_rows, named_suite
from tests.support.commands import grade_answers, invoke, right_answers
from tests.support.versions import errata

ANY = {"type": "object"}
FRUIT = ["تفاح", "موز", "عنب"]
TOWNS = ["חיפה", "אילת", "צפת"]
LETTER = (
    "وصلت الشحنة إلى الميناء صباح الثلاثاء، لكن السائق لم يجد أوراق الجمارك فعاد إلى المخزن "
    "وانتظر هناك حتى المساء، ثم اتصل بمكتب Aramex ليسأل عن موعد جديد للتسليم."
)
# Each case's input, and the reply to it.
DIRECTIONS = {
    "lists": (
        {"سلة": FRUIT, "أسعار": [11, 22, 33]},
        json.dumps({"ערים": TOWNS, "n": [11, 22, 33]}, ensure_ascii=False),
    ),
    "fenced": (
        "رتّب الأعداد [11, 22, 33] ثم اكتب أسماء الفواكه.",
        "هذه هي القائمة المطلوبة:\n```json\n"
        + json.dumps({"items": FRUIT}, ensure_ascii=False, indent=2)
        + "\n```\nHope this helps!",
    ),
    "inline": (
        "London היא עיר גדולה מאוד.\nTranslate: בוקר טוב לכל החברים",
        f"הערים הן {TOWNS} בסדר הזה.",
    ),
    "long": ({"رسالة": LETTER, "n": 1}, json.dumps({"items": FRUIT}, ensure_ascii=False)[:-5]),
}
SPELLINGS = {
    "plain": '{"said": "هذا كتاب جديد"}',
    "vowels": '{"said": "هَذَا كِتَابٌ جَدِيدٌ"}',
    "stretched": '{"said": "هذا كتـــاب جديد"}',
    "escaped": json.dumps({"said": "هذا كتاب جديد"}),
    "both": json.dumps({"said": "والكِتَابُ هنا"}),
    "nested": json.dumps({"said": json.dumps(["كتاب"])}),
    "pointed": json.dumps({"said": 'שָׁלוֹם לתנ"ך'}),
    "accents": json.dumps({"said": "Un CAFÉ à la Straße 😀"}),
    "path": r"C:\new\times",
    "hindi": '{"said": "कुल"}',
}
ERRATUM = "It was <i>doubled</i>, not halved."
NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def scripts():
    cases = [
        {"id": id, "input": asked, "expected": {"ערים": TOWNS[::-1], "n": [11, 22, 33]}}
        for id, (asked, _) in DIRECTIONS.items()
    ]
    replies = {id: reply for id, (_, reply) in DIRECTIONS.items()}
    grade_answers(named_suite("directions", cases, ANY), replies, "runs/directions")
    cases = [
        {"id": id, "input": f"Say thing {n}.", "expected": {"said": "-"}}
        for n, id in enumerate(SPELLINGS)
    ]
    rows = [{"case": id, "text": text} for id, text in SPELLINGS.items()]
    rows[-1]["thinking"] = "Let me see. " * 300 + "A Quokka, perhaps."
    grade_rows(named_suite("spellings", cases, ANY), rows, "model", "runs/spellings")


def reworded():
    """`asked`: the variant `french` has other inputs. It loses q0 and q1, and wins q5."""
    rules = (
        "def generate(params):\n"
        "    ask = {'en': 'What is twice {}?', 'fr': 'Quel est le double de {} ?'}[params['in']]\n"
        "    for n in range(6):\n"
        "        pair = {'pair': 'last'} if n > 3 else {}\n"
        "        yield pair | {'id': f'q{n}', 'input': ask.format(n), 'expected': {'n': 2 * n}}\n"
    )
    toml = '[params]\nin = "en"\n[variants.french]\nparams = {in = "fr"}'
    suite = named_suite("asked", None, NUMBER, toml, rules=rules)
    for variant, wrong in {"base": [5], "french": [0, 1]}.items():
        answers = {f"q{n}": {"n": 2 * n + (n in wrong)} for n in range(6)}
        grade_answers(suite, answers, f"runs/asked-{variant}", "--variant", variant)


def relabelled():
    """`halves`: h2 was mislabelled. Version 2 mends it, and has a row more above it."""
    numbers = [0, 2, 4, 6]

    def cases():
        return [
            {"id": f"h{row}", "input": f"Half of {n}?", "expected": {"n": n // 2}}
            for row, n in enumerate(numbers)
        ]

    first = cases()
    first[2]["expected"] = {"n": 8}
    suite = named_suite("halves", first, NUMBER)
    grade_answers(suite, right_answers(cases()) | {"h3": {"n": 0}}, "runs/first", name="careful")
    grade_answers(suite, right_answers(first), "runs/lucky", name="lucky")
    numbers.insert(1, 100)
    suite = named_suite("halves", cases(), NUMBER, errata("2", ("h2", ERRATUM)))
    grade_answers(suite, right_answers(cases()) | {"h4": {"n": 0}}, "runs/second", name="careful")


def lettered():
    tools = ["a saw", "<b>a hammer</b>", "مفك براغي"]
    cases = [
        {"id": "nail", "input": "What drives a nail?", "choices": tools, "expected": "B"},
        {"id": "listed", "input": "A. saw\nB. file", "choices": ["A", "B"], "expected": "A"},
    ]
    schema = {"type": "object", "properties": {"answer": {"type": "string"}}}
    suite = named_suite("options", cases, schema)
    for name, letter in {"one": "A", "other": "B", "third": "C"}.items():
        answers = {case["id"]: {"answer": letter} for case in cases}
        grade_answers(suite, answers, f"runs/{name}", name=name)


def build(folder):
    """The runs in `folder`/runs, and their page."""
    with chdir(folder):
        for make in (scripts, reworded, relabelled, lettered):
            make()
        invoke("report", "runs", "--html", "page.html")
    return folder / "page.html"
