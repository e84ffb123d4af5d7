"""Sweeps of publishers' files and of cache types, on tiny models with random weights."""

import csv
import io
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import api
from harness.api import models
from harness.sweep.document import read_sweep
from harness.weights import ModelSpec, cached_models, collections, resolve_weights
from tests.backends.llama.tiny import TURNS, write_tiny
from tests.support.commands import invoke, read_json, write_lines, write_suite
from tests.support.forgery import forge_sweep

pytestmark = pytest.mark.slow

CASES = [{"id": f"c{n}", "input": f"a u {n}", "expected": "yes"} for n in range(3)]
TOML = "[settings]\nmax_tokens = 4\ncontext = 256"


def quantized(home, name, level, **how):
    source = write_tiny(home / "source.gguf", **how)
    (home / name).parent.mkdir(exist_ok=True)
    shutil.copy(resolve_weights(ModelSpec(None, str(source), level)).path, home / name)
    source.unlink()


def with_matrix(writer):
    writer.add_string("quantize.imatrix.file", "calibration.dat")
    writer.add_pad_token_id(0)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Ana's files are honest. Bo's Q8_0 has other weights, and his Q4_0 another template."""
    home = tmp_path_factory.mktemp("files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_CACHE", str(home / "cache"))
        write_suite(home / "suite", CASES, None, TOML)
        quantized(home, "ana/m-F32.gguf", "F32")
        quantized(home, "ana/m-Q8_0.gguf", "Q8_0")
        quantized(home, "ana/m-Q4_0.gguf", "Q4_0", change=with_matrix)
        quantized(home, "bo/m-Q8_0.gguf", "Q8_0", scale=0.9, change=lambda w: w.add_eot_token_id(4))
        quantized(home, "bo/m-Q4_0.gguf", "Q4_0", template=TURNS.replace("assistant", "asisstant"))
        write_tiny(home / "ana/mmproj-F16.gguf")
        files = "-m", home / "ana", "-m", home / "bo"
        said = sweep(home, *files, "--out", home / "out", "--max-size", "70kB").stdout
        (home / "said.txt").write_text(" ".join(said.split()), "utf-8")
    return home


@pytest.fixture(autouse=True)
def empty_cache(harness, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def opened(monkeypatch):
    """The models that were opened, by name."""
    names, real = [], models.open_backend
    monkeypatch.setattr(
        models, "open_backend", lambda spec, how: names.append(spec.shown) or real(spec, how)
    )
    return names


def sweep(home, *options, status=0):
    return invoke("sweep", home / "suite", *options, "--threads", 1, status=status)


def levels_of(folder):
    return {level.name: level for level in read_sweep(Path(folder)).levels}


def test_files_of_one_name_are_told_apart_and_each_says_what_it_is(home):
    levels, said = levels_of(home / "out"), (home / "said.txt").read_text("utf-8")
    assert set(levels) == {"F32", "ana Q8_0", "ana Q4_0", "bo Q8_0", "bo Q4_0"}
    assert [name for name, level in levels.items() if level.imatrix] == ["ana Q4_0"]
    rows = {row["name"]: row for row in api.report(home / "out", card=True).data()["levels"]}
    differing = {name: row["differs_in"] for name, row in rows.items() if "differs_in" in row}
    assert differing == {"bo Q8_0": ["tokenizer"], "bo Q4_0": ["template"]}
    assert 32 < rows["F32"]["bits_per_weight"] < 34 and rows["bo Q4_0"]["imatrix"] is False
    assert "not that of quantization alone" in said and "ran in portable arithmetic" in said
    assert read_json(home / "out/sweep.json")["arithmetic"] == "portable"


def test_a_file_that_a_smaller_one_beats_is_named_and_drawn_hollow(home):
    levels = levels_of(home / "out")
    beaten = {name: level.dominated_by for name, level in levels.items() if level.dominated_by}
    assert beaten == {"bo Q8_0": "ana Q4_0"}
    chart = ElementTree.parse(home / "out/sweep.svg").getroot()
    assert len(chart.findall(".//*[@class='beaten']")) == 1
    assert "ana Q4_0 is smaller than bo Q8_0, and loses less" in chart[1].text


def test_the_best_under_a_size_is_stored_and_can_be_asked_for_anew(home, harness):
    stored, levels = read_sweep(home / "out"), levels_of(home / "out")
    assert stored.max_size == 70_000 and levels[stored.best].bytes <= 70_000
    assert stored.best.endswith("Q4_0")

    def report(size, *form, status=0):
        return harness("report", home / "out", "--max-size", size, *form, status=status)

    assert json.loads(report(levels["bo Q8_0"].bytes, "--json").stdout)["best"] == "ana Q8_0"
    assert json.loads(report("1GiB", "--json").stdout)["best"] == "F32"
    assert "No level fits in 1.0 kB" in report("1kb", "--format", "markdown").stdout
    assert "such as 100MB" in report("big", status=2).stderr
    assert "max_size" in api.verify(home / "out")[0].trusted["sweep.json"]


def test_the_card_is_fit_to_paste_and_its_csv_has_numbers(home):
    card = api.report(home / "out", card=True)
    text, level = card.markdown(), levels_of(home / "out")["ana Q4_0"]
    assert text.count("Mean KL") == 1 and "Tokens/s" not in text and str(home) not in text
    assert level.weights[7:19] in text and "| yes |" in text and "Which to take" in text
    row = next(r for r in csv.DictReader(io.StringIO(card.csv())) if r["name"] == "ana Q4_0")
    assert (int(row["bytes"]), float(row["kl_mean"])) == (level.bytes, level.divergence.kl_mean)
    assert [float(row["change_low"]), float(row["change_high"])] == level.comparison.interval


def test_a_stranger_replays_a_bundle_with_the_files_under_any_names(home, harness):
    harness("publish", home / "out", "-o", "site")
    Path("mine").mkdir()
    for number, file in enumerate(sorted(home.glob("*/m-*.gguf"))):
        shutil.copy(file, f"mine/{number}.gguf")
    refused = harness("verify", "site", "--replay", status=2).stderr
    assert all(level.weights in refused for level in levels_of(home / "out").values())

    results = api.verify("site", replay=True, model=["mine/0.gguf", "mine/1.gguf"], threads=1)
    assert sorted(r.status for r in results if r.kind == "run") == 3 * ["partial"] + 2 * [
        "verified"
    ]
    assert not any(result.findings for result in results)
    said = harness("verify", "site", "--replay", "-m", "mine", "--threads", 1).stdout
    assert "KL repeated for 4 of 4 levels" in said


def test_a_replay_reads_the_headers_again(home):
    copy = shutil.copytree(home / "out", Path("copy"))
    forge_sweep(copy, lambda stored: stored["levels"][1].update(imatrix=True))
    assert "levels.imatrix" in api.verify(copy)[0].trusted["sweep.json"]
    found = api.verify(copy, replay=True, model=[home / "ana", home / "bo"], threads=1)[0]
    assert ["header says: imatrix" in str(each) for each in found.findings] == [True]


def test_levels_that_were_made_here_replay_from_their_source(home, monkeypatch):
    sweep(home, "-m", home / "ana/m-F32.gguf", "--quant", "Q8_0,Q4_0", "--out", "out")
    monkeypatch.setenv("HARNESS_CACHE", "another")
    source = shutil.copy(home / "ana/m-F32.gguf", "renamed.gguf")
    assert all(result.ok for result in api.verify("out", replay=True, model=source, threads=1))


def test_labels_name_a_file_or_all_of_a_folder(home):
    named = "-m", f"the original={home}/ana/m-F32.gguf", "-m", f"B={home}/bo"
    sweep(home, *named, "--quant", "q8_0", "--out", "out")
    assert list(levels_of("out")) == ["the original", "B Q8_0"]
    assert "levels.label" in api.verify("out")[0].trusted["sweep.json"]
    twice = "-m", f"x={home}/ana/m-F32.gguf", "-m", f"x={home}/bo/m-Q8_0.gguf"
    assert "labelled x" in sweep(home, *twice, status=2).stderr
    assert "its levels: Q4_0, Q8_0" in sweep(home, *named, "--quant", "Q2_K", status=2).stderr


def test_each_cache_type_is_a_level_that_replays(home):
    file = home / "ana/m-Q8_0.gguf"
    sweep(home, "-m", file, "--cache-type", "q4_0,F16,q8_0", "--out", "out")
    levels = levels_of("out")
    assert [(name, level.cache_type) for name, level in levels.items()] == [
        ("Q8_0", "f16"),
        ("Q8_0 (q8_0 cache)", "q8_0"),
        ("Q8_0 (q4_0 cache)", "q4_0"),
    ]
    fine, coarse = (level.divergence.kl_mean for level in list(levels.values())[1:])
    assert 0 < fine < coarse
    assert all(result.ok for result in api.verify("out", replay=True, threads=1))
    assert 'not "q5_1"' in sweep(home, "-m", file, "--cache-type", "f16,q5_1", status=2).stderr


def test_one_level_gets_a_further_cache_type(home):
    files = "-m", f"the big one={home}/ana/m-F32.gguf", "-m", home / "ana/m-Q8_0.gguf"
    sweep(home, *files, "--cache-type", "The big one=q4_0", "--out", "out")
    assert list(levels_of("out")) == ["the big one", "the big one (q4_0 cache)", "Q8_0"]
    said = sweep(home, *files, "--cache-type", "f16,Q2_K=q8_0", status=2).stderr
    assert "there are the big one, Q8_0" in said


def test_levels_that_get_longer_names_as_a_sweep_grows_keep_their_runs(home):
    files, options = ("-m", home / "ana/m-F32.gguf", "-m", home / "ana/m-Q8_0.gguf"), ("--out", "o")
    assert "Recording the distributions" in sweep(home, *files, *options).stderr
    before = levels_of("o")["Q8_0"]
    said = sweep(home, *files, "-m", home / "bo/m-Q8_0.gguf", *options, "--resume").stderr
    assert "Recording" not in said and levels_of("o")["ana Q8_0"].run == before.run
    assert all(result.ok for result in api.verify("o"))


def test_an_added_file_is_measured_against_the_reference_and_no_other_is_opened(home, opened):
    first = "-m", home / "ana", "--quant"
    sweep(home, *first, "F32,Q8_0", "--out", "first")
    opened.clear()
    sweep(home, *first, "Q4_0", "--reuse", "first", "--out", "second")
    assert "m-Q8_0.gguf" not in opened
    whole, grown = levels_of(home / "out"), levels_of("second")
    assert [(level.added, level.divergence) for level in grown.values()] == [
        (False, None),
        (False, whole["ana Q8_0"].divergence),
        (True, whole["ana Q4_0"].divergence),
    ]


def test_resuming_takes_only_the_new_level_and_names_the_file_on_the_screen_alone(home, harness):
    source = "-m", write_tiny(Path("m.gguf").absolute()), "--out", "o", "--max-size", "70kB"
    sweep(home, *source, "--quant", "F32,Q8_0")
    before = levels_of("o")["Q8_0"].run
    sweep(home, *source, "--quant", "Q4_0", "--resume")
    said = sweep(home, *source, "--quant", "F32,Q4_0", "--resume")
    assert [level.added for level in levels_of("o").values()] == [False, False, True]
    assert levels_of("o")["Q8_0"].run == before and all(r.ok for r in api.verify("o"))
    path = said.stderr.partition("The file of Q4_0 is ")[2].strip()
    assert Path(path).stat().st_size == levels_of("o")["Q4_0"].bytes
    chart = Path("o/sweep.svg").read_text("utf-8")
    assert path not in said.stdout + chart + harness("report", "o", "--card").stdout
    assert "hollow" not in chart and "m.gguf:Q4_0" not in api.report("o", card=True).markdown()


def test_the_report_of_a_sweep_leads_to_its_result(home, harness):
    text = " ".join(harness("report", home / "out").stdout.split())
    assert "Which to take" in text and "Add --card" in text


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        (lambda kl: kl.update(kl_mean=kl["kl_interval"][1] + 1), "outside its own interval"),
        (lambda kl: kl.update(kl_p99=kl["kl_max"] + 1), "above its largest"),
        (lambda kl: kl["by_position"][0].update(kl_mean=9), "by position averages"),
        (lambda kl: kl.update(tokens=kl["tokens"] + 1), "by position covers"),
        (lambda kl: kl.update(cases=99), "the same tokens and cases"),
    ],
)
def test_kl_figures_that_disagree_are_found_with_no_model(home, edit, problem):
    copy = shutil.copytree(home / "out", Path("copy"))
    forge_sweep(
        copy, lambda s: edit(next(v for v in s["levels"] if "divergence" in v)["divergence"])
    )
    assert problem in str(api.verify(copy)[0].findings)


def test_runs_in_two_arithmetics_are_never_side_by_side_unmarked(home, harness):
    for name in ("portable", "llama.cpp"):
        options = "--arithmetic", name, "--out", f"runs/{name}", "--threads", 1
        harness("run", home / "suite", "-m", home / "ana/m-Q8_0.gguf", *options)
    card = api.report("runs", card=True)
    names = [row["name"] for row in card.data()["levels"]]
    assert names == ["Q8_0 (portable)", "Q8_0 (llama.cpp)"]
    compared = api.compare_report("runs/portable", "runs/llama.cpp")
    assert compared.data()["arithmetic"] == ["portable", "llama.cpp"]
    for report in (card, compared, api.report("runs")):
        assert "s arithmetic, unlike others here" in report.markdown()


def test_a_text_goes_only_to_the_suite_that_wants_one(home):
    Path("mine.txt").write_text("a u a u", "utf-8")
    for order in (1, -1):
        names = [home / "suite", "perplexity"][::order]
        own, text = api.load_suites(names, cases="mine.txt")[::order]
        assert (len(own.cases), [case.input for case in text.cases]) == (3, ["a u a u"])
    both = api.load_suites([home / "suite"] * 2, cases=write_lines("two.jsonl", CASES[:2]))
    assert [len(suite.cases) for suite in both] == [2, 2]
    with pytest.raises(api.BadInput, match=r"absent\.txt"):
        api.load_suites([home / "suite", "perplexity"], cases="absent.txt")
    folder = api.sweep(text, str(home / "bo"), threads=1)
    assert "from mine.txt" in api.sweep_report(folder).markdown()


@pytest.mark.parametrize("room", [0, 10**12])
def test_a_repository_is_swept_whole_and_a_small_disk_holds_one_file_at_a_time(
    home, hub, tmp_path, monkeypatch, room
):
    shutil.copytree(home / "ana", hub.root, dirs_exist_ok=True)
    before = resolve_weights(ModelSpec.parse("hf:org/model:Q8_0")).path
    monkeypatch.setattr(collections, "_free_bytes", lambda _: room)
    hub.requests.clear()
    held = set()

    def note(_=None):
        held.add(count := len(list(tmp_path.glob("hub-cache/*/blobs/*"))))
        return count

    folder = api.sweep(home / "suite", "hf:org/model", threads=1, progress=note)
    assert list(levels_of(folder)) == ["F32", "Q8_0", "Q4_0"]
    fetched = [line for line in hub.requests if line.startswith("GET") and line.endswith(".gguf")]
    assert sorted(line.rpartition("/")[2] for line in fetched) == ["m-F32.gguf", "m-Q4_0.gguf"]
    assert (max(held), note(), len(cached_models())) == ((3, 3, 3) if room else (2, 1, 1))
    assert before.exists() and all(result.ok for result in api.verify(folder))


def test_several_repositories_are_named_by_publisher_and_a_copy_runs_once(home, hub):
    hub.others = {
        "ana/m": home / "ana",
        "bo/m": shutil.copytree(home / "bo", Path("bo").absolute()),
    }
    shutil.copy(home / "ana/m-F32.gguf", "bo")
    sweep(home, "-m", "hf:ana/m", "-m", "hf:bo/m", "--out", "out")
    levels, local = levels_of("out"), levels_of(home / "out")
    assert levels.pop("ana F32").weights == local.pop("F32").weights
    assert {n: v.weights for n, v in levels.items()} == {n: v.weights for n, v in local.items()}
    assert levels["bo Q4_0"].model == "hf:bo/m:Q4_0"
