"""The README and the manual, executed as they are written, on real models and servers."""

import re
import shlex
import socket
from pathlib import Path

import click
import pytest

from docs.generate import pages
from docs.generate.descriptions import Undescribed
from harness import api
from harness.cli import main
from harness.run.info import RunInfo
from harness.run.record import Record
from harness.suite.config import Prompt
from harness.suite.manifest import Manifest
from harness.sweep.document import Sweep
from tests.support.commands import read_json
from tests.support.pages import ROOT, blocks, follow, lines_of, prose

README = ROOT / "README.md"
GUIDE = sorted(ROOT.glob("docs/*.md"))
REFERENCE = sorted(ROOT.glob("docs/reference/*.md"))
OTHERS = [*ROOT.glob("*.md"), *ROOT.glob("results/*.md"), *ROOT.glob("fixtures/*/README.md")]
PAGES = sorted([*OTHERS, *GUIDE, *REFERENCE])
# The pilot and the grading have tests of their own, which also hold them to what their prose says.
WITH_EXAMPLES = [page for page in GUIDE if page.stem not in ("glossary", "pilot", "grading")]
MOST_WORDS = 20_000


def each(files):
    return pytest.mark.parametrize("page", files, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def reader(harness, request, monkeypatch):
    """`follow`, where each server that a page names is the tests' own, with the model `smol`."""

    def locate(arguments):
        assert "--cluster" not in arguments, "A cluster's commands go in a console block."
        if arguments[0] == "explore":
            arguments += ["--no-open", "-o", "explorer.html"]
        with_ollama = any(argument.startswith("ollama:") for argument in arguments)
        if with_ollama:
            monkeypatch.setenv("OLLAMA_HOST", request.getfixturevalue("ollama").url)
        for place, argument in enumerate(arguments):
            if argument.startswith("--host"):
                server = request.getfixturevalue("ollama" if with_ollama else "llama")
                arguments[place : place + 1 + ("=" not in argument)] = ["--host", server.url]
                break
        return arguments

    monkeypatch.setenv("COLUMNS", "80")
    with socket.socket() as silent:  # for `list` and `doctor`, which look for an Ollama unasked
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{silent.getsockname()[1]}")
        yield lambda example: follow(example, locate)


@pytest.mark.slow
@each(WITH_EXAMPLES)
def test_a_page_can_be_followed_from_top_to_bottom(page, reader):
    assert ("text", "") in {block[:2] for block in blocks(page)}, "It shows no real output."
    reader(blocks(page))


@pytest.mark.slow
def test_the_pilot_goes_from_a_spreadsheet_through_a_correction_to_a_bundle(reader, harness):
    page = blocks(ROOT / "docs/pilot.md")
    assert "python" not in {block.language for block in page}
    reader(page)
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
    assert "The customer asks for another mug." in Path("evidence/README.md").read_text("utf-8")
    final = api.Run("results/final")
    manifest = read_json("manifests/support-v2.json")
    assert (manifest["sealed"], manifest["digest"]) == (True, final.info.manifest)
    harness("verify", "results")


def test_the_grading_page_gives_the_figures_that_it_names(reader):
    reader(blocks(ROOT / "docs/grading.md"))
    assert read_json("trial/summary.json")["measures"]["partial_credit"]["mean"] == 0.875
    checks = read_json("splits/summary.json")["checks"]
    assert (checks["adds_up"]["passed"], checks["even"]["passed"]) == (1, 2)


@pytest.mark.slow
def test_the_readme_replays_a_stored_run_and_publishes_a_new_one(reader, harness):
    reader(blocks(README))
    assert "verified  bundle" in harness("verify", "my-site").stdout


@pytest.mark.parametrize(
    ("shown", "passes"),
    [("verified  manifest ...", True), ("verified  manifest", False), ("FAILED ...", False)],
)
def test_an_output_that_the_command_does_not_print_is_caught(shown, passes, reader):
    page = Path("page.md")
    page.write_text(f"```sh\nharness verify manifests/pay*\n```\n```text\n{shown}\n```\n")
    if passes:
        assert "manifests/payment-verification.json" in reader(blocks(page))
    else:
        with pytest.raises(AssertionError, match="The page has"):
            reader(blocks(page))


def test_an_example_may_run_a_benchmark_and_changes_only_its_copies(reader):
    run = next(ROOT.glob("results/field-normalization/*135M*")).relative_to(ROOT).as_posix()
    page = Path("page.md")
    commands = f"harness verify {run}\npython -m benchmarks.results\n"
    page.write_text(f"```sh\n{commands}```\n```text\nresults/README.md\n```\n")
    stored = (ROOT / "results/README.md").read_bytes()
    reader(blocks(page))
    assert Path("results/README.md").read_bytes() != stored
    assert (ROOT / "results/README.md").read_bytes() == stored


def test_the_readme_leads_to_each_page():
    linked = {ROOT / name for name in re.findall(r"\]\((docs/[\w/]+\.md)\)", prose(README))}
    assert linked == {*GUIDE, *REFERENCE}


def test_the_guide_is_short_enough_to_finish():
    assert sum(len(page.read_text("utf-8").split()) for page in [README, *GUIDE]) <= MOST_WORDS


def test_the_reference_is_what_the_code_says():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "Run `make reference`."


@pytest.mark.parametrize(
    "spoil",
    [
        lambda patch: patch.setattr(command_named("run").params[-1], "help", None),
        lambda patch: patch.setitem(Prompt.model_fields, "new", Prompt.model_fields["blank"]),
        lambda patch: patch.setattr(api, "open_run", each),
    ],
    ids=["an option", "a setting", "a public name"],
)
def test_whatever_has_no_description_stops_the_reference(spoil, monkeypatch):
    spoil(monkeypatch)
    with pytest.raises(Undescribed, match="has no description"):
        pages()


def named_in(page):
    return set(re.findall(r"\w+", " ".join(re.findall("`(.+?)`", prose(page)))))


def test_each_of_our_environment_variables_is_described():
    sources = [*ROOT.glob("harness/**/*.py"), *ROOT.glob("builder/*.py")]
    read = {name for file in sources for name in re.findall(rb'"(HARNESS_\w+)"', file.read_bytes())}
    described = {*main.epilog.split(), *named_in(ROOT / "docs/installing.md")}
    assert read and {name.decode() for name in read} <= described


@pytest.mark.parametrize("document", [Manifest, RunInfo, Record, Sweep])
def test_the_formats_page_has_every_stored_key(document):
    schema = document.model_json_schema()
    # Other pages have the settings of format 1, the command's options and a message's keys.
    elsewhere = {"Settings", "Selection", "Message", "ToolCall"}
    models = [schema, *(model for name, model in schema["$defs"].items() if name not in elsewhere)]
    keys = {key for model in models for key in model.get("properties", ())}
    assert keys - named_in(ROOT / "docs/reference/formats.md") == set()


def test_the_code_points_only_to_pages_that_exist():
    folders = ("harness", "builder", "benchmarks", "fixtures")
    sources = [file for folder in folders for file in ROOT.glob(f"{folder}/**/*.py")]
    named = {
        name for file in sources for name in re.findall(rb"docs/[\w/]+\.md", file.read_bytes())
    }
    assert named and [name for name in named if not (ROOT / name.decode()).exists()] == []


def command_named(name):
    command = main.get_command(click.Context(main), name)
    assert command, f"There is no `harness {name}`."
    return command


@each(PAGES)
def test_every_command_in_a_block_parses(page):
    typed = [block for block in blocks(page) if block.language in ("sh", "console", "")]
    for line in (line for block in typed for line in lines_of(block)):
        for text in re.findall(r"(?:^|^\$ |&& )harness ([a-z].*?)(?= &&| \| | > |$)", line):
            name, *arguments = shlex.split(text, comments=True)
            command_named(name).make_context(name, arguments)


@each(PAGES)
def test_every_command_in_a_sentence_has_the_options_that_it_is_given(page):
    for name, rest in re.findall(r"`harness ([a-z]+)([^`]*)`", prose(page)):
        known = {option for param in command_named(name).params for option in param.opts}
        assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", rest)) <= known | {"--help"}, rest


@each(PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
