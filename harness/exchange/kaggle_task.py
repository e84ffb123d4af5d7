"""Put a frozen suite to a model through kaggle-benchmarks 0.6.2, and grade it.

An exported task holds this module and those that it imports, so it uses only the standard
library and the SDK that it is handed.
"""

import copy
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

from harness.core.replies import as_reply
from harness.core.standalone import as_question, standalone_grader
from harness.core.strict_json import JsonObject
from harness.legacy.quirks import quirks_of

NOT_APPLIED = "Settings that this model's endpoint does not take: "


def run_suite(kbench: Any, llm: Any, suite: JsonObject, reasoning: str | None) -> float:
    """The share of correct answers. Any failure of the API ends the run without a score."""
    if not isinstance(llm, kbench.actors.llms.OpenAI):
        raise TypeError("This task needs a model on the SDK's OpenAI API, which is its default.")
    config = {"grading": suite["grading"], "prompt": {"steps": suite["steps"]}}
    quirks = quirks_of(grading_version=suite["version"])
    grader = standalone_grader(config, suite["schema"], quirks, suite.get("languages"))
    grader = replace(grader, nested=lambda _: suite["grading"].get("score", ()))
    assess = _load_assess(suite["rules"])
    dropped = {
        "temperature": not llm.support_temperature,
        "constrain": any(suite["formats"]) and not llm.support_structured_outputs,
    }
    if any(dropped.values()):
        kbench.system.send(NOT_APPLIED + ", ".join(name for name in dropped if dropped[name]) + ".")
    grades = []
    for entry in suite["cases"]:
        case = entry["case"]
        for repeat, seed in enumerate(suite["seeds"]):
            name = f"{case['id']} (repeat {repeat})" if len(suite["seeds"]) > 1 else case["id"]
            with kbench.chats.new(name, system_instructions=suite["instructions"] or None):
                _send(kbench, entry["messages"])
                turns = _converse(kbench, llm, suite, {"seed": seed, "reasoning": reasoning})
                own = replace(grader, assess=partial(assess, case))
                grade = own.grade(as_question(case), list(map(as_reply, turns)))
                correct, checks = grade["outcome"] == "correct", grade["checks"]
                failed = ", ".join(check for check in checks if not checks[check])
                expectation = f"{name} is correct" + (f" (failed: {failed})" if failed else "")
                kbench.assertions.assert_true(correct, expectation=expectation)
            grades.append(correct)
    return sum(grades) / len(grades)


def finish_of(text: str, tokens: int | None, cap: int | None) -> str:
    """The SDK drops the finish reason, so the number of output tokens has to tell.

    It also turns a response that has no message into empty text. That is `lost`, unless the
    model spent just its end token, or the whole cap on thinking.
    """
    if cap is not None and tokens == cap:
        return "length"
    return "unknown" if text or tokens == 1 else "lost"


def _converse(kbench: Any, llm: Any, suite: JsonObject, options: JsonObject) -> list[JsonObject]:
    options["max_tokens"] = suite["max_tokens"]
    if llm.support_temperature:
        options["temperature"] = suite["temperature"]
    turns: list[JsonObject] = []
    for response_format in suite["formats"]:
        if turns:
            kbench.user.send(suite["steps"][len(turns)]["prompt"])
        if response_format and llm.support_structured_outputs:
            # With `schema=`, the SDK would repair the reply and keep only the parsed object.
            options["extra_body"] = {"response_format": response_format}
        reply = llm.respond(**copy.deepcopy(options))
        finish = finish_of(reply.content, reply.usage.output_tokens, suite["max_tokens"])
        if finish == "lost":
            raise RuntimeError("The API returned no reply.")
        turns.append({"text": reply.content, "finish": finish})
    return turns


def _send(kbench: Any, messages: list[JsonObject]) -> None:
    tools = kbench.tools.base
    calls: JsonObject = {}
    for message in messages:
        content, made = message["content"], message.get("tool_calls", [])
        calls |= {call["id"]: call for call in made}
        if message["role"] == "tool":
            call_id = message.get("tool_call_id", "")
            call = calls.get(call_id, {"name": "tool", "arguments": {}})
            content = tools.ToolInvocationResult(call["name"], call["arguments"], call_id, content)
        invocations = [tools.ToolInvocation(c["name"], c["arguments"], c["id"]) for c in made]
        sender = kbench.Actor(name=message["role"].title(), role=message["role"])
        sender.send(kbench.messages.Message(content, sender, _meta={"tool_calls": invocations}))


def _load_assess(source: str) -> Callable[..., JsonObject]:
    rules = sys.modules["suite_rules"] = ModuleType("suite_rules")
    exec(compile(source, "rules.py", "exec"), vars(rules))

    def assess(case: JsonObject, question: Any, answer: Any, built_in: JsonObject) -> JsonObject:
        try:
            added = rules.assess(copy.deepcopy(case), answer) if hasattr(rules, "assess") else {}
        except AssertionError as error:  # the SDK would take it for the model's mistake
            raise RuntimeError(f"rules.py failed on case {case['id']}.") from error
        return {"checks": dict(added.get("checks", {}))}

    return assess
