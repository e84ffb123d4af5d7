"""Whether runtimes will do what a suite asks: enforce its schema, and hold its tokens."""

from collections.abc import Iterator
from contextlib import suppress
from statistics import median

from harness.authoring.advice import note, warning
from harness.backends.llama.text.grammar import unenforced_keywords
from harness.base.documents import suggest
from harness.base.errors import BadInput, Finding
from harness.base.generation import Backend
from harness.runner.preflight import cap_problem, context_needs, fit_problem, longest_answer
from harness.schema.loosening import portable
from harness.schema.shape import Shape
from harness.schema.validation import ASSERTED_FORMATS
from harness.schema.walk import ASSERTIONS, subschemas
from harness.suite.model import Suite

_SCHEMA = "schema.json"
_KEYWORDS = ASSERTIONS | {
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$defs", "$comment", "$vocabulary"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("definitions", "discriminator", "contentEncoding", "contentMediaType", "contentSchema"),
}


def schema_advice(suite: Suite) -> Iterator[Finding]:
    schema = suite.schema
    if schema is None:
        return
    yield from dict.fromkeys(_slips(schema))
    if not suite.settings.constrain:
        told = suite.instructions + (suite.template or "")
        if missing := [field for field in Shape(schema).fields if field not in told]:
            yield warning(
                "instructions.md",
                f"with constrain = false the model never sees the schema, and nothing here "
                f"names {', '.join(missing)}",
            )
        return
    unenforced = {"Ollama and other servers": portable(schema)[1]}
    with suppress(BadInput):  # without the llama extra there is no such engine here
        unenforced["the in-process engine"] = unenforced_keywords(schema)
    for runtime, keywords in unenforced.items():
        if keywords:
            listed = ", ".join(keywords)
            yield note(_SCHEMA, f"not enforced by {runtime}, only checked afterwards: {listed}")


def _slips(schema: dict[str, object]) -> Iterator[Finding]:
    for node in subschemas(schema):
        for keyword in node:
            if keyword not in _KEYWORDS and not keyword.startswith("x-"):
                hint = suggest(keyword, sorted(_KEYWORDS))
                hint = f" ({hint})" if hint.endswith("?") else ""
                yield warning(_SCHEMA, f"'{keyword}' is no keyword, so it checks nothing{hint}")
        if node.get("format", ASSERTED_FORMATS[0]) not in ASSERTED_FORMATS:
            yield note(_SCHEMA, f"grading does not check the format '{node['format']}'")
        fields = list(node.get("properties", ()))
        for name in node.get("required", ()) if fields else ():
            if name not in fields:
                hint = suggest(name, fields)
                yield warning(_SCHEMA, f"'{name}' is required but is no property ({hint})")


def token_findings(suite: Suite, backend: Backend) -> Iterator[Finding]:
    """Prompts against the context, and expected answers against the output cap."""
    model, context = backend.identity.model, suite.settings.context
    try:
        needs = context_needs(suite, backend)
    except BadInput as error:
        yield Finding(model, str(error).rstrip("."))
        return
    if problem := fit_problem(suite, needs, backend):
        yield Finding(model, " ".join(problem.splitlines()).rstrip("."))
    if not needs:
        yield warning(model, "token counts were not checked: this runtime cannot count them")
        return
    worst = max(needs, key=lambda need: need.tokens)
    bound = "" if worst.prompt.bound == "exact" else f"{worst.prompt.bound} "
    middle = round(median(need.prompt.tokens for need in needs))
    text = (
        f"the longest {suite.kind.words.prompt} (case {worst.case}) has {bound}"
        f"{worst.prompt.tokens:,} tokens and the median one {middle:,}"
    )
    if worst.output:
        room = f"with {worst.output:,} for the answer it needs {worst.tokens:,} of the context's"
        yield note(model, f"{text}; {room} {context:,}")
        yield from _answer_lengths(suite, backend, worst.output)
    else:
        yield note(model, f"{text}; the context has {context:,}")


def _answer_lengths(suite: Suite, backend: Backend, cap: int) -> Iterator[Finding]:
    if not (longest := longest_answer(suite, backend)):
        return
    model, (size, case_id) = backend.identity.model, longest
    text = f"the longest expected answer (case {case_id}) has about {size:,} tokens"
    if size <= cap:
        yield note(model, text if suite.settings.uncapped else f"{text}, within the cap of {cap:,}")
    elif not cap_problem(suite, backend):  # or else it is an error already
        yield warning(model, f"{text}, above the cap of {cap:,}. Raise max_tokens")
