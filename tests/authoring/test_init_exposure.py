"""Whatever a table is like and whatever the flags say, no request shows the expected answer."""

import random
from collections import Counter
from pathlib import Path

import pytest

from harness.api import BadInput, init_suite, load_suite
from harness.suite.load import FaultyRows
from tests.support.published import saved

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
