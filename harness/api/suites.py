"""Load, build and check suites, and give each its manifest."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from harness.api.models import open_model
from harness.api.options import (
    Names,
    Setting,
    Shaping,
    Target,
    at_least_one,
    listed,
    model_specs,
    shaping,
)
from harness.authoring.lint import suite_errors
from harness.base.errors import BadInput, Finding, Mismatch
from harness.base.files import Encodings
from harness.base.generation import RuntimeOptions
from harness.base.places import results_around
from harness.core.strict_json import check_value
from harness.ingest.frames import frame_rows
from harness.ingest.source import Located
from harness.kinds import kind_of
from harness.schema.validation import usable_schema
from harness.suite import load, rules
from harness.suite import manifest as manifests
from harness.suite.bundled import find_suite, is_bundled_code
from harness.suite.config import BASE, Selection, SuiteConfig
from harness.suite.configure import EVERY_VARIANT, settled, written_config
from harness.suite.in_memory import as_table, with_turns
from harness.suite.manifest import Manifest
from harness.suite.misplaced import misplaced
from harness.suite.model import Suite
from harness.suite.parts import Parts, clean_instructions
from harness.suite.shots import scored_shots
from harness.verify.result import UNTRUSTED

log = logging.getLogger(__name__)

_SHOWN_WARNINGS = 2


def load_suite(
    suite: str | Path, *, trust_code: bool | None = None, **shape: Unpack[Shaping]
) -> Suite:
    """A folder or a bundled name. A standard benchmark's rows are downloaded at first use.

    Its rules.py runs, unless that arrived with results. `trust_code` says yes or no in any case.
    """
    if (given := shaping(shape)) and _is_manifest(Path(suite)):
        raise BadInput(
            f"A manifest is frozen, so it takes no `{given[0]}=`. Name its suite instead."
        )
    if (variant := shape.get("variant")) == EVERY_VARIANT:
        names = ", ".join(map(str, _variants(suite, variant)))
        raise BadInput(f"This takes one variant at a time. Name one of: {names}.")
    cases, where = shape.get("cases"), shape.get("where") or {}
    selection = {
        **shape,
        "settings": dict(shape.get("settings") or {}),
        "params": dict(shape.get("params") or {}),
        "cases": None if cases is None else str(cases),
        "where": {key: list(map(str, listed(values))) for key, values in where.items()},
        "variant": None if variant == BASE else variant,
    }
    chosen = Selection.parse(selection, "The options")
    folder = find_suite(suite)
    trusted = _is_trusted(folder, trust_code)
    return load.load_suite(folder, chosen, trust_code=trusted, download=True)


def _is_trusted(folder: Path, said: bool | None, manifest: Path | None = None) -> bool:
    if said is not None:
        return said
    if (code := Parts(folder, Encodings()).rules_source) is None or is_bundled_code(code):
        return True
    # It lies in results, is named by a manifest that does, or is a snapshot that was copied out.
    places = [folder / rules.FILE, *([manifest] if manifest else [])]
    if any(map(results_around, places)) or written_config(folder).resolved:
        raise BadInput(
            f"{folder / rules.FILE} came with results, and is code that would run on this "
            "machine. Read it, then pass `trust_code=True`."
        )
    return True


def load_suites(
    suites: Names, *, trust_code: bool | None = None, **shape: Unpack[Shaping]
) -> list[Target]:
    """Each suite under `shape`. The variant "all" gives one for each.

    A name that nothing shapes stays as it is, so it may be a manifest's. Of several suites, `cases`
    goes to those that have none of their own, or else to those that can read it, and a param to
    those that have it.
    """
    names = listed(suites)
    if shape.get("cases") and len(names) > 1:
        return _sharing_cases(names, trust_code, shape)
    found: list[Target] = []
    for name in names:
        if not shaping(own := _sharing_params(name, names, shape)):
            found.append(name)
            continue
        for variant in _variants(name, shape.get("variant")):
            found.append(load_suite(name, trust_code=trust_code, **own | {"variant": variant}))
    return found


def _sharing_params(name: str | Path, names: list[str | Path], shape: Shaping) -> Shaping:
    """One that no suite has goes to all, and so is refused."""

    def known(suite: str | Path) -> set[str]:
        return set() if _is_manifest(Path(suite)) else set(written_config(find_suite(suite)).params)

    if not (params := shape.get("params")) or len(names) == 1:
        return shape
    of_others = {key for other in names for key in known(other)} - known(name)
    return shape | {"params": {key: params[key] for key in params if key not in of_others}}


def _sharing_cases(
    names: list[str | Path], trust_code: bool | None, shape: Shaping
) -> list[Target]:
    def loaded(name: str | Path, cases: str | Path | None) -> list[Target] | BadInput:
        try:
            own = _sharing_params(name, names, shape)
            found = load_suites(name, trust_code=trust_code, **own | {"cases": cases})
            if found == [name] and not _is_manifest(Path(name)):
                return [load_suite(name, trust_code=trust_code)]
        except BadInput as error:
            # Faults among rows that it can read show that the file is meant for this suite.
            if isinstance(error, load.FaultyRows) and not (
                cases and error.rest and not error.rest.cases
            ):
                raise
            return error
        return found

    file, own = shape["cases"], [loaded(name, None) for name in names]
    wanting = [isinstance(each, BadInput) for each in own]
    given = [
        loaded(name, file) if wants or not any(wanting) else None
        for name, wants in zip(names, wanting, strict=True)
    ]
    taken, chosen = any(isinstance(each, list) for each in given), []
    for name, kept, new in zip(names, own, given, strict=True):
        if isinstance(new, list):
            chosen += new
        elif isinstance(kept, list) and (taken or new is None):
            log.info(f"{name} keeps its own cases: {file} is for another suite.")
            chosen += kept
        elif new:
            raise new
    return chosen


def _variants(suite: str | Path, variant: str | None) -> list[str | None]:
    if variant != EVERY_VARIANT or _is_manifest(Path(suite)):
        return [variant]
    return [BASE, *written_config(find_suite(suite)).variants]


def build_suite(
    name: str,
    instructions: str | None,
    cases: Iterable[Mapping[str, Any]] | Any,
    *,
    answer: type[BaseModel] | Mapping[str, Any] | None = None,
    tools: Iterable[Mapping[str, Any]] | None = None,
    settings: Mapping[str, Setting] | None = None,
    grading: Mapping[str, Any] | None = None,
) -> Suite:
    """A suite in memory. `answer` is a pydantic model or a JSON Schema; None is free text.

    With `instructions` None, there is no system message. `cases` may be a data frame, and an input
    that is a list of messages is a conversation. With `tools`, the answer is their calls.
    """
    calls = {} if tools is None else {"calls": "any_order"}
    table = {"name": name, "settings": dict(settings or {}), "grading": calls | dict(grading or {})}
    offered = None if tools is None else _json_data({"tools": list(tools)}, "tools")["tools"]
    if instructions is None:
        table["prompt"] = {"instructions": False}
    else:
        instructions = clean_instructions(re.sub(r"\r\n?", "\n", instructions), "instructions")
    schema = None
    if answer is not None:
        source = answer.model_json_schema() if isinstance(answer, type) else answer
        schema = usable_schema(_json_data(source, "answer"), "answer", as_stored=False)
    framed = frame_rows(cases)
    given = enumerate(cases if framed is None else framed)
    rows: Located = ((f"cases[{n}]", _json_data(case, f"cases[{n}]")) for n, case in given)
    config = SuiteConfig.parse(table, "build_suite")
    turns, rows = with_turns(rows if framed is None else as_table(rows, config, schema))
    config = settled(config.but(prompt=config.prompt.but(conversation=turns)))
    if offered is not None:
        rows = (
            (at, {"tools": offered} | row if isinstance(row, dict) else row) for at, row in rows
        )
    if config.settings.shots:
        raise BadInput("Shots come from a file beside the cases, so they need a suite folder.")
    method = config.settings.method
    if schema is not None and "schema" not in kind_of(method, schema).takes:
        raise BadInput(f"method = {method} writes no answer. Leave `answer` out.")
    if instructions and "instructions" not in kind_of(method, schema).takes:
        raise BadInput(f"method = {method} is of the text alone. Give None as the instructions.")
    return Suite(
        config=config,
        instructions=instructions or "",
        schema=schema,
        cases=load.collect_cases(rows, config, schema),
    )


def check(
    suite: Target,
    models: Names = (),
    *,
    host: str | None = None,
    trust_code: bool | None = None,
    **shape: Unpack[Shaping],
) -> list[Finding]:
    """Errors, then warnings, then notes. With `models`, also how the suite fits their contexts.

    Faulty rows are findings too, and the others are still checked.
    """
    findings: list[Finding] = []
    variants = [None] if isinstance(suite, Suite) else _variants(suite, shape.get("variant"))
    for number, variant in enumerate(variants):
        known = set(findings)
        each: Shaping = shape | {"variant": variant} if variant else shape
        for found in _findings(partial(_loaded, suite, trust_code, each), models, host):
            if not number:
                findings.append(found)
            elif found not in known:
                findings.append(replace(found, where=f"variant {variant}, {found.where}"))
    return sorted(findings, key=lambda found: ("error", "warning", "note").index(found.severity))


def _findings(loading: Callable[[], Suite], models: Names, host: str | None) -> Iterator[Finding]:
    from harness.authoring.check import suite_findings
    from harness.authoring.errata import errata_findings
    from harness.authoring.fitness import token_findings

    suite: Suite | None
    try:
        suite = loading()
    except load.FaultyRows as faulty:
        suite = faulty.rest
        yield from faulty.faults
    if suite is not None and suite.cases:
        yield from suite_findings(suite)
        yield from _shot_findings(suite)
        yield from errata_findings(suite)
        for model in model_specs(models):
            with open_model(model, RuntimeOptions(host=host)) as backend:
                yield from token_findings(suite, backend)


def _loaded(target: Target, trust_code: bool | None, shape: Shaping) -> Suite:
    if not isinstance(target, Suite):
        return load_suite(target, trust_code=trust_code, **shape)
    if given := shaping(shape):
        raise BadInput(f"This suite is loaded already. Give `{given[0]}=` to `load_suite`.")
    return target


def _shot_findings(suite: Suite) -> Iterator[Finding]:
    if suite.shots is not None:
        yield from scored_shots(suite.cases, suite.shots, allowed=suite.settings.allow_duplicates)


def _is_manifest(path: Path) -> bool:
    is_file = path.is_file() or path.suffix == ".json"
    return is_file and path.name != "suite.toml" and not misplaced(path)


def frozen(
    target: Target, *, trust_code: bool | None = None, **shape: Unpack[Shaping]
) -> tuple[Suite, Manifest]:
    """A suite with its manifest: the one given, if nothing has drifted, or else a fresh one."""
    shaped = shaping(shape)
    if isinstance(target, Suite) or not _is_manifest(Path(target)) or shaped:
        suite = checked(_loaded(target, trust_code, shape))
        if suite.lacks_rules and (shaped or not suite.config.resolved):
            raise BadInput(f"Only its code can shape {target}, and {UNTRUSTED}")
        return suite, manifests.freeze(suite)
    path = Path(target)
    manifest = manifests.read_manifest(path)
    trusted = _is_trusted(manifests.source_folder(manifest, path), trust_code, path)
    suite = load.load_source(manifest, path, trust_code=trusted, download=True)
    if findings := [*manifests.self_check(manifest, path.name), *manifests.drift(manifest, suite)]:
        advice = "Undo the change, or freeze a new manifest."
        raise Mismatch.over(findings, f"The suite has drifted from {path}", advice)
    return suite, manifest


def frozen_each(
    targets: Target | Sequence[Target], trust_code: bool | None = None
) -> list[tuple[Suite, Manifest]]:
    """One suite or several, all loaded and checked."""
    return [frozen(target, trust_code=trust_code) for target in at_least_one(targets, "suite")]


def _json_data(value: Any, where: str) -> Any:
    """Pydantic models, dates and tuples as JSON has them."""
    try:
        data = to_jsonable_python(dict(value), by_alias=True)
        check_value(data)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{where} is not JSON data: {error}.") from None
    return data


def checked(target: Target, trust_code: bool | None = None) -> Suite:
    suite = _loaded(target, trust_code, {})
    findings = [*suite_errors(suite), *_shot_findings(suite)]
    if errors := [found for found in findings if found.severity == "error"]:
        advice = "Correct them; `harness check` lists every one."
        raise BadInput.over(errors, f"The suite {suite.config.title} has errors", advice)
    warnings = [found for found in findings if found.severity == "warning"]
    for warning in warnings[:_SHOWN_WARNINGS]:
        log.warning(f"Warning: {suite.config.title}, {warning}")
    if (more := len(warnings) - _SHOWN_WARNINGS) > 0:
        log.warning(f"`harness check` lists {more:,} more such warnings.")
    return suite
