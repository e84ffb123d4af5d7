"""Every stored field is recomputed, replayed, or listed as taken on trust.

Each field of a real run's snapshot, and of its records of several turns, is changed, removed or
added in turn, and all that follows from it is made to agree. test_edits.py has the other files.
"""

import copy
import shutil
import tomllib

import pytest
import tomli_w

from harness import api
from harness.base.errors import NewerFormat
from harness.run.record import Record
from harness.run.summary import Summary
from harness.suite.config import SuiteConfig
from tests.support.commands import CASES, read_json, read_lines, write_lines, write_suite
from tests.support.forgery import reseal, write_json

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("kept_open")]

TOML = """
description = "Sums."
[settings]
max_tokens = 12
context = 512
repeats = 2
[grading.fields]
total = { compare = "number", tolerance = 0.5 }
[[prompt.steps]]
prompt = "The total?"
fields = ["total"]
[[prompt.steps]]
prompt = "Is it even?"
fields = ["even"]
"""
REMOVED = object()
# What a careful forger would write, where appending a letter would not even parse.
OTHER_WORDS = {
    "stop": ["length", "unknown", "repetition"],
    "length": ["stop", "unknown"],
    "correct": ["wrong"],
    "wrong": ["correct"],
}
# The optional fields that this run lacks.
ABSENT = {
    "records.jsonl": {
        (0, "generation", "thinking"): "Hm.",
        (0, "generation", "retries"): ["HTTP 429"],
        (0, "generation", "worker"): {"number": "1"},
        (0, "grade", "reason"): "none",
    },
    "suite/suite.toml": {("cases",): {"file": "other.csv"}, ("subset",): {"of": 9}},
}
READERS = {
    ".json": read_json,
    ".jsonl": read_lines,
    ".toml": lambda p: tomllib.loads(p.read_text()),
}
WRITERS = {
    ".json": write_json,
    ".jsonl": write_lines,
    ".toml": lambda path, table: path.write_text(tomli_w.dumps(table)),
}
MODELS = {"suite/suite.toml": SuiteConfig}
# None of these enters a grade or a score.
BEYOND_A_REPLAY = {
    "manifest.json": ["encodings", "models"],
    "run.json": [
        *("harness", "origin", "preflight.execution"),
        *("started", "finished", "interruptions", "sweep", "reuse", "diagnostics", "peak_bytes"),
    ],
    "records.jsonl": ["generation.seconds", "generation.retries", "generation.worker", "reused"],
    "suite/suite.toml": ["description"],
}


@pytest.fixture(scope="module")
def models(gguf):
    return [str(gguf("Q8_0")), str(gguf("Q4_0"))]


@pytest.fixture(scope="module")
def run(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    suite = write_suite(folder / "suite", CASES[:2], toml=TOML)
    return api.run(suite, models[0], out=folder / "run", threads=1).folder


@pytest.fixture(scope="module")
def sweep(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    suite = write_suite(folder / "suite", CASES[:2], toml="[settings]\nmax_tokens = 6")
    return api.sweep(suite, models, out=folder / "sweep", threads=1)


def edits(value, path=()):
    """(path, new value) for each field. Of a list, the first item stands for all."""
    if path and isinstance(path[-1], str):
        yield path, REMOVED
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from edits(item, (*path, key))
    elif isinstance(value, list) and value:
        yield from edits(value[0], (*path, 0))
    elif isinstance(value, bool):
        yield path, not value
    elif isinstance(value, int | float):
        yield path, value + (1 if isinstance(value, int) else 0.125 if value < 0.5 else -0.125)
    elif isinstance(value, str):
        yield from ((path, word) for word in OTHER_WORDS.get(value, [value + "x"]))
    else:
        yield path, {"x": "x"} if value == {} else ["x"]


def edited(document, path, value):
    document = inner = copy.deepcopy(document)
    for step in path[:-1]:
        inner = inner[step]
    if value is REMOVED:
        del inner[path[-1]]
    else:
        inner[path[-1]] = value
    return document


def meaning(name, document):
    """A key that is removed while it has its default is no edit."""
    try:
        if name == "records.jsonl":
            return [Record.parse(row, name) for row in document]
        return MODELS[name].parse(document, name) if name in MODELS else document
    except api.BadInput:
        return None


def unnoticed(folder, name, copies, seal, model=None):
    """The edits of the file `name` that are neither found nor listed, and how many were tried."""
    suffix = (folder / name).suffix
    document, missed, tried = READERS[suffix](folder / name), [], 0
    for path, value in [*edits(document), *ABSENT.get(name, {}).items()]:
        changed = edited(document, path, value)
        if meaning(name, changed) == meaning(name, document):
            continue
        forged = shutil.copytree(folder, copies / str(tried := tried + 1))
        WRITERS[suffix](forged / name, changed)
        field = ".".join(step for step in path if isinstance(step, str)).removeprefix("earlier.")
        seal(forged, field)
        try:
            result = api.verify(forged)[0]
            if not result.findings and not listed(BEYOND_A_REPLAY, name, field):
                assert listed(result.trusted, name, field), f"{field} is not listed before a replay"
                result = api.verify(forged, replay=True, model=model)[0]
        except NewerFormat:
            continue
        if not (result.findings or listed(result.trusted, name, field)):
            missed.append((path, value))
    return missed, tried


def listed(trusted, name, field):
    return any(
        f"{field}.".startswith(f"{other}.") or other.startswith(f"{field}.")
        for other in trusted.get(name, ())
    )


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("records.jsonl", 100),
        ("suite/suite.toml", 25),
        ("suite/cases.jsonl", 11),
        ("suite/schema.json", 12),
    ],
)
def test_an_edit_of_a_run_is_found_or_listed(run, models, tmp_path, name, least):
    def seal(folder, field):
        reseal(folder, but=field.partition(".")[0])

    missed, tried = unnoticed(run, name, tmp_path, seal, models[0])
    assert missed == []
    assert tried >= least


def test_resealing_alone_is_no_edit(run, tmp_path):
    reseal(forged := shutil.copytree(run, tmp_path / "run"))
    assert api.verify(forged, replay=True)[0].ok


def test_after_an_exact_replay_nothing_that_scores_is_left_on_trust(run, sweep):
    (result,) = api.verify(run, replay=True)
    assert result.ok and result.trusted == BEYOND_A_REPLAY
    before, after = (api.verify(sweep, replay=replay) for replay in (False, True))
    assert "levels.divergence.kl_mean" in before[0].trusted["sweep.json"]
    assert [(r.ok, r.trusted) for r in after] == [
        (True, {"sweep.json": ["kl_tokens"]}),
        *[(True, BEYOND_A_REPLAY)] * 2,
    ]


def test_a_sample_leaves_the_text_on_trust(run):
    (result,) = api.verify(run, replay=True, sample=1)
    assert "generation.text" in result.trusted["records.jsonl"]
    assert "identity.weights" not in result.trusted["run.json"]


def test_nothing_in_a_summary_is_on_trust():
    assert Summary.on_trust() == []
