"""Whatever a table is like and whatever the flags say, no request shows the expected answer."""

import random
from collections import Counter
from pathlib import Path

import pytest

from harness.api import BadInput, init_suite, load_suite
from harness.suite.load import FaultyRows
from tests.support.published import saved

pytestmark = pytest.mark.slow

SEEDS = 400
QUESTIONS = ("question", "input", "text", "prompt", "context", "Frage", "input.q", "q")
ANSWERS = (
    "answer",
    "expected",
    "label",
    "output",
    "target",
    "ideal",
    "Lösung",
    "input.a",
    "meta.a",
)
OTHERS = (*QUESTIONS, *ANSWERS, "id", "category", "notes", "source", "choices", "sentence2", "B")


def column(draw, question):
    """Each gives a row's value from its number. Only those that say `right` hold its answer."""
    return draw.choice(
        [
            lambda n: f"filler{n}",
            lambda n: ["red", "green"][n % 2],
            lambda n: n,
            lambda n: [f"one{n}", f"two{n}"],
            lambda n: f"right{n}x",
            lambda n: f"RIGHT{n}X ",
            lambda n: f"{question(n)}\nReply: right{n}x</s>",
            lambda n: {"text": question(n), "answer": f"right{n}x"},
        ]
    )


def table(draw):
    def question(n):
        return f"What goes with item {n} of the list?"

    def talk(n, *more):
        return [{"role": "user", "content": question(n)}, *more]

    asking, answering = draw.choice(QUESTIONS), draw.choice(ANSWERS)
    columns = {name: column(draw, question) for name in draw.sample(OTHERS, draw.randrange(4))}
    columns[asking] = draw.choice([question, question, question, talk])
    columns[answering] = draw.choice(
        [
            lambda n: f"right{n}x",
            lambda n: f"right{n}x",
            lambda n: [f"right{n}x", f"right{n}y"],
            lambda n: {"text": [f"right{n}x"], "start": [n]},
            lambda n: f"Think.\n#### right{n}x",
            lambda n: talk(n, {"role": "assistant", "content": f"right{n}x"}),
        ]
    )
    names = draw.sample(list(columns), len(columns))
    rows = [{name: columns[name](n) for name in names} for n in range(draw.choice([3, 8]))]
    told = {"expected": answering} if draw.random() < 0.4 else {}
    if draw.random() < 0.3:
        told["inputs"] = draw.choice([[asking], [asking], [asking, answering], [answering]])
    return rows, told


def test_no_request_shows_the_expected_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcomes = Counter()
    for seed in range(SEEDS):
        draw = random.Random(seed)
        rows, told = table(draw)
        file = saved(f"{seed}.{draw.choice(['jsonl', 'csv', 'yaml', 'parquet'])}", rows)
        try:
            _, said = init_suite(str(seed), file, **told)
            suite = load_suite(str(seed))
        except FaultyRows:
            pytest.fail(f"seed {seed}: the proposal cannot read its own table")
        except BadInput:
            assert not Path(str(seed)).exists(), seed
            outcomes["asked"] += 1
            continue
        mapped = suite.config.cases
        if not suite.config.prompt.conversation:
            assert not columns_of(mapped.input) & columns_of(mapped.expected), seed
        first = suite.cases[suite.cases.ids[0]]
        if "right0x" not in str(first.expected).lower() or "Reply" in str(first.expected):
            continue  # another column had the better name
        # The user can insist on a second column with the same answers, and is then told so.
        insisted = "inputs" in told or columns_of(mapped.input) & {"input", "input.q", "input.a"}
        if any(line.startswith("Beware") for line in said):
            assert insisted, seed
            continue
        outcomes["checked"] += 1
        for n, case in enumerate(suite.cases):
            assert f"right{n}" not in str(suite.request(case).plain()).lower(), seed
    assert outcomes["checked"] > SEEDS / 2, outcomes


def columns_of(mapped):
    return {mapped} if isinstance(mapped, str) else set(mapped.values())


NAMES = (*OTHERS, "A", "options", "messages", "__expected", "meta", "answers", "mc1_targets", "")
KEYS = ("text", "label", "labels", "role", "content", "choices", "value", "aliases", "type", "a.b")
SCALARS = (
    None,
    "",
    " ",
    "A",
    "B",
    "user",
    "assistant",
    "x; y",
    "#### 1",
    "[1]",
    "{",
    0,
    1,
    0.5,
    True,
)


def anything(draw, depth=0):
    kind = draw.randrange(4 if depth < 3 else 2)
    if kind == 2:
        return [anything(draw, depth + 1) for _ in range(draw.randrange(4))]
    if kind == 3:
        return {key: anything(draw, depth + 1) for key in draw.sample(KEYS, draw.randrange(4))}
    return draw.choice(SCALARS)


def odd_table(draw):
    usual = {name: anything(draw) for name in draw.sample(NAMES, draw.randrange(1, 5))}
    rows = [
        {name: anything(draw) if draw.random() < 0.3 else value for name, value in usual.items()}
        | {"question": f"Q{n}"}
        for n in range(draw.randrange(1, 5))
    ]
    flags = draw.sample(["--input", "--expected", "--choices"], draw.choice([0, 0, 1, 2]))
    return rows, [word for flag in flags for word in (flag, draw.choice(list(usual)))]


def test_any_table_gives_a_suite_or_a_message_and_nothing_else(harness):
    for seed in range(SEEDS // 2):
        draw = random.Random(seed)
        rows, flags = odd_table(draw)
        file = saved(f"{seed}.{draw.choice(['jsonl', 'csv', 'yaml'])}", rows)
        status = harness("init", seed, "--from", file, *flags, status=None).exit_code
        assert (status, Path(str(seed)).exists()) in ((0, True), (2, False)), seed
        if not status:
            assert harness("check", seed, status=None).exit_code in (0, 1), seed
