"""Read a suite folder and apply its rules, params and options."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.base.digest import digest_of
from harness.base.documents import parse_json
from harness.base.errors import BadInput, Finding
from harness.base.files import inside, read_text
from harness.schema.validation import usable_schema
from harness.suite import seal
from harness.suite.bundled import is_bundled_code
from harness.suite.cases import CaseList
from harness.suite.config import Selection, Stopping, SuiteConfig
from harness.suite.configure import read_config, written_config
from harness.suite.criteria import Baseline
from harness.suite.datasets import PublishedRows
from harness.suite.model import Suite
from harness.suite.rows import Located, Rows, cases_file
from harness.suite.rules import FILE, Rules
from harness.suite.shots import shown_shots, with_shots
from harness.suite.subsets import select, subset_of

__all__ = [
    "AsFrozen",
    "FaultyRows",
    "cases_file",
    "clean_instructions",
    "collect_cases",
    "load_suite",
]

_NO_CASES = "The suite has no cases. Add at least one to its cases file."
_NO_INSTRUCTIONS = (
    "Write the task there: it is the system message. For a suite that has none, put "
    "instructions = false under [prompt] in suite.toml."
)


class FaultyRows(BadInput):
    """Some rows are not cases. `rest` is the suite without them, so that `check` can go on."""

    def __init__(self, faults: list[Finding], rest: Suite | None = None) -> None:
        super().__init__(BadInput.over(faults, "Some cases cannot be read"))
        self.faults, self.rest = faults, rest


@dataclass(frozen=True)
class AsFrozen:
    """What a manifest settled that its suite's folder does not say."""

    grading_version: int
    sealed: bool
    revision: str | None
    stopping: Stopping | None


def load_suite(
    folder: Path,
    selection: Selection | None = None,
    *,
    trust_code: bool = True,
    frozen: AsFrozen | None = None,
    notify: Callable[[str], None] | None = None,
) -> Suite:
    """Without `trust_code`, rules.py runs only if it is a bundled one.

    Published rows are downloaded only if there is a `notify` to hear of it.
    """
    selection = selection or Selection()
    rules_source = _optional_text(folder, FILE)
    rules = None
    if rules_source is not None and (trust_code or is_bundled_code(rules_source)):
        rules = Rules(rules_source)
    config = read_config(folder, selection, rules)
    # Grading version 3 changed how blank cells and the schemas of older drafts are read.
    as_stored = config.resolved or (frozen is not None and frozen.grading_version < 3)
    rows = Rows(config, _read_schema(folder, config, as_stored), rules)
    if config.dataset and not config.resolved:
        rows.published = PublishedRows(config.dataset, frozen.revision if frozen else None, notify)
    stored = config.resolved and not selection.cases
    cases, faults = rows.sorted_out(rows.cases(folder, selection), stored=stored)
    if not cases and not faults:
        raise BadInput(_NO_CASES)
    pool, count = None, config.settings.shots
    if count and not faults:
        pool, faults = rows.sorted_out(rows.shots(folder, selection), stored=config.resolved)
        if faults:
            raise FaultyRows(faults)
        cases = cases if stored else with_shots(cases, pool, count, config.shots)
    if not faults and (subset := subset_of(cases, selection, _seed(folder, config, selection))):
        config, cases = config.but(subset=subset), select(cases, subset)
    if not config.resolved and (frozen.sealed if frozen else (folder / seal.FILE).exists()):
        cases = seal.salted(cases, folder)
    if rules and rules.get("BASELINE") and (not config.resolved or selection != Selection()):
        config = config.but(grading=config.grading.but(baseline=_baseline(cases, rules)))
    if rows.seen.blank and not as_stored:
        config = config.but(grading=config.grading.but(blank=sorted(rows.seen.blank)))
    if rows.published:
        config = config.but(origin=rows.published.origin)
    if frozen and frozen.stopping and not config.resolved:
        config = config.but(stopping=frozen.stopping)
    suite = Suite(
        config=config,
        instructions=_read_instructions(folder, config),
        schema=rows.schema,
        cases=cases,
        template=_read_template(folder, config),
        rules_source=rules_source,
        rules=rules,
        folder=folder,
        selection=selection,
        frozen_version=frozen.grading_version if frozen else None,
        shots=None if pool is None else shown_shots(cases, pool, count, config.shots),
        unused_columns=frozenset(rows.seen.unused),
    )
    if faults:
        raise FaultyRows(faults, suite)
    return suite


def _seed(folder: Path, config: SuiteConfig, selection: Selection) -> int:
    """Of a sample. Variants are compared case by case, so a variant's own seed does not count."""
    own = selection.variant and "seed" not in selection.settings
    return (written_config(folder) if own else config).settings.seed


def clean_instructions(text: str, where: str) -> str:
    """Editors differ in the blank space that they leave around a text, so it is not content."""
    if not text.strip():
        raise BadInput(f"{where} is empty. {_NO_INSTRUCTIONS}")
    return text.rstrip().lstrip("\n\ufeff")


def _read_instructions(folder: Path, config: SuiteConfig) -> str:
    if (name := config.prompt.instructions) is False or config.settings.method == "perplexity":
        return ""
    if not (path := inside(folder, name)).exists():
        raise BadInput(f"{path} does not exist. {_NO_INSTRUCTIONS}")
    return clean_instructions(read_text(path), name)


def collect_cases(rows: Located, config: SuiteConfig, schema: dict[str, Any] | None) -> CaseList:
    """Validate every row, and report the faulty ones together."""
    cases, faults = Rows(config, schema).sorted_out(rows)
    if faults:
        raise FaultyRows(faults)
    if not cases:
        raise BadInput(_NO_CASES)
    return cases


def _read_schema(folder: Path, config: SuiteConfig, as_stored: bool) -> dict[str, Any] | None:
    text = _optional_text(folder, "schema.json") if config.settings.method == "generate" else None
    where = str(folder / "schema.json")
    schema: dict[str, Any] | None = None
    if text is not None:
        schema = usable_schema(parse_json(text, where), where, as_stored=as_stored)
    asked = sorted(field for step in config.prompt.steps for field in step.fields)
    fields = sorted((schema or {}).get("properties", ()))
    if config.prompt.steps and not (asked and asked == fields):
        raise BadInput(f"The steps in suite.toml must ask for each field of {where} exactly once.")
    return schema


def _read_template(folder: Path, config: SuiteConfig) -> str | None:
    if config.prompt.template:
        return read_text(inside(folder, config.prompt.template))
    return None if config.prompt.conversation else _optional_text(folder, "prompt.j2")


def _optional_text(folder: Path, name: str) -> str | None:
    path = inside(folder, name)
    return read_text(path) if path.exists() or path.is_symlink() else None


def _baseline(cases: CaseList, rules: Rules) -> Baseline:
    passed = 0
    for case in cases:
        answer = rules.call("expected", f"case {case.id}", case.plain())
        passed += answer is not NotImplemented and digest_of(answer) == digest_of(case.expected)
    return Baseline(name=str(rules.get("BASELINE")), passed=passed)
