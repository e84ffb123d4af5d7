"""What is known to be unsound gets no score, and what is merely untidy is read as it was meant."""

from dataclasses import replace
from unicodedata import normalize

import pytest

from harness import api
from harness.base.errors import BadInput
from harness.suite.load import load_suite
from harness.suite.manifest import freeze
from tests.support.commands import write_lines, write_suite
from tests.support.grading import LIKELIHOOD, graded_alike

WORDS = ["fig", "plum", "pear", "lime", "kiwi", "date"]
UNSOUND = {
    "a key of the input": [({"q": f"q{n}", "label": w}, w) for n, w in enumerate(WORDS)],
    "the input": [(w, w) for w in WORDS],
    "announced": [(f"Which is fruit {n}? Answer: {w}", w) for n, w in enumerate(WORDS)],
    "decoded twice": [("a", "SÃ£o Paulo")],
    "Cyrillic": [("a", "Киев".encode().decode("cp1252"))],
    "lost": [("a", "S\ufffdo Paulo")],
    "an error value": [("a", "Oslo"), ("b", "#N/A")],
    "as the input": [("#REF!", "Oslo")],
}


def folder_of(rows, toml=""):
    cases = [{"id": str(n), "input": q, "expected": a} for n, (q, a) in enumerate(rows)]
    write_lines("said.jsonl", [{"case": case["id"], "text": "?"} for case in cases])
    return write_suite("suite", cases, None, toml)


@pytest.mark.parametrize("flaw", UNSOUND)
def test_a_certain_flaw_stops_whatever_gives_a_score(harness, flaw):
    suite = folder_of(UNSOUND[flaw])
    for act in (
        lambda: api.freeze(suite),
        lambda: api.grade(suite, "said.jsonl", "m"),
        lambda: api.run(api.load_suite(suite), "absent.gguf"),
        lambda: api.sweep(suite, "absent.gguf"),
    ):
        with pytest.raises(BadInput, match="as_written = true"):
            act()
    assert api.grade(folder_of(UNSOUND[flaw], "[grading]\nas_written = true"), "said.jsonl", "m")


@pytest.mark.parametrize(
    "rows",
    [
        [(w, w.upper()) for w in WORDS],
        [*((w, w) for w in WORDS), ("aple", "apple")],
        [(f"Copy the last word: {w}", w) for w in WORDS],
        [("a", "«IRMÃ»"), ("b", "Åland"), ("c", "2\u00d7½"), ("SÃ£o", "São"), ("e", "N/A")],
    ],
)
def test_a_task_that_only_looks_flawed_is_scored(harness, rows):
    assert api.grade(folder_of(rows), "said.jsonl", "m").summary["score"]["total"] == len(rows)


def test_an_old_manifest_of_an_unsound_suite_still_runs(harness):
    suite = replace(api.load_suite(folder_of(UNSOUND["the input"])), frozen_version=3)
    manifest = freeze(suite)
    manifest = manifest.but(source=manifest.source.but(path="suite"))
    write_lines("old.json", [manifest.plain()])
    assert api.grade("old.json", "said.jsonl", "m").info.manifest == manifest.digest


def test_a_question_is_the_same_however_its_accents_are_typed(harness):
    typed = normalize("NFD", "Où?")
    assert api.load_suite(folder_of([("Où?", "a"), (typed, "a")])).relations.cluster_count == 1
    with pytest.raises(BadInput, match="has the same input"):
        api.freeze(folder_of([("Où?", "a"), (typed, "b")]))
    write_lines("suite/shots.jsonl", [{"id": "s", "input": typed, "expected": "a"}])
    with pytest.raises(BadInput, match="also the scored case"):
        api.freeze(folder_of([("Où?", "a")], "[settings]\nshots = 1"))


def choosing(tmp_path, choices, expected, toml="", text="?"):
    case = {"id": "x", "input": text, "choices": choices, "expected": expected}
    folder = write_suite(tmp_path / "suite", [case], None, toml)
    suite = api.load_suite(folder)
    return suite, load_suite(folder, frozen=freeze(suite).but(grading_version=3))


@pytest.mark.parametrize("twin", ["é", "é ", normalize("NFD", "é")])
def test_a_doubled_choice_counts_under_either_letter(tmp_path, twin):
    now, then = choosing(tmp_path, [twin, "y", "é"], "C")
    assert [graded_alike(now, "x", said).outcome for said in "ABC"] == [
        "correct" if twin != "é " else "wrong",  # there the blank is all that tells them apart
        "wrong",
        "correct",
    ]
    assert graded_alike(then, "x", "A").outcome == "wrong"


def test_no_blank_marks_a_choice(tmp_path):
    now, then = choosing(tmp_path, ["leek\u00a0", " plum", "  if a:\n    b"], " plum")
    assert now.cases["x"].choices == ["leek", "plum", "  if a:\n    b"]
    assert (now.cases["x"].expected, then.cases["x"].choices[1]) == ("B", " plum")


@pytest.mark.parametrize("after", ["flower seeds", " shines", ", she said", "\nrises"])
def test_what_follows_a_blank_is_scored_as_written(tmp_path, after):
    toml = f'{LIKELIHOOD}[prompt]\nblank = "_"'
    now, then = choosing(tmp_path, ["Sun", "Moon"], 0, toml, f"The _{after}")
    assert now.request(now.cases["x"]).ending == after
    assert then.request(then.cases["x"]).ending == f" {after.strip()}"
