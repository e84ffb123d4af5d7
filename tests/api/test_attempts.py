"""Variants and several suites in one command."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from harness import api
from harness.suite.manifest import freeze
from tests.support.commands import CASES, read_json, read_lines, write_lines, write_suite
from tests.support.faults import FaultyBackend
from tests.support.weights import hollow

VARIANTS = """
[variants.terse]
instructions = "terse.md"

[variants.warm]
template = "asked.j2"
settings = { temperature = 0.7, seed = 7 }
"""


@pytest.fixture(autouse=True)
def suites(harness):
    write_suite("sums", toml=VARIANTS)
    Path("sums/terse.md").write_text("Add.")
    Path("sums/asked.j2").write_text("What is {{ input }}?")
    write_suite("other", CASES[:2])
    Path("other/suite.toml").write_text('name = "other"')


@pytest.fixture
def opened(monkeypatch):
    """Each backend that is opened. The first of the model `dies` fails after seven answers."""
    backends = []

    def open_model(spec, options):
        after = 7 if spec.shown == "dies" and not backends else None
        backends.append(FaultyBackend(after, model=spec.shown))
        return closing(backends[-1])

    monkeypatch.setattr("harness.api.runs.open_model", open_model)
    monkeypatch.setattr("harness.api.runs.check_model", lambda spec, options: None)
    return backends


def folders(parent):
    return {path.parent.relative_to(parent).as_posix() for path in Path(parent).rglob("run.json")}


def test_a_variant_changes_what_it_names_and_the_options_have_the_last_word():
    warm = api.load_suite("sums", variant="warm", settings={"seed": 9})
    assert (warm.settings.temperature, warm.settings.seed) == (0.7, 9)
    assert warm.messages(warm.cases["c"])[-1].content == "What is 0 + 0?"
    assert api.load_suite("sums", variant="terse").instructions == "Add."


def test_base_is_the_suite_as_it_would_be_with_no_variants():
    plain = freeze(api.load_suite(write_suite("plain")))
    assert freeze(api.load_suite("sums", variant="base")).digest == plain.digest
    assert plain.variant is None


def test_every_variant_gets_the_same_sample_whatever_its_seed():
    for size in range(1, 5):
        samples = {
            tuple(s.cases.ids) for s in api.load_suites(["sums"], variant="all", sample=size)
        }
        assert len(samples) == 1


def test_each_model_is_loaded_once_for_every_suite_and_variant(harness, opened):
    models = "-m", "one", "-m", "two"
    shown = harness("run", "sums", "other", "--variant", "all", *models, "--out", "out").stdout
    assert [len(backend.asked) for backend in opened] == [17, 17]
    shelves = "sums/base", "sums/terse", "sums/warm", "other"
    assert folders("out") == {f"{shelf}/{model}" for shelf in shelves for model in ("one", "two")}
    assert len({read_json(path)["digest"] for path in Path("out").rglob("manifest.json")}) == 4
    assert all(name in shown for name in ("base", "terse", "warm", "other"))
    harness("verify", "out")


def test_a_folder_of_runs_gives_each_variant_its_own_answers_without_complaint(harness, opened):
    command = "run", "sums", "other", "--variant", "all", "-m", "m"
    harness(*command, "--out", "first")
    said = harness(*command, "--reuse", "first", "--out", "second").stderr
    assert (opened[1].asked, "Nothing is reused" in said) == ([], False)
    assert "Reusing 5 of 5 answers from first/sums/terse." in said


def test_one_model_needs_no_folder_of_its_own_and_a_suite_named_twice_gets_two(harness, opened):
    printed = harness("run", "sums", "other", "other", "-m", "m", "--out", "out", "--json").stdout
    assert folders("out") == {"sums", "other", "other-2"}
    assert "other" in json.dumps(json.loads(printed))


@pytest.mark.parametrize("out", [(), ("--out", "results")])
def test_variants_resume_each_in_its_own_folder(harness, opened, out):
    command = "run", "sums", "--variant", "all", "-m", "dies", *out
    harness(*command, status=3)
    before = folders("results")
    harness(*command, "--resume")
    assert (len(opened[1].asked), len(before), folders("results")) == (8, 3, before)
    harness("verify", "results")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: write_lines("other/cases.jsonl", CASES[:1]), "a pair needs exactly two"),
        (lambda: write_suite("out/other"), "is in use"),
        (lambda: write_suite("other", toml="[settings]\nmax_tokens = 4096"), "do not fit"),
    ],
)
def test_a_fault_in_the_last_suite_is_found_before_the_first_case(harness, opened, damage, message):
    damage()
    assert message in harness("run", "sums", "other", "-m", "m", "--out", "out", status=2).stderr
    assert not any(backend.asked for backend in opened)
    assert not folders(".")


def test_a_model_that_does_not_load_is_unavailable_for_each_suite_and_said_once(harness, gguf):
    models = "-m", hollow("a.gguf"), "-m", gguf("Q8_0"), "-m", hollow("b.gguf")
    models += "--threads", 1
    short = "--limit", 1, "--set", "max_tokens=24"
    assert harness("run", "sums", "other", *models, *short, status=3).stderr.count("Error:") == 2
    statuses = sorted(run.info.status for run in api.open_runs(["results"]))
    assert statuses == ["complete"] * 2 + ["unavailable"] * 4


def test_a_real_model_answers_a_suite_after_others_as_it_does_alone(harness, gguf):
    Path("other/suite.toml").write_text('name = "other"\n[settings]\ncontext = 512')
    options = "-m", gguf("Q8_0"), "--threads", 1, "--set", "max_tokens=16", "--limit", 2
    harness("run", "sums", "other", "--variant", "all", *options, "--out", "out")
    harness("run", "other", *options, "--out", "alone")

    def scores(run):
        return {r["case"]: r["generation"]["logprobs"] for r in read_lines(f"{run}/records.jsonl")}

    assert scores("out/other") == scores("alone")
    assert read_json("alone/run.json")["peak_bytes"] > gguf("Q8_0").stat().st_size / 2


def test_each_variant_has_a_manifest_that_finds_its_own_files(harness):
    written = json.loads(harness("freeze", "sums", "--variant", "all", "--json").stdout)[
        "manifests"
    ]
    names = [Path(each["path"]).name for each in written]
    assert names == ["sums.json", "sums-terse.json", "sums-warm.json"]
    harness("verify", "manifests")
    Path("sums/terse.md").write_text("Sum.")
    assert [result.path.name for result in api.verify("manifests") if not result.ok] == names[1:2]


def test_check_names_the_variant_that_has_a_fault_of_its_own(harness):
    Path("sums/asked.j2").write_text("{{ nothing }}")
    harness("check", "sums")
    errors = [found for found in api.check("sums", variant="all") if found.severity == "error"]
    assert errors
    assert all(found.where.startswith("variant warm, ") for found in errors)


@pytest.mark.parametrize(
    ("toml", "command", "message"),
    [
        (VARIANTS, "run sums --variant ters", "did you mean 'terse'"),
        (VARIANTS, "grade sums --variant all --responses r", "one of: base, terse, warm"),
        (VARIANTS, "freeze sums --variant all -o m.json", "Give --out a folder"),
        ("[variants.base]", "freeze sums", "Rename [variants.base]"),
        ("[variants.all]", "freeze sums --variant all", "Rename [variants.all]"),
        ("[variants.a]\nsettings = {sede = 1}", "freeze sums --variant a", "did you mean 'seed'"),
        ("[variants.a]\ninstructions = 'no.md'", "run sums --variant all", "no.md does not exist"),
        ("[variants.a]\nschema = 'other.json'", "freeze sums", "unknown key"),
    ],
)
def test_a_variant_that_cannot_be_used_is_refused(harness, toml, command, message):
    write_suite("sums", toml=toml)
    assert message in harness(*command.split(), status=2).stderr
