"""Read a suite folder and apply its rules, params and options."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from harness import limits
from harness.digest import digest_of
from harness.documents import JsonError, check_value, parse_json, read_json_lines
from harness.errors import BadInput, Finding
from harness.files import inside, read_text, refuse_fence
from harness.suite import readers
from harness.suite.bundled import is_bundled_code
from harness.suite.cases import Case, CaseList
from harness.suite.criteria import Baseline
from harness.suite.config import Selection, Subset, SuiteConfig, override, override_settings
from harness.suite.model import Suite
from harness.suite.rules import FILE, Rules, RulesError
from harness.suite.schema import check_schema

Located = Iterable[tuple[str, Any]]

_NO_INSTRUCTIONS = (
    "Write the task there: it is the system message. For a suite that has none, put "
    "instructions = false under [prompt] in suite.toml."
)
_PASTED = {"\u00a0": "no-break spaces", "”": "curly quotes"}
# Python 3.11's tomllib takes gigabytes for a dotted key of 60 kilobytes.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{limits.NESTING}}}"""
)


class FaultyRows(BadInput):
    """Some rows are not cases. `rest` is the suite without them, so that `check` can go on."""

    def __init__(self, faults: list[Finding], rest: Suite | None = None) -> None:
        super().__init__(BadInput.over(faults, "Some cases cannot be read"))
        self.faults, self.rest = faults, rest


def load_suite(
    folder: Path, selection: Selection | None = None, *, trust_code: bool = True
) -> Suite:
    """Without `trust_code`, rules.py runs only if it is a bundled one."""
    selection = selection or Selection()
    rules_source = _optional_text(folder, FILE)
    rules = None
    if rules_source is not None and (trust_code or is_bundled_code(rules_source)):
        rules = Rules(rules_source)
    config = _read_config(folder, selection, rules)
    schema = _read_schema(folder, config)
    cases, faults = _sorted_out(_rows(folder, config, schema, selection, rules), rules)
    if (selection.where or selection.limit) and not faults:
        subset = Subset(of=len(cases), where=selection.where, limit=selection.limit)
        config = config.but(subset=subset)
        cases = _select(cases, selection)
    if rules and rules.get("BASELINE") and (not config.resolved or selection != Selection()):
        grading = config.grading.but(baseline=_baseline(cases, rules))
        config = config.but(grading=grading)
    suite = Suite(
        config=config,
        instructions=_read_instructions(folder, config),
        schema=schema,
        cases=cases,
        template=_read_template(folder, config),
        rules_source=rules_source,
        rules=rules,
        folder=folder,
        selection=selection,
    )
    if faults:
        raise FaultyRows(faults, suite)
    return suite


def clean_instructions(text: str, where: str) -> str:
    """Editors differ in the blank space that they leave around a text, so it is not content."""
    if not text.strip():
        raise BadInput(f"{where} is empty. {_NO_INSTRUCTIONS}")
    return text.rstrip().lstrip("\n\ufeff")


def _read_instructions(folder: Path, config: SuiteConfig) -> str:
    if (name := config.prompt.instructions) is False:
        return ""
    if not (path := inside(folder, name)).exists():
        raise BadInput(f"{path} does not exist. {_NO_INSTRUCTIONS}")
    return clean_instructions(read_text(path), name)


def collect_cases(rows: Located) -> CaseList:
    """Validate every row, and report the faulty ones together."""
    cases, faults = _sorted_out(rows, None)
    if faults:
        raise FaultyRows(faults)
    return cases


def _sorted_out(rows: Located, rules: Rules | None) -> tuple[CaseList, list[Finding]]:
    faults: list[Finding] = []

    def valid() -> Iterator[tuple[str, Case]]:
        for place, row in rows:
            try:
                if isinstance(row, Finding):
                    faults.append(row)
                else:
                    yield place, Case.parse(_with_expected(row, place, rules), place)
            except BadInput as error:
                faults.append(Finding(place, str(error).removeprefix(f"{place}: ").rstrip(".")))
            if len(faults) == limits.FAULTY_ROWS:
                faults.append(Finding(place, f"reading stopped after {len(faults):,} faulty rows"))
                return

    cases = CaseList(valid())
    if not cases and not faults:
        raise BadInput("The suite has no cases. Add at least one to its cases file.")
    return cases, faults


def _read_config(folder: Path, selection: Selection, rules: Rules | None) -> SuiteConfig:
    path = inside(folder, "suite.toml")
    text = read_text(path)
    refuse_fence(path, text)
    if _DEEP_KEY.search(text):
        raise BadInput(f"{path} has a key that is nested more than {limits.NESTING} levels deep.")
    try:
        table = tomllib.loads(text)
        check_value(table)
    except (tomllib.TOMLDecodeError, JsonError, ValueError, RecursionError) as error:
        pasted = [name for mark, name in _PASTED.items() if mark in text]
        hint = f" It holds {' and '.join(pasted)}: type plain ones." if pasted else ""
        raise BadInput(f"{path} is not valid: {error}.{hint}") from None
    config = SuiteConfig.parse(table, str(path))
    if config.resolved and selection.params:
        raise BadInput(f"{folder} is a snapshot, whose params are fixed. Name the suite itself.")
    params = config.params | override(config.params, selection.params, "param")
    table["params"] = params
    if rules and not config.resolved:
        table = _configured(table, rules)
        config = SuiteConfig.parse(table, f"suite.toml as {FILE} configures it")
    table["settings"] = override_settings(config.settings, selection.settings)
    return SuiteConfig.parse(table, "--set")


def _configured(table: dict[str, Any], rules: Rules) -> dict[str, Any]:
    params = table["params"]
    changes = rules.call("configure", "the params", params) if rules.get("configure") else {}
    if not isinstance(changes, dict) or not all(isinstance(c, dict) for c in changes.values()):
        raise RulesError(f"configure() in {FILE} must return tables, as suite.toml has them.")
    for name in ("checks", "labels", "score"):
        names = rules.get(name.upper())
        if names is not None:
            listed = list(names) if isinstance(names, tuple) else names
            changes.setdefault("grading", {}).setdefault(name, listed)
    for name, part in changes.items():
        current = table.get(name)
        table[name] = current | part if isinstance(current, dict) else part
    return table


def _read_schema(folder: Path, config: SuiteConfig) -> dict[str, Any] | None:
    text = _optional_text(folder, "schema.json")
    where = str(folder / "schema.json")
    schema: dict[str, Any] | None = None
    if text is not None:
        schema = parse_json(text, where)
        check_schema(schema, where)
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


def _rows(
    folder: Path,
    config: SuiteConfig,
    schema: dict[str, Any] | None,
    selection: Selection,
    rules: Rules | None,
) -> Located:
    if path := cases_file(folder, config, selection, rules):
        rows = readers.read_cases(path, config, schema)
    elif rules and not config.resolved:
        rows = rules.generate(config.params)
    else:
        rows = read_json_lines(inside(folder, "cases.jsonl"))
    if rules and rules.get("vary") and not config.resolved:
        return (
            (at, row if isinstance(row, Finding) else rules.call("vary", at, row, config.params))
            for at, row in rows
        )
    return rows


def cases_file(
    folder: Path, config: SuiteConfig, selection: Selection, rules: Rules | None
) -> Path | None:
    """The author's file; None for a snapshot, which is read exactly, and for generated cases."""
    if selection.cases:
        return Path(selection.cases)
    if config.resolved or (rules and rules.get("generate") and not config.cases.file):
        return None
    if config.cases.file:
        return inside(folder, config.cases.file)
    names = [f"cases{suffix}" for suffix in readers.SUFFIXES]
    found = sorted(path.name for path in folder.iterdir() if path.name.lower() in names)
    if not found:
        raise BadInput(f"{folder} has no cases. Add one of: {', '.join(names)}.")
    if len(found) > 1:
        raise BadInput(
            f"{folder} has {' and '.join(found)}. Keep one, or name it in suite.toml: "
            f'[cases] file = "{found[0]}"'
        )
    return inside(folder, found[0])


def _with_expected(row: Any, place: str, rules: Rules | None) -> Any:
    if isinstance(row, dict) and "expected" not in row and rules and rules.get("expected"):
        derived = rules.call("expected", place, row)
        if derived is not NotImplemented:
            return row | {"expected": derived}
    return row


def _select(cases: CaseList, selection: Selection) -> CaseList:
    wanted = {
        key: {*values, *(part.strip() for value in values for part in value.split(","))}
        for key, values in selection.where.items()
    }
    matching = (
        (place, case)
        for place, case in zip(cases.places, cases, strict=True)
        if all(case.group(key) in values for key, values in wanted.items())
    )
    chosen = CaseList(islice(matching, min(selection.limit or len(cases), len(cases))))
    if not chosen:
        known = {key: dict.fromkeys(filter(None, (c.group(key) for c in cases))) for key in wanted}
        choices = [f"{k}: {', '.join(islice(v, 12)) or 'no case has it'}" for k, v in known.items()]
        raise BadInput(f"No case matches --where ({'; '.join(choices)}).")
    return chosen


def _baseline(cases: CaseList, rules: Rules) -> Baseline:
    passed = 0
    for case in cases:
        answer = rules.call("expected", f"case {case.id}", case.plain())
        passed += answer is not NotImplemented and digest_of(answer) == digest_of(case.expected)
    return Baseline(name=str(rules.get("BASELINE")), passed=passed)
