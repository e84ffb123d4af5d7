"""The README and the manual, executed as they are written, on real models and servers."""

import inspect
import re
import shlex
import socket
from pathlib import Path

import click
import pytest

from harness import api
from harness.cli import main
from harness.run.info import RunInfo
from harness.run.record import Record
from harness.suite.manifest import Manifest
from tests.support.pages import ROOT, blocks, follow, lines_of, opening, prose

README = ROOT / "README.md"
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("results/*.md"), *MANUAL])
# test_tutorial.py follows the tutorial to its end.
WITH_EXAMPLE = [page for page in MANUAL if page.stem not in ("glossary", "tutorial")]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def reader(harness, request, monkeypatch):
    """`follow`, where each server that a page names is the tests' own, with the model `smol`."""

    def locate(arguments):
        assert "--cluster" not in arguments, "A cluster's commands go in a console block."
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
@each(WITH_EXAMPLE)
def test_a_page_opens_with_a_command_and_its_real_output(page, reader):
    example = opening(page)
    assert {"sh", "python"} & {block.language for block in example if not block.file}
    before = page.read_text("utf-8").partition("```text\n")[0]
    assert len(before.splitlines()) <= 60, "The example is not at the top of the page."
    reader(example)


@pytest.mark.slow
def test_the_readme_replays_a_stored_run_and_publishes_a_new_one(reader, harness):
    reader(blocks(README))
    assert "verified  bundle" in harness("verify", "site").stdout


@pytest.mark.parametrize(
    ("shown", "passes"),
    [("verified  manifest ...", True), ("verified  manifest", False), ("FAILED ...", False)],
)
def test_an_output_that_the_command_does_not_print_is_caught(shown, passes, reader):
    page = Path("page.md")
    page.write_text(f"```sh\nharness verify manifests/pay*\n```\n```text\n{shown}\n```\n")
    if passes:
        assert "manifests/payment-verification.json" in reader(opening(page))
    else:
        with pytest.raises(AssertionError, match="The page has"):
            reader(opening(page))


def test_an_example_may_run_a_benchmark_and_changes_only_its_copies(reader):
    run = next(ROOT.glob("results/field-normalization/*135M*")).relative_to(ROOT).as_posix()
    page = Path("page.md")
    commands = f"harness verify {run}\npython -m benchmarks.results\n"
    page.write_text(f"```sh\n{commands}```\n```text\nresults/README.md\n```\n")
    stored = (ROOT / "results/README.md").read_bytes()
    reader(opening(page))
    assert Path("results/README.md").read_bytes() != stored
    assert (ROOT / "results/README.md").read_bytes() == stored


def test_the_readme_lists_each_page_of_the_manual():
    listed = set(re.findall(r"^\| \[.*?\]\(docs/(\w+\.md)\)", prose(README), re.MULTILINE))
    assert listed == {page.name for page in MANUAL}


def named_in(page):
    return set(re.findall(r"\w+", " ".join(re.findall("`(.+?)`", prose(ROOT / page)))))


def test_the_python_page_has_every_public_name_and_argument():
    assert set(api.__all__) - named_in("docs/python.md") == set()
    written = dict(re.findall(r"`(\w+)\((.*?)\)`", prose(ROOT / "docs/python.md")))
    for name in api.__all__:
        if inspect.isfunction(function := getattr(api, name)):
            arguments = set(inspect.signature(function).parameters)
            assert set(re.findall(r"\w+", written[name])) == arguments, name


@pytest.mark.parametrize("document", [Manifest, RunInfo, Record])
def test_the_formats_page_has_every_stored_key(document):
    schema = document.model_json_schema()
    # Other pages have the settings of format 1, the command's options and a message's keys.
    elsewhere = {"Settings", "Selection", "Message", "ToolCall"}
    models = [schema, *(model for name, model in schema["$defs"].items() if name not in elsewhere)]
    keys = {key for model in models for key in model.get("properties", ())}
    assert keys - named_in("docs/formats.md") == set()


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
