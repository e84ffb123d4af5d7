"""Runs that between them fill every view of the explorer. Each function makes one suite's."""

import json
from contextlib import chdir

from harness import api
from tests.support.commands import (
    CASES,
    grade_answers,
    invoke,
    right_answers,
    write_lines,
    write_suite,
)
from tests.support.scores import sums
from tests.support.servers import chat_reply, scripted_server

MARKUP = '</script><!--<script>alert(1)</script><img src="x.png" onerror="alert(1)">&amp; $script'
ODD_ID = "<i>a&b=#%2F 😀</i>"
BIG = 2**53 + 1
ARABIC = "سافرت إلى London في الصيف."
HEBREW = "טסתי אל Paris בקיץ."
TOWN = {"type": "object", "properties": {"town": {"type": "string"}}, "required": ["town"]}
LOOK_ALIKES = {
    "blanks": ("New York", "New  York"),
    "no-break": ("New York", "New\u00a0York"),
    "zero-width": ("New York", "New\u200b York"),
    "wide": ("Bogota", "Bogot\uff41"),
    "cyrillic": ("Paris", "P\u0430ris"),
}
TEAMS = ["billing", "login", "shipping"]


def named_suite(name, cases, schema, toml="", **files):
    folder = write_suite(name, cases, schema, **files)
    (folder / "suite.toml").write_text(f'name = "{name}"\n{toml}\n', encoding="utf-8")
    return folder


def grade_rows(suite, rows, name, out, *options):
    responses = write_lines("responses.jsonl", rows)
    invoke("grade", suite, "--responses", responses, "--name", name, "--out", out, *options)


def pairs_and_markup():
    """`sums`: strong, weak and an unfinished run; a subset; and an attempt that is left out."""
    odd = {"id": ODD_ID, "family": "<b>", "input": MARKUP}
    cases = [case | {"family": case["id"][0]} for case in CASES]
    cases.append(odd | {"expected": {"total": BIG, "even": False}})
    weak = right_answers(cases) | {
        "a2": {"total": 6, "even": False},
        "b1": '```json\n{"total": 1, "even": false}\n```',
        "c": MARKUP + "\u202e",
        ODD_ID: {"total": BIG - 1, "even": False},
    }
    suite = write_suite("sums", cases)
    grade_answers(suite, right_answers(cases) | {"a2": weak["a2"]}, "runs/strong", name="strong")
    grade_answers(suite, weak, "runs/weak", name="<u>weak</u>")
    grade_answers(suite, {"c": "0"}, "runs/unfinished", name="unfinished", status=3)
    part = {key: weak[key] for key in ("a1", "a2")}
    grade_answers(suite, part, "runs/part", "--limit", "2", name="part")
    grade_answers(suite, weak, "results/sums/earlier", name="strong")


def scripts():
    """`towns`: right-to-left text, a Japanese pair, and answers that look like the right one."""
    japanese = "東京の倉庫には今朝{}個の荷物が届き、午後に大阪へ向けて出荷される予定です。"
    inputs = {"arabic": ARABIC, "hebrew": f"[1] {HEBREW}", "object": {"note": ARABIC, "n": 1}}
    cases = [{"id": id, "input": text, "expected": {"town": HEBREW}} for id, text in inputs.items()]
    answers = {id: json.dumps({"town": ARABIC}, ensure_ascii=False) for id in inputs}
    for count in (50, 75):
        case = {"id": f"箱-{count}", "pair": "箱", "input": japanese.format(count)}
        cases.append(case | {"expected": {"town": f"大阪{count}"}})
        answers[case["id"]] = {"town": "大阪50"}
    for id, (right, alike) in LOOK_ALIKES.items():
        cases.append({"id": id, "input": f"Where? ({id})", "expected": {"town": right}})
        answers[id] = {"town": alike}
    grade_answers(named_suite("towns", cases, TOWN), answers, "runs/towns", name="نموذج 1")


def variants():
    """`tickets`: three labels, three models and three variants. Ticket t0 is mislabelled."""
    cases = [
        {"id": f"t{n}", "input": f"Ticket {n} is about {TEAMS[n % 3]}."}
        | {"expected": {"team": TEAMS[n % 3] if n else "login"}}
        for n in range(30)
    ]
    schema = {"type": "object", "properties": {"team": {"enum": TEAMS}}, "required": ["team"]}
    toml = (
        'description = "Send each ticket to its team."\n'
        "[variants.cold]\nsettings = {seed = 7}\n[variants.short]\nsettings = {max_tokens = 9}"
    )
    suite = named_suite("tickets", cases, schema, toml)
    slips = {"large": (), "medium": (4, 7), "small": (5, 8, 11)}
    for variant in ("base", "cold", "short"):
        for model, wrong in slips.items():
            wrong = range(12, 30) if (variant, model) == ("short", "large") else wrong
            said = {n: TEAMS[(n + (n in wrong)) % 3] for n in range(30)}
            rows = [
                {"case": f"t{n}", "text": "no idea" if (model, n) == ("small", 1) else text}
                | ({"thinking": f"Pondering ticket {n}: a quokka?"} if model == "large" else {})
                for n, text in ((n, json.dumps({"team": team})) for n, team in said.items())
            ]
            grade_rows(suite, rows, model, f"runs/{variant}-{model}", "--variant", variant)


def repeats():
    """`many`: 120 cases in pairs, eight runs and three repeats."""
    cases = sums(120, paired=True)
    suite = named_suite("many", cases, TOWN | {"required": []}, "[settings]\nrepeats = 3")
    for model in range(8):

        def text(n, repeat, model=model):
            if (n + repeat // 2) % (model + 9) == 0:
                return "I cannot." if repeat == 2 else "{}"
            return json.dumps(cases[n]["expected"])

        rows = [
            {"case": f"c{n}", "repeat": repeat, "text": text(n, repeat)}
            for n in range(120)
            for repeat in range(3)
        ]
        grade_rows(suite, rows, f"a-model-with-a-long-name-{model}", f"runs/many-{model}")


def mended():
    """`mended`: a sealed suite whose expected answer was changed after the model had answered."""
    cases = [{"id": f"m{n}", "input": f"Town {n}?", "expected": {"town": "Oslo"}} for n in range(3)]
    answers = right_answers(cases) | {"m2": {"town": "Bergen"}}
    suite = named_suite("mended", cases, TOWN)
    first = grade_answers(suite, answers, "before-mending", name="model")
    write_lines(suite / "cases.jsonl", [*cases[:2], cases[2] | {"expected": answers["m2"]}])
    invoke("freeze", suite, "--seal", "-o", "sealed.json")
    invoke("grade", "sealed.json", "--responses", first, "--out", "runs/mended")


def stopped_sweep():
    """`levels`: a sweep that stops `poor` early. It is wrong on three cases in four."""
    cases = sums(200)

    def reply(call):
        if not call.path.endswith("/chat/completions"):
            return 404, {}
        asked = call.body["messages"][-1]["content"].split()[0]
        n = int(asked) if asked.isdigit() else 0
        wrong = n % 4 if call.body["model"] == "poor" else n == 7 and call.body["model"] == "fair"
        return chat_reply(json.dumps(cases[n]["expected"] | ({"total": -1} if wrong else {})))

    suite = named_suite("levels", cases, TOWN | {"required": []}, "[settings]\nconstrain = false")
    with scripted_server(reply) as url:
        models = [part for name in ("full", "fair", "poor") for part in ("-m", f"openai:{name}")]
        invoke("sweep", suite, *models, "--host", url, "--stop-early", "--out", "runs/levels")


def scored_by_a_model(*weights):
    """`quiz` by likelihood with shots, and `texts` by perplexity, each swept over real weights."""
    questions = {
        "The capital of France is": ["Paris", "a banana", "Rome"],
        "Two and two make": ["four", "nine"],
        "A week has seven": ["days", "elephants", "colours of the long rainbow"],
    }
    cases = [
        {"id": f"q{n}", "input": text, "choices": choices, "expected": int(n == 2)}
        for n, (text, choices) in enumerate(questions.items())
    ]
    bare = "[prompt]\ninstructions = false\n[settings]\nchat = false\ncontext = 256\n"
    quiz = named_suite(
        "quiz", cases, None, f'{bare}method = "likelihood"\nshots = 1', instructions=None
    )
    shot = {"id": "s", "input": "Grass is", "choices": ["green", "loud"], "expected": 0}
    write_lines(quiz / "shots.jsonl", [shot])
    lines = ["The cat sat on the mat.", "Rain fell all night on the roof.", "Blue ideas sleep."]
    texts = [{"id": f"x{n}", "input": line} for n, line in enumerate(lines)]
    texts = named_suite("texts", texts, None, f'{bare}method = "perplexity"', instructions=None)
    models = [part for path in weights for part in ("-m", path)]
    invoke("sweep", quiz, texts, *models, "--threads", "1", "--out", "runs/real")


def build(folder, *weights):
    """The runs in `folder`/runs, and their bundle in `folder`/site."""
    with chdir(folder):
        for make in (pairs_and_markup, scripts, variants, repeats, mended, stopped_sweep):
            make()
        scored_by_a_model(*weights)
        api.publish("runs", "site", allow_incomplete=True)
    return folder / "site" / "index.html"
