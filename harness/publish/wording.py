"""What the page has beside its data: figures and sentences as the terminal words them.

Its words may change between releases, and its figures only with the edition.
"""

from collections.abc import Iterator
from dataclasses import asdict

from harness.analysis.grid import Grid
from harness.analysis.names import full_name
from harness.analysis.review import SuiteReview
from harness.kinds.headline import RATE
from harness.present import cells, tables, words
from harness.present.answers import about_files, answer
from harness.present.footnotes import legend
from harness.present.review_text import caution
from harness.present.scores import tier_sentence
from harness.present.single import baseline_sentences
from harness.present.sweeps import conclusion
from harness.present.variants import variant_sentences
from harness.publish import checking, drawn
from harness.publish.cards import cards_of
from harness.publish.caveats import caveats, drawn_caveats, left_out, marks
from harness.publish.evidence import Json
from harness.publish.labels import meanings
from harness.publish.overview import overview_of
from harness.publish.publication import Publication, Tab
from harness.publish.versions import versions_wording
from harness.run.counting import tally_by
from harness.run.folder import Run
from harness.run.summary import Classes
from harness.sweep.grids import sweep_grid

_BESIDE_A_SWEEP = (
    "A sweep's verdict answers another question: how much one level loses against the reference, "
    "tested alone. So a level can lose there and still share the reference's rank."
)


def wording_of(shown: Publication) -> Json:
    """Its lists are in the order of the data's."""
    return {
        "outcomes": words.OUTCOMES,
        "overview": overview_of(shown),
        "groups": [_tab(shown, tab) for tab in shown.tabs],
        "variants": [_variants(shown, grid) for grid in shown.variants],
        "cards": cards_of(shown),
        **versions_wording(shown),
    }


def guidance_of(shown: Publication, *, signed: bool) -> Json:
    """The help for a reader. It has no result in it, so it is no part of the edition."""
    return {
        "private": bool(shown.private),
        "labels": meanings(shown.folders),
        "limits": checking.LIMITS,
        "steps": list(map(asdict, checking.steps(shown, signed=signed))),
        "replays": [list(map(asdict, checking.replays(shown, tab))) for tab in shown.tabs],
    }


def _tab(shown: Publication, tab: Tab) -> Json:
    first, ranked = tab.first, {run: tab.names[run] for run in tab.ranked}
    kind, settings, subset = first.suite.kind, first.suite.settings, first.suite.config.subset
    metric = kind.metric
    caveat = first.headline.caveat if first.headline else ""
    measured = f"{words.better(metric)}. Under each figure is its 95% interval. {caveat}"
    counted, models = metric.unit == RATE, {run: shown.names[run] for run in tab.names}
    return {
        "distinction": tab.distinction,
        "description": tab.description,
        "version": _version(shown, first),
        "counted": counted,
        "indexed": kind.needs_choices,
        "how": kind.how(settings),
        "title": "Scores" if counted else metric.name.capitalize(),
        "figure": metric.title.capitalize(),
        "lead": "Share of correct answers, with its 95% interval." if counted else measured,
        "size": words.count(len(first.graded), kind.words.case),
        "subset": subset and words.subset_text(subset, len(first.graded)),
        "credit": list(words.whose_rows(first)),
        "baselines": list(baseline_sentences(first.totals.baselines)),
        "notes": [*_ranks(tab), *(note.text for note in legend(models))],
        "caveats": drawn_caveats(caveats(ranked, "these runs"), left_out([tab], placed=False)),
        "details": list(map(drawn.table, tables.run_details(ranked))) if ranked else [],
        "review": tab.review and _review(tab.review),
        "runs": [_run(run) | {"marks": list(marks(tab, run))} for run in tab.names],
        "sweeps": [_sweep(sweep_grid(sweep)) for sweep in tab.sweeps],
    }


def _version(shown: Publication, run: Run) -> Json | None:
    for history in shown.histories:
        if label := history.labels.get(run):
            return {"label": label, "current": run in history.current.runs}
    return None


def _ranks(tab: Tab) -> Iterator[str]:
    """What they prove, and why another test of the same runs may say otherwise."""
    ranks = {run: cell.rank for run, cell in tab.ranking.runs.items() if cell.rank}
    if len(ranks) > 1:
        yield tier_sentence(ranks, tab.names).strip()
        if tab.sweeps:
            yield _BESIDE_A_SWEEP


def _review(review: SuiteReview) -> str:
    sizes = f"{words.count(review.cases, 'case')} in {words.count(len(review.runs), 'run')}"
    sentences = [f"These are hints, not proof, from {sizes} of this suite.", caution(review)]
    if review.outdated:
        answers = words.count(review.outdated, "answer")
        sentences.append(f"It leaves out {answers} to other prompts, or under other grading.")
    return " ".join(sentences)


def _run(run: Run) -> Json:
    return {
        "model": full_name(run),
        "figures": drawn.figures(run.headline),
        "cases": _case_figures(run),
        "shortcoming": None if run.has_figures else words.shortcoming(run),
        "classes": {name: _classes(found) for name, found in (run.totals.classes or {}).items()},
    }


def _case_figures(run: Run) -> list[str]:
    """Of cases that are measured. One that passes or fails has its outcome."""
    if run.suite.kind.metric.unit == RATE:
        return []
    found = (each.headline for each in tally_by(run.suite, run.graded, "id").values())
    return [words.value(headline) if headline else "" for headline in found]


def _classes(found: Classes) -> Json:
    rates = {
        name: [None if r is None else words.percent(r) for r in (label.recall, label.precision)]
        for name, label in found.labels.items()
    }
    value, interval = words.rate_estimate(found.macro_f1)
    return {"rates": rates, "value": value, "interval": found.macro_f1.interval and interval}


def _sweep(grid: Grid) -> Json:
    [column] = grid.columns
    changes = {
        "Verdict": cells.verdict,
        f"Change in {words.change_unit(column.kind.metric)}": cells.change,
        "95% interval": cells.change_interval,
        "Cases needed": cells.cases_needed,
        "Differs in": cells.unlike,
    }
    costs = {
        "Size": cells.size,
        column.kind.metric.title.capitalize(): cells.figure,
        "Mean KL in nats": cells.kl,
        "Same top token": cells.same_top_token,
        column.kind.words.speed.capitalize(): cells.speed,
        "Bits/weight": cells.bits,
        "Imatrix": cells.imatrix,
    }
    return {
        "conclusion": " ".join([conclusion(grid), *answer(grid), *about_files(grid)]),
        "plots": drawn.plots(grid, 0),
        "levels": [
            {"size": drawn.known(cells.size(c)), "figures": drawn.figures(c.headline)}
            for c in grid.cells
        ],
        "changes": drawn.table(cells.table("", grid.cells[1:], changes)),
        "costs": drawn.table(cells.table("", grid.cells, costs)),
    }


def _variants(shown: Publication, grid: Grid) -> Json:
    tabs = {tab.first.info.manifest: tab for tab in shown.tabs}
    named = {run: f"{shown.names[run]} at {cell.column.name}" for run, cell in grid.runs.items()}
    scored = {run: name for run, name in named.items() if run.has_figures}
    absent = left_out((tabs[column.manifest] for column in grid.columns), placed=True)
    changes = (
        [cells.change_and_verdict(c), drawn.known(cells.change_interval(c))] for c in grid.cells
    )
    return {
        "lead": " ".join(variant_sentences(grid, shown.names)),
        "models": [shown.names[run] for run in grid.runs],
        "changes": [change if drawn.known(change[0] or "") else None for change in changes],
        "differences": [list(column.changes) for column in grid.columns],
        "others": [cell.run for cell in grid.left_out],
        "caveats": drawn_caveats(caveats(scored, "these runs"), absent),
    }
