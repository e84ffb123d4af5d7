"""A frozen suite as one Kaggle Benchmarks task file, which needs no harness."""

import ast
from collections.abc import Iterator
from typing import Any

from harness import __version__
from harness.base.errors import BadInput
from harness.base.joining import joined
from harness.core.assertions import unknown_keywords
from harness.exchange import kaggle_task
from harness.exchange.facts import require_conversations
from harness.schema.loosening import portable
from harness.suite.manifest import Manifest
from harness.suite.model import Suite, derived_seed

# The description is all that a run file keeps of the task, so it carries the digest.
DESCRIPTION = "Frozen by harness as manifest {}."

_OPENING = '''\
"""The suite {name} as a Kaggle Benchmarks task, written by harness {version}.

Manifest: {digest}

Run this file in a Kaggle Benchmarks notebook, or wherever kaggle-benchmarks is set up. It holds
the expected answers and sends none of them. `harness import` regrades the *.run.json it writes.
"""

import kaggle_benchmarks as kbench

# None leaves it to the model. Thinking counts against the output cap, so for a model that thinks
# by default, set "none". The other levels are "low", "medium" and "high".
REASONING = {reasoning!r}

'''
_CLOSING = """

@kbench.task(
    name={name!r},
    description={description!r},
)
def frozen_suite(llm) -> float:
    return run_suite(kbench, llm, SUITE, REASONING)


if __name__ == "__main__":
    frozen_suite.run(kbench.llm)
"""


def task_file(suite: Suite, manifest: Manifest) -> Iterator[str]:
    """The file's text, in pieces. Refuses a suite that the file could not grade as we do."""
    _require_portable(suite)
    settings = suite.settings
    yield _OPENING.format(
        name=suite.name,
        version=__version__,
        digest=manifest.digest,
        reasoning=(settings.reasoning_effort or "medium") if settings.thinking else None,
    )
    yield f"{joined(kaggle_task.__name__)}\n\n"
    parts = {
        "schema": suite.schema,
        "grading": suite.config.grading.model_dump(exclude_defaults=True),
        "version": suite.grading_version,
        "steps": [step.plain() for step in suite.config.prompt.steps],
        "formats": [_format(s) if s and settings.constrain else None for s in suite.step_schemas],
        "temperature": settings.temperature,
        "max_tokens": settings.most_tokens,
        "seeds": [derived_seed(settings.seed, repeat) for repeat in range(settings.repeats)],
    }
    if suite.language_tables:
        parts["languages"] = suite.language_tables
    yield "SUITE = {\n"
    yield from (f"    {key!r}: {value!r},\n" for key, value in parts.items())
    system = suite.instructions if suite.has_system_message else None
    for key, text in (("instructions", system), ("rules", suite.rules_source)):
        lines = "".join(f"        {line!r}\n" for line in (text or "").splitlines(True) or [""])
        yield f"    {key!r}: (\n{lines}    ),\n"
    yield "    'cases': [\n"
    for case in suite.cases:
        messages = [message.plain() for message in suite.messages(case) if message.role != "system"]
        yield f"        {{'case': {case.plain()!r}, 'messages': {messages!r}}},\n"
    yield "    ],\n}\n"
    yield _CLOSING.format(name=suite.name, description=DESCRIPTION.format(manifest.digest))


def _format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": portable(schema)[0]}}


def _require_portable(suite: Suite) -> None:
    require_conversations(suite, "A Kaggle task")
    if suite.settings.shots:
        raise BadInput(
            "A Kaggle run file does not tell worked examples from answers, so it could not be "
            "imported again. Export the suite without them: `settings={'shots': 0}`"
        )
    if suite.config.prompt.fill_instructions:
        raise BadInput(
            "A Kaggle task has one system message for all its cases, and fill_instructions gives "
            "each its own. Move what varies into prompt.j2."
        )
    if (
        others := suite.settings.model_dump(include={"stop", "thinking_budget"})
        | suite.settings.filters
    ):
        raise BadInput(
            f"A Kaggle task cannot apply {' or '.join(others)}. Export the suite without that: "
            f"`settings={{{next(iter(others))!r}: None}}`"
        )
    if unknown := unknown_keywords(suite.schema, suite.quirks):
        raise BadInput(
            f"schema.json uses {', '.join(sorted(unknown))}, which a Kaggle task cannot check, so "
            "it would not grade as harness does. Make that a check in rules.py."
        )
    for node in ast.walk(ast.parse(suite.rules_source or "")):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else []
            for name in names or [alias.name for alias in node.names]:
                if (name or "").partition(".")[0] == "harness":
                    raise BadInput(
                        f"rules.py, line {node.lineno} imports {name}, and a Kaggle task runs "
                        "without harness. Copy what it needs into rules.py."
                    )
