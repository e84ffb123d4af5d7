"""Load suites, and freeze them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from harness.api.models import open_model
from harness.authoring.lint import suite_errors
from harness.base.documents import check_value
from harness.base.errors import BadInput, Finding, Mismatch
from harness.base.generation import RuntimeOptions
from harness.runner.attempt import Observer
from harness.schema.validation import usable_schema
from harness.suite import load
from harness.suite import manifest as manifests
from harness.suite.bundled import find_suite
from harness.suite.config import BASE, Selection, SuiteConfig
from harness.suite.configure import EVERY_VARIANT, settled, written_config
from harness.suite.manifest import Manifest
from harness.suite.model import Suite
from harness.suite.shots import scored_shots
from harness.verify.result import UNTRUSTED
from harness.weights import ModelSpec

Target = Suite | str | Path  # a loaded suite, a folder, a bundled name or a manifest file

_SHOWN_WARNINGS = 2


def load_suite(
    suite: str | Path,
    *,
    settings: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    cases: str | Path | None = None,
    where: Mapping[str, str | Sequence[str]] | None = None,
    limit: int | None = None,
    sample: int | None = None,
    stratify: str | None = None,
    variant: str | None = None,
    trust_code: bool = True,
    observer: Observer | None = None,
) -> Suite:
    """A folder or a bundled name, under the options of the same names; `settings` is --set.

    A standard benchmark's rows are downloaded at first use, which `observer` hears of.
    """
    shaping = {"set": settings, "param": params, "cases": cases, "where": where, "limit": limit}
    shaping |= {"sample": sample, "stratify": stratify, "variant": variant}
    if _is_manifest(Path(suite)) and (given := [name for name in shaping if shaping[name]]):
        raise BadInput(
            f"A manifest is frozen, so it takes no --{given[0]}. Name its suite instead."
        )
    if variant == EVERY_VARIANT:
        names = ", ".join(map(str, _variants(suite, variant)))
        raise BadInput(f"This takes one variant at a time. Name one of: {names}.")
    selection = {
        "settings": dict(settings or {}),
        "params": dict(params or {}),
        "cases": None if cases is None else str(cases),
        "where": {
            key: list(map(str, value if isinstance(value, list | tuple) else [value]))
            for key, value in (where or {}).items()
        },
        "limit": limit,
        "sample": sample,
        "stratify": stratify,
        "variant": None if variant == BASE else variant,
    }
    chosen = Selection.parse(selection, "The options")
    return load.load_suite(find_suite(suite), chosen, trust_code=trust_code, download=True)


def load_suites(
    suites: Iterable[str | Path], *, observer: Observer | None = None, **shape: Any
) -> list[Target]:
    """Each suite under `shape`, as for `load_suite`. The variant "all" gives one for each.

    A name that nothing shapes stays as it is, so it may be a manifest's.
    """
    if not any(shape.values()):
        return list(suites)
    asked = shape.pop("variant", None)
    return [
        load_suite(suite, variant=variant, observer=observer, **shape)
        for suite in suites
        for variant in _variants(suite, asked)
    ]


def _variants(suite: str | Path, variant: str | None) -> list[str | None]:
    if variant != EVERY_VARIANT or _is_manifest(Path(suite)):
        return [variant]
    return [BASE, *written_config(find_suite(suite)).variants]


def build_suite(
    name: str,
    instructions: str | None,
    cases: Iterable[Mapping[str, Any]],
    *,
    answer: type[BaseModel] | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    grading: Mapping[str, Any] | None = None,
) -> Suite:
    """A suite in memory. `answer` is a pydantic model or a JSON Schema; None is free text.

    With `instructions` None, there is no system message.
    """
    table = {"name": name, "settings": dict(settings or {}), "grading": dict(grading or {})}
    if instructions is None:
        table["prompt"] = {"instructions": False}
    else:
        instructions = load.clean_instructions(re.sub(r"\r\n?", "\n", instructions), "instructions")
    schema = None
    if answer is not None:
        source = answer.model_json_schema() if isinstance(answer, type) else answer
        schema = usable_schema(_json_data(source, "answer"), "answer", as_stored=False)
    rows = ((f"cases[{n}]", _json_data(case, f"cases[{n}]")) for n, case in enumerate(cases))
    config = settled(SuiteConfig.parse(table, "build_suite"))
    if config.settings.shots:
        raise BadInput("Shots come from a file beside the cases, so they need a suite folder.")
    if config.settings.method != "generate" and schema is not None:
        raise BadInput(f"method = {config.settings.method} writes no answer. Leave `answer` out.")
    if config.settings.method == "perplexity" and instructions:
        raise BadInput("Perplexity is of the text alone. Give None as the instructions.")
    return Suite(
        config=config,
        instructions=instructions or "",
        schema=schema,
        cases=load.collect_cases(rows, config, schema),
    )


def check(
    suite: Suite | str | Path,
    models: Sequence[str] = (),
    *,
    host: str | None = None,
    observer: Observer | None = None,
    **shape: Any,
) -> list[Finding]:
    """Errors, then warnings, then notes. With `models`, also how the suite fits their contexts.

    `shape` is as for `load_suite`. Faulty rows are findings too, and the others are still checked.
    """
    observer = observer or Observer()
    findings: list[Finding] = []
    variants = [None] if isinstance(suite, Suite) else _variants(suite, shape.get("variant"))
    for number, variant in enumerate(variants):
        known = set(findings)
        for found in _findings(suite, models, host, observer, shape | {"variant": variant}):
            if not number:
                findings.append(found)
            elif found not in known:
                findings.append(replace(found, where=f"variant {variant}, {found.where}"))
    return sorted(findings, key=lambda found: ("error", "warning", "note").index(found.severity))


def _findings(
    suite: Target,
    models: Sequence[str],
    host: str | None,
    observer: Observer,
    shape: dict[str, Any],
) -> Iterator[Finding]:
    from harness.authoring.check import suite_findings
    from harness.authoring.fitness import token_findings

    loaded: Suite | None
    try:
        loaded = (
            suite if isinstance(suite, Suite) else load_suite(suite, observer=observer, **shape)
        )
    except load.FaultyRows as faulty:
        loaded = faulty.rest
        yield from faulty.faults
    if loaded is not None and loaded.cases:
        yield from suite_findings(loaded)
        yield from _shot_findings(loaded)
        for model in map(ModelSpec.parse, models):
            with open_model(model, RuntimeOptions(host=host), observer) as backend:
                yield from token_findings(loaded, backend)


def _shot_findings(suite: Suite) -> Iterator[Finding]:
    if suite.shots is not None:
        yield from scored_shots(suite.cases, suite.shots, allowed=suite.settings.allow_duplicates)


def _is_manifest(path: Path) -> bool:
    return path.name != "suite.toml" and (path.is_file() or path.suffix == ".json")


def frozen(
    target: Target, *, trust_code: bool = True, observer: Observer | None = None, **shape: Any
) -> tuple[Suite, Manifest]:
    """A suite with its manifest: the one given, if nothing has drifted, or else a fresh one."""
    observer = observer or Observer()
    if isinstance(target, Suite) or not _is_manifest(Path(target)) or any(shape.values()):
        suite = checked(target, observer, trust_code=trust_code, **shape)
        if suite.lacks_rules and (any(shape.values()) or not suite.config.resolved):
            raise BadInput(f"Only its code can shape {target}, and {UNTRUSTED}")
        return suite, manifests.freeze(suite)
    path = Path(target)
    manifest = manifests.read_manifest(path)
    suite = manifests.load_source(manifest, path, trust_code=trust_code, download=True)
    if findings := [*manifests.self_check(manifest, path.name), *manifests.drift(manifest, suite)]:
        advice = "Undo the change, or freeze a new manifest."
        raise Mismatch.over(findings, f"The suite has drifted from {path}", advice)
    return suite, manifest


def frozen_each(
    targets: Target | Sequence[Target], observer: Observer | None = None
) -> list[tuple[Suite, Manifest]]:
    """One suite or several, all loaded and checked."""
    several = [targets] if isinstance(targets, Suite | str | Path) else targets
    if not several:
        raise BadInput("Name at least one suite.")
    return [frozen(target, observer=observer) for target in several]


def _json_data(value: Any, where: str) -> Any:
    """Pydantic models, dates and tuples as JSON has them."""
    try:
        data = to_jsonable_python(dict(value), by_alias=True)
        check_value(data)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{where} is not JSON data: {error}.") from None
    return data


def checked(target: Target, observer: Observer, **options: Any) -> Suite:
    suite = (
        target if isinstance(target, Suite) else load_suite(target, observer=observer, **options)
    )
    findings = [*suite_errors(suite), *_shot_findings(suite)]
    if errors := [found for found in findings if found.severity == "error"]:
        advice = "Correct them; `harness check` lists every one."
        raise BadInput.over(errors, f"The suite {suite.config.title} has errors", advice)
    warnings = [found for found in findings if found.severity == "warning"]
    for warning in warnings[:_SHOWN_WARNINGS]:
        observer.notify(f"Warning: {suite.config.title}, {warning}")
    if (more := len(warnings) - _SHOWN_WARNINGS) > 0:
        observer.notify(f"`harness check` lists {more:,} more such warnings.")
    return suite
