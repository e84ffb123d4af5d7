"""The model is offered tools, and its answer is the calls that it makes: one, several or none."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from harness.base.cases import Case
from harness.base.documents import parse_json, suggest
from harness.base.errors import BadInput, Finding
from harness.base.generation import Message, Method, Settings
from harness.core.bfcl import ANY_TOOL, BfclGrader
from harness.core.call_formats import Call, functions_of, read_calls
from harness.core.calls import CallsGrader
from harness.core.fields import graded_values
from harness.core.strict_json import as_text, brief, dumps, loads
from harness.ingest.messages import is_messages
from harness.kinds import call_cases
from harness.kinds.kind import Kind
from harness.kinds.lint import GRADING, Lint
from harness.kinds.suite_view import Said, SchemaOrNone, SuiteView
from harness.kinds.written import unusable_value
from harness.schema.shape import Shape

_OF_TEXT = ("extract", "score_unfinished", "partial_credit")


class _CallsLint(Lint):
    def suite(self) -> Iterator[Finding]:
        if self._suite.schema is not None:
            yield Finding("schema.json", "each tool has its own schema, so remove this one")
        for key in _OF_TEXT:
            if getattr(self._criteria, key):
                yield Finding(GRADING, f"{key} is not for tool calls. Remove it")
        checks = [*self._grader.CHECKS, *self._criteria.checks]
        for name in self._criteria.score:
            if name not in checks:
                yield Finding(GRADING, f"score names no check '{name}' ({suggest(name, checks)})")


class _Lint(_CallsLint):
    def __init__(self, suite: SuiteView) -> None:
        super().__init__(suite)
        self._unknown = set(self._criteria.fields)
        self._arguments: set[str] = set()

    def case(self, case: Case, where: str) -> Iterator[Finding]:
        functions = functions_of(case.tools)
        for name, schema in functions.items():
            self._arguments.update(schema.get("properties", ()))
            known = (f for f in self._unknown if Shape(schema).at(f.removeprefix(f"{name}.")))
            self._unknown -= set(known)
        for call in (call for right in case.right_answers for call in right):
            for problem in self._problems(case, call):
                yield Finding(where, problem)

    def _problems(self, case: Case, call: Call) -> Iterator[str]:
        """Why no reply could be this call."""
        assert isinstance(self._grader, CallsGrader)
        functions, name, arguments = functions_of(case.tools), call["name"], call["arguments"]
        if name not in functions:
            hint = suggest(name, list(functions))
            yield f"it expects a call of {name}, and has no such tool ({hint})"
            return
        criteria, schema = self._grader.criteria_of(name), functions[name]
        for field, rule, value in graded_values(arguments, criteria):
            if value is None or isinstance(value, list | dict) or rule.compare.endswith("set"):
                continue
            if why := unusable_value(value, rule, field not in criteria.fields):
                yield f"{name}.{field} is {brief(value)}, {why}"
        if "properties" in schema and not schema.get("additionalProperties"):
            known = list(schema["properties"])
            for key in (key for key in arguments if key not in known):
                yield f"{name} has no parameter '{key}' ({suggest(key, known)})"
        # Under another rule, an expected value may only stand for those that a model could give.
        used = {rule.compare for _, rule, _ in graded_values(arguments, criteria)}
        lenient = any(rule.compare == "ignore" or rule.absent for rule in criteria.rules)
        exact = used <= {"exact", "set", "multiset"} and not lenient
        if exact and self._grader.differences(case.but(expected=[call], accept=None), [call]):
            yield f"the expected arguments {brief(arguments)} break the schema of {name}"

    def suite(self) -> Iterator[Finding]:
        yield from super().suite()
        for name in sorted(self._unknown):
            hint = suggest(name, sorted(self._arguments))
            yield Finding(GRADING, f"no tool has the parameter '{name}' ({hint})")
        for name, rule in {"the answer": self._criteria, **self._criteria.fields}.items():
            if (rule.tolerance or rule.relative_tolerance) and rule.compare != "number":
                yield Finding(
                    GRADING, f'the tolerance of {name} needs compare = "number" beside it'
                )


class ToolCalls(Kind):
    grader: type[CallsGrader[Any]] = CallsGrader
    lint: type[Lint] = _Lint
    forms: Sequence[str | None] = ("any_order", "in_order")
    takes = frozenset({"instructions", "expected", "tools", "system"})

    def fits(self, method: Method, schema: SchemaOrNone) -> bool:
        return True

    def refuse(self, settings: Settings) -> None:
        if settings.method != self.method or not settings.chat:
            raise BadInput("Tool calls need method = generate and chat = true.")
        if settings.shots:
            raise BadInput("Tool calls take no shots. Put worked examples in a case's history.")

    def case(self, row: Any, place: str, schema: SchemaOrNone, stored: bool = False) -> Case:
        if stored or not isinstance(row, dict):
            case = Case.parse(row, place)
            call_cases.standard_tools(case.tools, bare=True)  # a damaged snapshot is refused
            return self._answers(case)
        if row.get("tools") is None:
            raise BadInput("it has no `tools`. Give it some, or put those of all in tools.json")
        if row.get("choices"):
            raise BadInput("it has choices, and its answer is tool calls")
        case = Case.parse(row | {"tools": self._tools(row["tools"])}, place)
        history = call_cases.standard_history(case.input) if is_messages(case.input) else None
        return self._answers(case.but(input=history or case.input))

    def _tools(self, given: Any) -> list[Any]:
        return call_cases.standard_tools(given)

    def _answers(self, case: Case) -> Case:
        others = [call_cases.standard_calls(each, "`accept`") for each in case.accept or ()]
        expected = call_cases.standard_calls(case.expected, "`expected`")
        return case.but(expected=expected, accept=others or None)

    def is_conversation(self, case: Case, declared: bool) -> bool:
        return is_messages(case.input) or (declared and not isinstance(case.input, str))

    def request(self, suite: SuiteView, case: Case, messages: list[Message]) -> dict[str, Any]:
        return {"messages": messages, "tools": case.tools} if case.tools else {"messages": messages}

    def require_text(self, what: str) -> None:
        raise BadInput(
            f"{what} cannot hold tools or their calls. `harness show RUN --all --json` and "
            "`harness publish` keep those."
        )

    def response(self, row: dict[str, Any]) -> dict[str, Any]:
        """Arguments become text at once, so that 1.0 stays 1.0 and a faulty call stays faulty."""
        if "tool_calls" not in row:
            return row
        listed = call_cases.listed_calls(row["tool_calls"] or [], "`tool_calls`")
        calls = [{"name": call["name"], "arguments": as_text(call["arguments"])} for call in listed]
        return row | {"text": row.get("text") or "", "tool_calls": calls or None}

    def answer_key(self, suite: SuiteView, case: str, said: Said) -> str | None:
        reading = read_calls(said[-1], {})
        calls = [dumps([c["name"], sorted(c["arguments"].items())]) for c in reading.calls]
        in_order = suite.grader.criteria.calls == "in_order"
        return None if reading.faults else dumps(calls if in_order else sorted(calls))

    def baselines(self, suite: SuiteView) -> dict[str, Any]:
        """The better of never calling, and of always making the commonest calls."""
        if suite.grader.criteria.score:
            return super().baselines(suite)
        counts = Counter(dumps(case.expected) for case in suite.cases)
        [(commonest, _)] = counts.most_common(1)
        tried: list[Any] = [[], loads(commonest)]
        passed = [sum(not suite.grader.differences(c, each) for c in suite.cases) for each in tried]
        best = {"passed": max(passed), "total": len(suite.cases)}
        return {"answer": best | {"value": tried[passed.index(max(passed))]}, "fields": {}}

    def method_sentences(self, suite: SuiteView) -> Iterator[str]:
        yield from self.decoding_sentences(suite.settings)
        if suite.settings.constrain:
            yield "Where the runtime can, a grammar holds each call to its tool's schema."
        yield self._verdict(suite)

    def _verdict(self, suite: SuiteView) -> str:
        criteria = suite.grader.criteria
        if criteria.score:
            return f"Calls are read unrepaired, and must pass {' and '.join(criteria.score)}."
        order = "in order" if criteria.calls == "in_order" else "in any order"
        return f"Calls are read unrepaired, and must be the expected ones, {order}."


class _BfclLint(_CallsLint):
    def case(self, case: Case, where: str) -> Iterator[Finding]:
        offered = {*functions_of(case.tools), ANY_TOOL}
        for name in sorted({c["name"] for right in case.right_answers for c in right} - offered):
            yield Finding(where, f"it expects a call of {name}, and has no such tool")

    def contradiction(self, first: Case, case: Case, where: str) -> Iterator[Finding]:
        if self._grader.differences(case, first.expected) and case.expected != first.expected:
            problem = f"case {first.id} has the same input and tools, and expects other calls"
            yield Finding(where, problem, severity="warning")

    def suite(self) -> Iterator[Finding]:
        yield from super().suite()
        criteria = self._criteria
        if criteria.fields or criteria.compare != "exact" or criteria.absent:
            yield Finding(GRADING, 'calls = "bfcl" has its own rules, and takes no others')


def _lists_values(call: Call) -> bool:
    possible = parse_json(as_text(call["arguments"]), "`accept`")
    lists = isinstance(possible, dict) and all(isinstance(each, list) for each in possible.values())
    return lists and isinstance(call["arguments"], str)


class BfclCalls(ToolCalls):
    """The functions reach the model as they were published, and core/bfcl.py judges the calls."""

    grader = BfclGrader
    lint = _BfclLint
    forms = ("bfcl",)

    def _tools(self, given: Any) -> list[Any]:
        return call_cases.standard_tools(given, bare=True)

    def _answers(self, case: Case) -> Case:
        listed = [call_cases.listed_calls(each, "`accept`") for each in case.accept or ()]
        if len(listed) > 1 or not all(_lists_values(call) for each in listed for call in each):
            raise BadInput('with calls = "bfcl", `accept` has one answer, of possible values')
        return super()._answers(case.but(accept=None)).but(accept=listed or None)

    def _verdict(self, suite: SuiteView) -> str:
        return "Calls are read unrepaired, and judged by the rules of BFCL's own checker."
