"""What earlier releases stored must keep opening. Never regenerate a sample: add a new folder.

samples/release-1 was written by commit 6bda603.
Its runs on `openai:` were answered by a scripted server, so that they can be resumed here.

The README of each later sample says what wrote it, and what each part is there for.
The tests of them that need weights are in test_replays.py.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import api
from tests.support.commands import read_json, read_lines
from tests.support.servers import always, scripted_server

SAMPLES = Path(__file__).parents[1] / "samples"
RELEASE = SAMPLES / "release-1"
LATER = ["release-2", "release-3"]  # these have one layout
RELEASES = [RELEASE, *(SAMPLES / name for name in LATER)]
RUNS = sorted(path.parent for path in SAMPLES.rglob("run.json"))


@pytest.fixture
def release(harness, tmp_path):
    """`harness`, in a copy of the sample."""
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    return harness


@pytest.fixture
def copied(harness, tmp_path, sample):
    """`harness`, in a copy of the sample that the test's parameter names."""
    shutil.copytree(SAMPLES / sample, tmp_path, dirs_exist_ok=True)
    return harness


def held_by(sample, *patterns):
    """Relative paths. A pattern that finds nothing would pass every test of it."""
    found = [sorted((SAMPLES / sample).glob(pattern)) for pattern in patterns]
    assert all(found), patterns
    return [path.relative_to(SAMPLES / sample).as_posix() for paths in found for path in paths]


def in_later_samples(*patterns):
    return [(sample, path) for sample in LATER for path in held_by(sample, *patterns)]


def within(stored, today):
    """`today` without the keys that were added since `stored` was."""
    if isinstance(stored, dict) and isinstance(today, dict):
        today = today | ({"format": stored["format"]} if "format" in stored else {})
        return {key: within(stored[key], today[key]) for key in stored if key in today}
    if isinstance(stored, list) and isinstance(today, list) and len(stored) == len(today):
        return list(map(within, stored, today))
    return today


def assert_resumes(harness, command, out, reply):
    before = {path: path.read_bytes() for path in out.rglob("records.jsonl")}
    with scripted_server(always(reply)) as url:
        options = "--set", "constrain=false", "--host", url, "--out", out, "--resume"
        harness(*command.split(), *options)
    harness("verify", out)
    assert all(path.read_bytes().startswith(kept) for path, kept in before.items())
    assert any(path.read_bytes() != kept for path, kept in before.items())


@pytest.mark.parametrize(
    ("name", "manifest"), [("format-1", "manifest.json"), *in_later_samples("manifests/tone.json")]
)
def test_a_suite_still_matches_its_signed_manifest(name, manifest):
    sample = SAMPLES / name
    (result,) = api.verify(sample / manifest, trust_code=True, key=sample / "key.pub")
    assert result.ok, result


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*-[0-9]*")), ids=lambda sample: sample.name)
def test_a_signed_bundle_still_verifies(sample):
    own_rules = sample not in RELEASES
    results = api.verify(sample / "bundle", trust_code=own_rules, key=sample / "key.pub")
    assert {result.kind for result in results} >= {"bundle", "run"}
    assert [result for result in results if not result.ok] == []
    subprocess.run([sys.executable, "-I", "-S", "verify.py"], cwd=sample / "bundle", check=True)


@pytest.mark.parametrize("sample", RELEASES, ids=lambda sample: sample.name)
def test_manifests_runs_and_sweeps_still_verify_without_trusting_any_code(sample):
    results = api.verify(sample)
    assert {result.kind for result in results} == {"manifest", "run", "sweep", "bundle"}
    stored = [*sample.glob("manifests/*.json"), *(run for run in RUNS if sample in run.parents)]
    stored += [path.parent for path in sample.rglob("sweep.json")]
    assert {result.path for result in results} >= set(stored)
    assert [result for result in results if result.findings or result.unchecked] == []
    assert all(result.ok for result in results if "unfinished" not in result.path.parts)


@pytest.mark.parametrize("folder", RUNS, ids=lambda run: run.relative_to(SAMPLES).as_posix())
def test_a_run_still_reads_with_its_stored_summary(folder):
    run, stored = api.open_run(folder), read_json(folder / "summary.json")
    assert within(stored, run.summary) == stored
    assert len(list(run.rows())) == len(read_lines(folder / "records.jsonl"))


def test_everything_can_be_published_again(release):
    sources = "runs", "sweep", "unfinished/run", SAMPLES / "format-1/bundle"
    release("publish", *sources, "--allow-incomplete", "--trust-code", "-o", "again")
    release("verify", "again", "--trust-code")


@pytest.mark.parametrize("suite", ["western", "brackets"])
def test_a_manifest_still_runs_under_its_own_digest(release, suite):
    manifest, run = f"manifests/{suite}.json", {"western": "ollama"}.get(suite, suite)
    rows = [
        {"case": row["case"], "text": row["generation"]["text"]}
        | {"finish": row["generation"]["finish"]}
        for row in read_lines(f"runs/{run}/records.jsonl")
    ]
    Path("responses.jsonl").write_text("\n".join(map(json.dumps, rows)))
    summary = api.grade(manifest, "responses.jsonl", "again").summary
    assert summary["manifest"] == read_json(manifest)["digest"]
    assert summary["score"] == read_json(f"runs/{run}/summary.json")["score"]


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("run suites/western -m openai:stops", "run"),
        ("run payment-verification --limit 2 -m openai:stops", "bundled"),
        ("sweep suites/western -m openai:large -m openai:stops", "sweep"),
    ],
)
def test_what_was_unfinished_on_a_server_resumes(release, command, folder):
    assert_resumes(release, command, Path("unfinished", folder), '{"town": "Porto"}')


def test_a_windows_1252_suite_still_reads_as_it_was_frozen():
    towns = [case.expected["town"] for case in api.load_suite(RELEASE / "suites/western").cases]
    assert towns == ["Malmö", "Porto", "Köln"]
    assert api.verify(RELEASE / "manifests/western.json")[0].ok


@pytest.mark.parametrize(("sample", "manifest"), in_later_samples("manifests/*.json"))
def test_a_manifest_still_grades_its_run_under_its_own_digest(copied, sample, manifest):
    digest = read_json(manifest)["digest"]
    summaries = held_by(sample, "runs/*/summary.json", "sweeps/**/Q8_0/summary.json")
    path = next(Path(path) for path in summaries if read_json(path)["manifest"] == digest)
    stored, today = read_json(path), api.grade(manifest, path.parent, out="again").summary
    stored.pop("reused", None)  # now every answer is
    assert within(stored, today) == stored


@pytest.mark.parametrize("sample", LATER)
def test_a_sealed_manifest_is_still_sound_without_its_secret(copied):
    Path("suites/sealed/seal.key").unlink()
    manifest, run = api.verify(["manifests/sealed.json", "runs/sealed"])
    assert (manifest.status, run.status) == ("partial", "verified")


@pytest.mark.parametrize(("sample", "folder"), in_later_samples("runs/*", "sweeps/*", "bundle"))
def test_what_was_finished_can_still_be_reported(copied, sample, folder):
    status = 3 if (sample, folder) == ("release-2", "bundle") else 0  # it holds an unfinished run
    copied("report", folder, "--html", "page.html", status=status)
    assert copied("report", folder, status=status).stdout
    assert json.loads(copied("report", folder, "--json", status=status).stdout)
    for run in api.open_runs([folder]):
        case, unfinished = next(run.records()).case, run.info.status == "incomplete"
        assert case in copied("show", run.folder, case, status=3 if unfinished else 0).stdout


@pytest.mark.parametrize(
    ("sample", "sweeps", "names"),
    [
        ("release-2", "sweeps", ["counting", "tools"]),
        ("release-3", "sweeps/several", ["q8_0 cache"]),
    ],
)
def test_sweeps_still_make_a_model_card(copied, sweeps, names):
    card = copied("report", sweeps, "--card").stdout
    assert all(name in card for name in ("tone", "notes", "Q8_0", "Q4_0", *names))


@pytest.mark.parametrize("sources", ["runs sweeps unfinished/run", "bundle"])
@pytest.mark.parametrize("sample", LATER)
def test_a_later_sample_can_be_published_again(copied, sources):
    def records(*folders):
        return {p.read_bytes() for folder in folders for p in Path(folder).rglob("records.jsonl")}

    copied("publish", *sources.split(), "--allow-incomplete", "-o", "again")
    assert records("again") == records(*sources.split())
    copied("verify", "again")
    subprocess.run([sys.executable, "-I", "-S", "verify.py"], cwd="again", check=True)


@pytest.mark.parametrize(
    ("sample", "command"),
    [
        ("release-2", "run suites/tone --variant terse -m openai:stops"),
        ("release-2", "sweep suites/tone -m openai:large -m openai:stops"),
        ("release-3", "run suites/tone -m openai:stops"),
        ("release-3", "sweep suites/tone -m Large=openai:large -m Small=openai:stops"),
    ],
)
def test_what_a_later_sample_left_unfinished_resumes(copied, command):
    assert_resumes(copied, command, Path("unfinished", command.split()[0]), '{"tone": "angry"}')


@pytest.mark.parametrize("sample", ["release-3"])
def test_errata_still_explain_what_changed_between_versions(copied):
    reasons = ["A spider is no insect.", "It has no right answer."]
    found = copied("compare", "manifests/facts-1.json", "manifests/facts-2.json", "--json")
    changes = json.loads(found.stdout)["changes"]
    assert sorted(reason for change in changes for reason in change["reasons"]) == reasons
