"""Write results/README.md from the runs beside it.

Run it from the repository's root as `python -m benchmarks.results`, after adding a run.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import click

from harness.core.strict_json import dumps
from harness.present import cells, words
from harness.present.card import card_answer, kl_column, row_names
from harness.present.escape import markdown_text
from harness.present.sweeps import conclusion, or_unknown
from harness.run.folder import Run, model_name
from harness.suite.bundled import bundled_suites
from harness.suite.configure import written_config
from harness.sweep.document import CHART, Sweep, read_sweep
from harness.sweep.grids import sweep_grid, sweeps_card
from harness.verify.contents import find_contents

PAGE = "README.md"
_PARAMETERS = re.compile(r"[-_:]\d+(\.\d+)?[bm]\b.*|:.*", re.IGNORECASE)
_HOW_TO_READ = """\
The interval is the 95% range of the rate on more cases like these. *Constant* is the best score
that one fixed answer gets, and a model is *above* it only if its whole interval is. The
[glossary](../docs/glossary.md) has the other terms.

`harness verify results` recomputes every number here but KL from the stored answers, with no model.
The command under each table also fetches the weights and generates answers again; it takes the
folder of any other run as well. `python -m benchmarks.results` writes this page from the runs.

The stored times and speeds are from a machine that was loaded with other work, so they compare
nothing. [Speed](../docs/speed.md) has measurements."""


def family(model: str) -> str:
    """The name up to its size: `SmolLM2` of `hf:HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0`."""
    return _PARAMETERS.sub("", _short(model))


def standing(run: Run) -> str:
    """Where the interval lies from the best constant answer."""
    score, baselines = run.totals.score, run.totals.baselines
    if not (score and baselines and baselines.answer):
        return words.NONE
    low, high = score.interval
    # Stored intervals are rounded, and a tie must not pass for a lead.
    constant = round(baselines.answer.rate, 4)
    return "above" if low > constant else "below" if high < constant else "overlaps"


def published(results: Path) -> tuple[list[Path], list[Path]]:
    """The folders of the sweeps and of the runs, but for those that `make demo` has added."""
    sweeps, runs = find_contents([results])
    return sweeps, [run for run in runs if not run.name.startswith("demo-")]


def page(results: Path, sweep_folders: Sequence[Path], run_folders: Sequence[Path]) -> str:
    sweeps = {folder: read_sweep(folder) for folder in sweep_folders}
    runs = sorted(map(Run, run_folders), key=lambda run: (run.info.started, run.folder))
    parts = ["# Results", *_overview(runs, len(sweeps), results), _HOW_TO_READ]
    for study in sorted({folder.parent for folder in sweeps if _is_part(sweeps[folder])}):
        parts += _study([each for at, each in sweeps.items() if at.parent == study], study, results)
    for suite in sorted({run.info.suite for run in runs}):
        attempts = [run for run in runs if run.info.suite == suite]
        about = attempts[-1].suite.config.description or ""
        parts += [f"## {markdown_text(suite)}", markdown_text(about)]
        for manifest in dict.fromkeys(run.info.manifest for run in attempts):
            parts += _runs([run for run in attempts if run.info.manifest == manifest], results)
        for folder, sweep in sweeps.items():
            if sweep.suite == suite:
                parts += _sweep(sweep, folder, results)
    return "\n\n".join(filter(None, parts)) + "\n"


def _overview(runs: list[Run], sweeps: int, results: Path) -> Iterator[str]:
    families = sorted({family(run.info.identity.model) for run in runs}, key=str.casefold)
    above = sorted(
        (run for run in runs if standing(run) == "above"), key=lambda run: -(run.rate or 0)
    )
    portable = sum(run.info.identity.arithmetic == "portable" for run in runs)
    yield (
        f"This page lists every attempt in this folder: {words.count(len(runs), 'run')} of "
        f"{markdown_text(', '.join(families))}, with the levels of {words.count(sweeps, 'sweep')} "
        f"among them. {'All' if portable == len(runs) else portable} are in portable arithmetic, "
        "which replays to the bit on any processor."
    )
    if not above:
        yield "No run has an interval that lies wholly above the best constant answer."
        return
    yield "The interval lies wholly above the best constant answer in these runs:"
    rows = dict.fromkeys((_suite(run), _model(run), *_figures(run)) for run in above)
    columns = ["suite", "model", "score", "95% interval", "constant"]
    yield _table(columns, list(map(list, rows)), "llrrr")
    yield _replay(above[0].folder, results)


def _suite(run: Run) -> str:
    return markdown_text(run.info.suite) + " (subset)" * bool(run.manifest.subset)


def _is_part(sweep: Sweep) -> bool:
    return sweep.status == "complete" and len(sweep.suites or ()) > 1


def _study(sweeps: list[Sweep], folder: Path, results: Path) -> Iterator[str]:
    """The suites that were swept together, and the one answer that they give."""
    card = sweeps_card(sweeps)
    model, measured = _short(sweeps[0].reference.model), card.columns[kl_column(card)]
    yield f"## Sweep of {markdown_text(model)} on {words.count(len(sweeps), 'suite')}"
    yield markdown_text(card_answer(card))
    rows = [
        [
            markdown_text(name),
            cells.memory(row.bytes),
            *(cells.figure(cell) if cell else words.NONE for cell in card.across(row)),
            cells.kl(cell) if cell else words.NONE,
        ]
        for (row, name), cell in zip(row_names(card).items(), card.down(measured), strict=True)
    ]
    titles = [*(column.name for column in card.columns), f"mean KL on {measured.name}"]
    yield _table(["level", "size", *map(markdown_text, titles)], rows, "lr" + "r" * len(titles))
    yield (
        "Each suite's section below has its intervals and verdicts. "
        "[The guide](../docs/quantization.md#read-the-result) says how to read them."
    )
    yield _replay(folder, results)


def _runs(runs: list[Run], results: Path) -> Iterator[str]:
    """Those of one manifest, best first. Runs of different manifests never share a table."""
    yield markdown_text(words.manifest_line(runs[0])) + f". {_conditions(runs[0])}"
    runs = sorted(runs, key=_worst_last)
    columns = ["score", "95% interval", "constant", "interval is"]
    if runs[0].manifest.settings.method == "perplexity":
        columns[0] = "bits per byte"
    rows = [
        [
            f"[{_model(run)}]({_link(run.folder, results)})",
            markdown_text(family(run.info.identity.model)),
            *_figures(run),
            standing(run),
            "; ".join(_remarks(run)),
        ]
        for run in runs
    ]
    yield _table(["model", "family", *columns, "notes"], rows, "llrrrll")
    replayable = [run for run in runs if run.has_figures and run.info.origin == "harness"]
    if replayable:
        lightest = min(replayable, key=lambda run: run.info.identity.weights_bytes or float("inf"))
        yield _replay(lightest.folder, results)


def _conditions(run: Run) -> str:
    settings, thinking = run.manifest.settings, "on" if run.manifest.settings.thinking else "off"
    how = {
        "generate": f"Answers have up to {settings.max_tokens:,} tokens, with thinking {thinking}.",
        "likelihood": "Each choice is scored by its likelihood.",
        "perplexity": "The text is scored by its likelihood.",
    }[settings.method]
    bundled = bundled_suites().get(run.info.suite)
    defaults = written_config(bundled).params if bundled else {}
    params = [
        f"{key} = {dumps(value)}"
        for key, value in run.manifest.params.items()
        if value != defaults.get(key)
    ]
    return how + f" Its params are {markdown_text(', '.join(params))}." * bool(params)


def _worst_last(run: Run) -> tuple[bool, float]:
    text = run.totals.perplexity
    return not run.has_figures, text.bits_per_byte.value if text else -(run.rate or 0)


def _figures(run: Run) -> list[str]:
    totals, found = run.totals, run.headline
    if found is None:
        return [words.NONE] * 3
    if not found.count:
        return [words.value(found.comparable), words.interval(found.comparable), words.NONE]
    constant = totals.baselines.answer if totals.baselines else None
    return [
        words.fraction_and_percent(found.count),
        words.interval(found),
        words.percent(constant.rate) if constant else words.NONE,
    ]


def _remarks(run: Run) -> Iterator[str]:
    cases = run.totals.cases
    if not run.complete:
        yield f"{run.totals.status}, {cases.answered:,} of {cases.planned:,} cases"
    if run.info.sweep:
        yield "level of a sweep"
    if run.info.identity.arithmetic != "portable":
        yield "no exact replay promised"


def _sweep(sweep: Sweep, folder: Path, results: Path) -> Iterator[str]:
    yield f"### Sweep of {markdown_text(_short(sweep.reference.model))}"
    if sweep.status != "complete":
        yield f"[This sweep]({_link(folder, results)}) is unfinished, so it has no verdict."
        return
    grid = sweep_grid(sweep)
    yield markdown_text(conclusion(grid))
    rows = [
        [
            f"[{markdown_text(level.name)}]({_link(folder / level.folder, results)})",
            or_unknown(cells.size)(cell),
            cells.figure(cell),
            cells.kl(cell),
            cells.change_interval(cell) if cell.against else "",
            cells.verdict(cell) if cell.against else "reference",
        ]
        for level, cell in zip(sweep.levels, grid.cells, strict=True)
    ]
    figure, unit = ("perplexity", "%") if sweep.method == "perplexity" else ("score", "points")
    columns = ["level", "size", figure, "mean KL", f"change in {unit} (95% interval)", "verdict"]
    yield _table(columns, rows, "lrrrrl")
    if (folder / CHART).exists():
        yield f"![Each level's {figure} against its size]({_link(folder / CHART, results)})"
    yield _replay(folder, results)


def _replay(folder: Path, results: Path) -> str:
    path = folder.relative_to(results.parent).as_posix()
    return f"```console\nharness verify {path} --replay --sample 4\n```"


def _short(model: str) -> str:
    return re.sub(r"^(hf|ollama|ollama-store|openai):", "", model).rpartition("/")[2]


def _model(run: Run) -> str:
    return markdown_text(_short(model_name(run)))


def _link(path: Path, results: Path) -> str:
    return quote(path.relative_to(results).as_posix())


def _table(columns: list[str], rows: list[list[str]], sides: str) -> str:
    """Of cells that are Markdown already."""
    rule = ["--:" if side == "r" else "---" for side in sides]
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, rule, *rows))


@click.command()
@click.argument("results", type=click.Path(exists=True, path_type=Path), default="results")
def main(results: Path) -> None:
    """Write the README of the folder RESULTS."""
    (results / PAGE).write_text(page(results, *published(results)), "utf-8", newline="\n")
    click.echo(results / PAGE)


if __name__ == "__main__":
    main()
