"""A bundle's README.md. A release may change its words, but not its figures or how a row starts."""

from collections import defaultdict
from collections.abc import Iterator

from harness.core.strict_json import as_text, dumps
from harness.present import tables, words
from harness.present.blocks import Block, Heading, Note, Table, Verbatim
from harness.present.escape import markdown_text
from harness.present.markdown import markdown, table_text
from harness.present.sweeps import sweep_blocks
from harness.present.versions import history_blocks
from harness.publish import checking
from harness.publish.publication import Publication, Tab
from harness.run.folder import Run
from harness.sweep.grids import sweep_grid

FILE = "README.md"

_NAMED = {"temperature", "seed", "context", "thinking", "repeats", "constrain"}
_NAMED |= {"max_tokens", "uncapped"}

_OPENING = """\
# Evaluation evidence

Open [index.html](index.html) to explore every case and raw response. It works offline.

Intervals are at 95%, and count a group of related cases (a pair, an identical input, a repeat) as
one observation. Runs share a rank unless they differ when all pairs are tested at once, which is
stricter than comparing two. Runs of different manifests are never ranked together.
"""


def render_readme(shown: Publication, *, signed: bool) -> str:
    histories = (history_blocks(history, shown.names) for history in shown.histories)
    sections = [markdown(blocks) for blocks in histories if blocks]
    sections += (part for tab in shown.tabs for part in _section(shown, tab))
    return "\n".join([_OPENING, *sections, markdown(_checking(shown, signed))])


def row_start(shown: Publication, tab: Tab, run: Run) -> list[str]:
    """A run's link and its figure as it is stored, which both checkers look for."""
    figure = "stopped" if run.info.status == "stopped" else "unavailable"
    if found := run.headline:
        figure = words.fraction(found.count) if found.count else str(found.value)
    return [f"[{markdown_text(tab.names[run])}]({shown.folders[run]})", figure]


def results_in(readme: str) -> str:
    """The sections of its manifests, and the rows of any table before or after those."""
    opening, *sections = readme.replace("\\", "").split("\n## ")
    around = [opening, *sections[-1:]]
    rows = (line for part in around for line in part.split("\n") if line.lstrip().startswith("|"))
    return "\n".join([*sections[:-1], *rows])


def _section(shown: Publication, tab: Tab) -> Iterator[str]:
    config = tab.first.suite.config
    yield markdown([Heading(tab.title, tab.description or "")])
    figure = tab.first.suite.kind.metric.title.capitalize()
    if config.subset:
        figure += " on the subset"
    rows = [
        [
            *row_start(shown, tab, run),
            words.interval(cell.headline) if cell.headline else "",
            str(cell.rank or ""),
            markdown_text("; ".join(_notes(run))),
        ]
        for run, cell in tab.ranking.runs.items()
    ]
    yield table_text(["Model", figure, "Interval", "Rank", "Notes"], rows, "lrrrl") + "\n"
    yield markdown([*_details(tab), Note(" ".join(_method(tab)), "Method.")])


def _notes(run: Run) -> Iterator[str]:
    if run.edit_mark:
        yield run.edit_mark
    if run.info.identity.cache_type:
        yield f"{run.info.identity.cache_type} cache"
    if run.info.origin == "elsewhere":
        yield "produced elsewhere, settings unconfirmed"
    elif unconfirmed := run.info.preflight.unconfirmed:
        yield f"unconfirmed: {', '.join(unconfirmed)}"
    if run.info.status == "stopped":
        cases = run.totals.cases
        yield f"no score: ended after {cases.answered} of {cases.planned} cases"


def _details(tab: Tab) -> Iterator[Block]:
    config = tab.first.suite.config
    if tab.ranked:
        yield from tables.run_details({run: tab.names[run] for run in tab.ranked})
    for sweep in tab.sweeps:
        _, *blocks = sweep_blocks(sweep_grid(sweep))
        yield from (Note(f"{sweep.reference.model} is the reference.", "A sweep."), *blocks)
    if tab.left_out:
        rows = [
            [each.model, each.started, words.fraction(each.score) if each.score else each.status]
            for each in tab.left_out
        ]
        yield Table("", ["Left out", "Started", "Run"], rows)
    if origin := config.origin:
        row = [origin.hub, origin.revision or "a local file", origin.licence, origin.credit]
        yield Table("", ["Rows of", "Revision", "Licence", "Credit"], [row], "llll")
        _, *warnings = words.whose_rows(tab.first)
        yield from map(Note, warnings)
    if config.subset:
        yield Note("These figures are of a subset, and are not those of the whole suite.")
    yield from (
        Note(words.edited(run, name)) for run, name in tab.names.items() if not run.frozen_first
    )


def _method(tab: Tab) -> Iterator[str]:
    suite, manifest = tab.first.suite, tab.first.manifest
    whole = f" of the suite's {manifest.subset.of}" if manifest.subset else ""
    yield f"The manifest {manifest.digest} freezes {len(manifest.cases)} cases{whole},"
    yield "with their instructions, grading and settings."
    if manifest.params:
        params = (f"{key}={as_text(value)}" for key, value in manifest.params.items())
        yield f"Its params are {', '.join(params)}."
    if manifest.models:
        yield f"It chose its models in advance: {', '.join(m.model for m in manifest.models)}."
    yield from suite.kind.method_sentences(suite)
    settings = manifest.settings.plain()
    if more := [f"{key} = {dumps(settings[key])}" for key in settings if key not in _NAMED]:
        yield f"It also sets {', '.join(more)}."
    for run, name in tab.names.items():
        identity = run.info.identity
        if not name.startswith(identity.model):
            yield f"{name} is {identity.model}."
        if run.info.origin == "elsewhere":
            yield f"{name} answered elsewhere, so its settings are requested, not confirmed."
        elif run.has_figures or run.info.status == "stopped":
            runtime = f"{identity.runtime} {identity.runtime_version or ''}".strip()
            yield f"{name} ran on {runtime}, weights {identity.weights or 'unknown'}."


def _checking(shown: Publication, signed: bool) -> Iterator[Block]:
    yield Heading("Check it yourself", checking.LIMITS)
    for number, step in enumerate(checking.steps(shown, signed=signed), 1):
        read = f" See {', '.join(step.files)}." if step.files else ""
        yield Note(step.text + read, f"{number}. {step.title}.")
        if step.command:
            yield Verbatim("", step.command)
    commands = defaultdict(list)  # a model is described once for all its runs
    for each in (each for tab in shown.tabs for each in checking.replays(shown, tab)):
        commands[f"{each.name}: {each.promise}.", each.text].append(each.command)
    for (lead, text), lines in commands.items():
        yield from (Note(text, lead), Verbatim("", "\n".join(lines)))
