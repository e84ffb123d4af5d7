"""Sweeps over a scripted server, which can give each level exactly the mistakes that are wanted."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import api
from harness.run import checksums
from harness.sweep.document import read_sweep
from harness.verify.sweeps import verify_sweep
from tests.releases.test_samples import RELEASE
from tests.support.commands import invoke, read_json, write_suite
from tests.support.forgery import checksum, forge, forge_sweep, write_json
from tests.support.servers import chat_reply, scripted_server

CASES = [{"id": f"c{n}", "input": f"case {n}", "expected": "yes"} for n in range(100)]
FREE_TEXT = "[grading]\nextract = '(.+)'"
ODD = "<svg onload=x>&[bold]\x1b"
# What each model says to the cases that it gets wrong.
MISTAKES = {
    "full": dict.fromkeys(range(10), "no"),
    "same": dict.fromkeys(range(10), "no") | {0: "maybe"},
    "mixed": dict.fromkeys(range(3, 15), "no"),
    "broken": dict.fromkeys(range(60), "no"),
    "perfect": {},
    "zero": dict.fromkeys(range(100), "no"),
    ODD: dict.fromkeys(range(100), "never"),
}


class Models:
    def __init__(self):
        self.asked, self.failing = [], None

    def __call__(self, call):
        if not call.path.endswith("/chat/completions"):
            return 404, {}
        model, words = call.body["model"], call.body["messages"][-1]["content"].split()
        if words[0] != "case":
            return chat_reply("ready")
        if (model, int(words[1])) == self.failing:
            return 400, {"error": {"message": "out of memory"}}
        self.asked.append((model, int(words[1])))
        return chat_reply(MISTAKES[model].get(int(words[1]), "yes"))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    suite = write_suite(tmp_path_factory.mktemp("suite"), CASES, None, FREE_TEXT)
    models = Models()
    with scripted_server(models) as url:

        def sweep(names, *options, status=0):
            named = [word for name in names.split(",") for word in ("-m", f"openai:{name}")]
            return invoke("sweep", suite, *named, "--host", url, *options, status=status)

        yield sweep, models


@pytest.fixture
def sweep(served, harness):
    served[1].__init__()
    return served[0]


@pytest.fixture(scope="module")
def finished(served, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished") / "sweep"
    return folder, served[0]("full,same,mixed,broken", "--out", folder)


def prose(result):
    return " ".join(result.stdout.split())


def test_each_level_gets_its_score_flips_and_verdict(finished):
    levels = read_sweep(finished[0]).levels
    assert [level.score.passed for level in levels] == [90, 90, 88, 40]
    assert levels[0].comparison is None
    assert [
        (c.verdict, c.right_to_wrong, c.wrong_to_right, c.wrong_to_other_wrong)
        for c in (level.comparison for level in levels[1:])
    ] == [("equivalent", 0, 0, 1), ("inconclusive", 5, 3, 0), ("worse", 50, 0, 0)]


def test_the_output_ends_with_the_smallest_level_within_the_margin(finished):
    text = prose(finished[1])
    ending = text[text.index("openai:same is within") :]
    assert "openai:broken is more than 5 points worse" in ending
    assert "too small to tell whether openai:mixed is within 5 points" in ending
    assert "unconfirmed" in text


def test_a_level_agrees_with_compare_and_everything_verifies(finished, harness):
    folder, levels = finished[0], read_sweep(finished[0]).levels
    runs = folder / levels[0].folder, folder / levels[2].folder
    found = json.loads(harness("compare", *runs, "--json").stdout)
    shared = levels[2].comparison.plain().keys() & found.keys()
    assert len(shared) == 6
    assert all(found[key] == getattr(levels[2].comparison, key) for key in shared)
    assert '"sweep"' in harness("verify", folder, "--json").stdout


def test_a_small_suite_names_no_level(sweep):
    result = sweep("full,same", "--limit", 20, "--out", "out", "--json")
    assert json.loads(result.stdout) == read_json("out/sweep.json")
    assert "smallest" not in read_json("out/sweep.json")
    assert "too small to tell" in prose(
        sweep("full,same", "--limit", 20, "--out", "out", "--resume")
    )


@pytest.mark.parametrize(
    ("option", "how"), [("--limit", "the first 2"), ("--sample", "a random sample, seed 42")]
)
def test_a_subset_is_named_everywhere(option, how, sweep):
    text = prose(sweep("full,same", option, 2, "--out", "out"))
    named = f"A subset ({how}): 2 of 100 cases"
    assert named in text and "This subset is too small" in text
    assert named in Path("out/sweep.svg").read_text("utf-8")
    document = read_json("out/sweep.json")
    assert (document["cases"], document["subset"]["of"], document["subset"][option[2:]]) == (
        2,
        100,
        2,
    )
    forge_sweep(Path("out"), lambda s: s.pop("subset"))
    assert "does not follow from the runs: subset" in findings("out")


def test_a_sweep_cannot_pass_for_one_of_format_1(small):
    write_json(small / "sweep.json", read_sweep(small).as_of(1))
    forge_sweep(small)
    assert "not the plan under which it began: suites" in findings(small)


def test_a_better_level_counts_but_a_larger_one_that_failed_is_mentioned(sweep):
    text = prose(sweep("mixed,broken,perfect", "--limit", 30))
    assert "openai:perfect is better than" in text
    assert "openai:broken is larger, yet not shown to be as good" in text


def test_equivalence_at_zero_is_called_empty_and_names_stay_text(sweep):
    result = sweep(f"zero,{ODD}", "--out", "out")
    assert "No level is named" in prose(result) and "smallest level" not in prose(result)
    assert "\x1b" not in result.output and "[bold]" in result.stdout
    chart = ElementTree.parse("out/sweep.svg").getroot()
    assert "<svg onload=x>&" in "".join(chart.itertext())


def test_a_stopped_sweep_has_no_score_and_resumes_where_it_stopped(sweep, served, harness):
    models, options = served[1], ("--limit", 12)
    models.failing = "mixed", 5
    assert sweep("full,mixed,same", *options, status=3).stdout == ""
    (folder,) = Path("results/sums").iterdir()
    assert not any(level.score for level in read_sweep(folder).levels)
    harness("verify", folder, status=3)

    models.failing = None
    for changed in (["full,same"], ["full,mixed,same", "--margin", 0.5]):
        assert "cannot be continued" in sweep(*changed, *options, "--resume", status=1).stderr
    sweep("full,mixed,same", *options, "--resume")
    assert len(models.asked) == len(set(models.asked)) == 36
    assert [level.score.passed for level in read_sweep(folder).levels] == [2, 3, 2]
    harness("verify", folder)
    assert "never overwritten" in sweep("full,mixed,same", "--out", folder, status=2).stderr


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s: s.update(smallest="openai:broken"), "smallest"),
        (lambda s: s.update(margin=0.5), "verdict"),
        (lambda s: s.update(status="incomplete"), "holds results"),
        (lambda s: s.update(manifest="sha256:0"), "manifest"),
        (lambda s: s["levels"].pop(), "leaves out"),
        (lambda s: s["levels"][3]["score"].update(passed=90), "score.passed"),
        (lambda s: s["levels"][3]["comparison"].update(right_to_wrong=0), "right_to_wrong"),
        (lambda s: s["levels"][1].update(bytes=1), "bytes"),
        (lambda s: s["levels"][2].update(name="Q2_K"), "levels.2.name"),
        (lambda s: s["levels"][1].update(folder="../elsewhere"), "folder"),
        (lambda s: s["levels"][1].update(folder="absent"), "not a run folder"),
    ],
)
def test_an_edit_is_named_even_with_new_checksums(edit, message, finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    document = read_json(folder / "sweep.json")
    edit(document)
    (folder / "sweep.json").write_text(json.dumps(document), "utf-8")
    sums = checksums.format_checksums(checksums.file_digests(folder))
    (folder / checksums.FILE).write_text(sums, "utf-8")
    assert any(message in str(finding) for finding in verify_sweep(folder).findings)


def test_an_edited_chart_fails_verify_and_is_not_sealed_again(finished, sweep, harness):
    shutil.copytree(finished[0], "copy")
    Path("copy/sweep.svg").write_text("<svg/>", "utf-8")
    sweep("full,same,mixed,broken", "--out", "copy", "--resume", status=1)
    assert "sweep.svg" in harness("verify", "copy", status=1).stdout


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("full", [], "as in -m ollama:"),
        ("full,same", ["--quant", "Q8_0,Q4_0"], "one model"),
        ("full,full", [], "same name or weights"),
        ("full,same", ["--margin", 5], "margin"),
        ("full,same", ["--margin", "nan"], "margin"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_runs(names, options, message, sweep, served):
    assert message in sweep(names, *options, status=2).stderr
    assert served[1].asked == [] and not Path("results").exists()


@pytest.fixture
def small(sweep):
    sweep("full,same", "--limit", 12, "--out", "small")
    return Path("small")


def findings(folder, **options):
    return " ".join(str(f) for result in api.verify(folder, **options) for f in result.findings)


def test_the_margin_is_tied_to_the_runs(small):
    assert read_sweep(small).levels[1].comparison.verdict == "inconclusive"
    assert forge_sweep(small, lambda s: s.update(margin=0.25)).levels[1].comparison.within_margin
    assert "not the plan under which it began: margin" in findings(small)


def test_a_level_cannot_be_dropped_with_its_run(sweep):
    sweep("full,same,broken", "--limit", 12, "--out", "out")
    shutil.rmtree("out/openai-broken")
    forge_sweep(Path("out"), lambda s: s["levels"].pop())
    assert "not the plan under which it began: levels" in findings("out")


def test_a_stopped_sweep_does_not_resume_under_an_edited_margin(sweep, served):
    served[1].failing = "same", 5
    sweep("full,same", "--limit", 12, "--out", "out", status=3)
    Path("out/sweep.json").write_text(json.dumps(read_json("out/sweep.json") | {"margin": 0.25}))
    options = "--limit", 12, "--out", "out", "--margin", 0.25, "--resume"
    assert "cannot be continued" in sweep("full,same", *options, status=1).stderr


def test_a_sweep_that_was_killed_while_writing_its_plan_resumes(sweep, harness):
    Path("out/.partial-abc").mkdir(parents=True)
    Path("out/.partial-abc/sweep.json").write_text("{}")
    sweep("full,same", "--limit", 2, "--out", "out", "--resume")
    assert not list(Path("out").glob(".partial-*"))
    harness("verify", "out")


def test_a_released_sweep_has_its_margin_on_trust():
    assert api.verify(RELEASE / "sweep")[0].trusted["sweep.json"] == ["margin", "chance"]


def test_kl_figures_without_the_engine_are_a_finding(small):
    made_up = {"tokens": 8, "kl_mean": 0.1, "kl_p99": 0.1, "kl_max": 0.1, "top_token_agreement": 1}
    forge_sweep(small, lambda s: s["levels"][1].update(divergence=made_up))
    assert "it has KL figures" in findings(small)


@pytest.mark.parametrize("kept", [[], ["weights"]])
def test_dropped_caveats_are_found(small, kept):
    for level in read_sweep(small).levels:
        forge(small / level.folder, lambda info: info["preflight"].update(unconfirmed=kept))
    forge_sweep(small)
    assert ("does not list them as unconfirmed" in findings(small)) == (not kept)
    with scripted_server(Models()) as url:
        assert "preflight.unconfirmed lacks [" in findings(small, replay=True, host=url)


@pytest.mark.parametrize(("noes", "named"), [(5, False), (13, False), (45, True)])
def test_no_level_is_named_unless_the_reference_is_clear_of_a_constant_answer(harness, noes, named):
    """The model is right on 90 cases, of which `noes` or fewer expect a no."""
    expected = ["no"] * noes + ["yes"] * (100 - noes)
    cases = [case | {"expected": word} for case, word in zip(CASES, expected, strict=True)]

    def reply(call):
        if not call.path.endswith("/chat/completions"):
            return 404, {}
        number = call.body["messages"][-1]["content"].removeprefix("case ")
        return chat_reply(expected[int(number)] if number in map(str, range(90)) else "maybe")

    with scripted_server(reply) as url:
        folder = api.sweep(write_suite("s", cases, None), ["openai:a", "openai:b"], host=url)
    found = read_sweep(folder)
    assert found.levels[1].comparison.verdict == "equivalent"
    assert (found.smallest, found.chance) == (
        ("openai:b", None) if named else (None, 1 - noes / 100)
    )
    assert verify_sweep(folder).ok
    if not named:  # as release 0.2.0 wrote it
        write_json(folder / "sweep.json", found.but(smallest="openai:b").as_of(2))
        checksum(folder)
        assert verify_sweep(folder).ok and "may be guessing" in verify_sweep(folder).notes[-1]
        assert "No level is named" in api.sweep_report(folder).markdown()
        site = api.publish([folder], "site")
        assert all(result.ok for result in api.verify(site))
        for page in ("README.md", "index.html"):
            text = (site / page).read_text("utf-8")
            assert "No level is named" in text and "the smallest level" not in text


def test_an_added_level_alone_runs_and_is_marked(sweep, served, small, harness):
    sealed, options = checksums.file_digests(small), ("--limit", 12)
    refused = sweep("full,broken", *options, "--out", small, "--resume", status=1).stderr
    assert "it lacks the level openai:broken" in refused and "--reuse small" in refused
    served[1].asked.clear()
    text = prose(sweep("full,broken", *options, "--reuse", small, "--out", "more"))
    sweep("mixed", *options, "--reuse", "more", "--out", "most")
    assert served[1].asked == [(model, n) for model in ("broken", "mixed") for n in range(12)]
    assert "Added after the other scores were known: openai:broken." in text
    levels = read_sweep(Path("most")).levels
    assert [level.added for level in levels] == [False, False, True, True]
    assert levels[1].run == read_sweep(small).levels[1].run
    assert checksums.file_digests(small) == sealed
    harness("publish", small, "most", "-o", "site")
    harness("verify", "site")

    forge_sweep(Path("most"), lambda s: s["levels"][2].pop("added"))
    assert "not the plan under which it began" in findings("most")


def test_resuming_with_one_more_level_runs_only_that(sweep, served):
    for names in ("full,same", "full,mixed,same", "full,mixed,same"):
        sweep(names, "--limit", 3, "--resume")
    assert served[1].asked == [(model, n) for model in ("full", "same", "mixed") for n in range(3)]
    stored = [read_sweep(folder) for folder in sorted(Path("results/sums").iterdir())]
    assert [[level.added for level in each.levels] for each in stored] == [
        [False, False],
        [False, True, False],
    ]
    assert findings("results") == ""


def test_a_finished_sweep_gains_a_level_in_its_folder_and_keeps_its_runs(sweep, served, small):
    models, options = served[1], ("--limit", 12, "--out", small, "--resume")
    runs = {name: checksums.file_digests(small / name) for name in ("openai-full", "openai-same")}
    models.asked.clear()
    models.failing = "mixed", 5
    sweep("full,mixed,same", *options, status=3)
    models.failing = None
    assert "cannot be continued" in sweep("full,same", *options, status=1).stderr
    text = prose(sweep("full,mixed,same", *options))
    assert models.asked == [("mixed", n) for n in range(12)]
    assert "Added after the other scores were known: openai:mixed." in text
    assert {name: checksums.file_digests(small / name) for name in runs} == runs
    assert all(result.ok for result in api.verify(small))


def test_a_finished_sweep_stays_as_it_is_if_the_new_level_never_starts(sweep, small, monkeypatch):
    def refuse(*_, **__):
        raise api.BadInput("It does not fit.")

    sealed, options = checksums.file_digests(small), ("--limit", 12, "--resume", "--out")
    site = api.publish([small], "site")
    [published] = (path.parent for path in site.rglob("sweep.json"))
    assert "cannot be continued" in sweep("full,same,mixed", *options, published, status=1).stderr
    monkeypatch.setattr("harness.runner.attempt.preflight", refuse)
    sweep("full,same,mixed", *options, small, status=2)
    assert checksums.file_digests(small) == sealed and findings(site) == ""


def test_a_grown_sweep_keeps_the_size_limit_and_a_folder_is_named_for_the_model(sweep):
    sweep("full,same", "--limit", 2, "--max-size", "1GB")
    (first,) = Path("results/sums").glob("sweep-full-*")
    sweep("mixed", "--limit", 2, "--reuse", first, "--out", "second")
    assert read_sweep(Path("second")).max_size == 10**9


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--limit", 12, "--margin", 0.3], "--margin 0.05"), (["--limit", 11], "other cases")],
)
def test_a_sweep_grows_only_under_its_own_terms(options, message, sweep, small):
    assert message in sweep("broken", *options, "--reuse", small, "--out", "o", status=2).stderr
    Path(small, "openai-same/records.jsonl").write_text("")
    assert "does not verify" in sweep("broken", "--limit", 12, "--reuse", small, status=1).stderr
    assert not Path("o").exists()
