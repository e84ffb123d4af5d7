"""A run as an Inspect log, version 2, in plain JSON."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.base.cases import Case
from harness.base.errors import BadInput
from harness.base.generation import Message
from harness.core.grader import PARTIAL_CREDIT
from harness.core.strict_json import as_text, dumps
from harness.exchange.facts import (
    partial_credit,
    provenance,
    rates,
    require_conversations,
    token_usage,
    write_new,
)
from harness.exchange.inspect_log import VERSION
from harness.run.folder import Run
from harness.run.record import Record

_SCORER = "harness"
_STOP_REASONS = {"stop": "stop", "length": "max_tokens", "repetition": "max_tokens"}


def export(run: Run, out: Path) -> Path:
    """`out` is a folder, or a .json file."""
    require_conversations(run.suite, "An Inspect log")
    if out.suffix == ".eval":
        raise BadInput("This export cannot be a .eval file. Give `out=` a folder or a .json file.")
    if out.suffix != ".json":  # Inspect lists a JSON log only if its name starts with a time
        task = re.sub(r"[^\w.-]|_", "-", run.info.suite)
        out /= f"{run.info.started[:19].replace(':', '-')}+00-00_{task}_{run.info.id}.json"
    return write_new(out, _log_text(run))


def _log_text(run: Run) -> Iterator[str]:
    """In pieces, with the header before the samples, where Inspect's quick readers expect it."""
    yield dumps(_header(run)).removesuffix("}") + ', "samples": ['
    for number, record in enumerate(run.records()):
        sample = _sample(record, run.suite.cases[record.case], run.info.identity.model)
        if record.grade and run.suite.config.grading.partial_credit:
            sample["scores"][PARTIAL_CREDIT] = {"value": record.grade.measures[PARTIAL_CREDIT]}
        yield ("," if number else "") + "\n" + dumps(sample)
    yield "\n]}\n"


def _header(run: Run) -> dict[str, Any]:
    info, suite = run.info, run.suite
    model, total = info.identity.model, len(suite.cases) * suite.settings.repeats
    shared = {"temperature", "seed", "max_tokens", "top_k", "top_p", "reasoning_effort"}
    config = suite.settings.model_dump(include=shared)
    config |= {"stop_seqs": suite.settings.stop} if suite.settings.stop else {}
    usage: Counter[str] = Counter()
    for record in run.records():
        usage.update(token_usage(record.generations) or {})
    scores = [_score(name, rate) for name, rate in rates(run).items()]
    if (mean := partial_credit(run)) is not None:
        scores.append(_scorer(PARTIAL_CREDIT, total, {"mean": mean}))
    return {
        "version": VERSION,
        "status": "success",
        "eval": {
            **dict.fromkeys(("eval_id", "run_id", "task_id"), info.id),
            "created": info.started,
            "task": suite.name,
            "task_args": suite.config.params,
            "dataset": {"name": suite.name, "samples": len(suite.cases)},
            "model": model,
            "model_generate_config": config,
            "config": {"epochs": suite.settings.repeats},
            "packages": {"harness": info.harness},
            "metadata": provenance(run),
        },
        "plan": {"steps": [{"solver": "generate"}], "config": config},
        "results": {"total_samples": total, "completed_samples": total, "scores": scores},
        "stats": {
            "started_at": info.started,
            "completed_at": info.finished or info.started,
            "model_usage": {model: dict(usage)} if usage else {},
        },
    }


def _score(check: str | None, rate: dict[str, Any]) -> dict[str, Any]:
    values = {"accuracy": rate["passed"] / rate["total"]}
    values |= zip(("lower_95", "upper_95"), rate.get("interval") or (), strict=False)
    return _scorer(_score_name(check), rate["total"], values)


def _scorer(name: str, samples: int, values: dict[str, float]) -> dict[str, Any]:
    metrics = {metric: {"name": metric, "value": value} for metric, value in values.items()}
    return {"name": name, "scorer": name, "scored_samples": samples, "metrics": metrics}


def _score_name(check: str | None) -> str:
    return _SCORER if check is None else f"check_{check}"


def _sample(record: Record, case: Case, model: str) -> dict[str, Any]:
    assert record.grade  # the run is complete
    generation, grade = record.generation, record.grade
    reply: dict[str, Any] = {"role": "assistant", "content": generation.text, "model": model}
    if generation.thinking:
        thinking = {"type": "reasoning", "reasoning": generation.thinking}
        reply["content"] = [thinking, {"type": "text", "text": generation.text}]
    score = {
        "value": "C" if grade.outcome == "correct" else "I",
        "answer": generation.text,
        "explanation": grade.outcome + (f": {grade.reason}" if grade.reason else ""),
        "metadata": grade.plain(),
    }
    checks = {_score_name(k): {"value": "C" if ok else "I"} for k, ok in grade.checks.items()}
    stop_reason = _STOP_REASONS.get(generation.finish, "unknown")
    usage, seconds = token_usage(record.generations), [g.seconds for g in record.generations]
    targets = [as_text(answer) for answer in case.right_answers]
    return {
        "id": record.case,
        "epoch": record.repeat + 1,
        "input": [_message(m) for m in record.turns[0].request.messages if m.role != "system"],
        "target": targets if case.accept else targets[0],
        "choices": case.choices,
        "messages": [*map(_message, record.request.messages), reply],
        "output": {
            "model": model,
            "choices": [{"message": reply, "stop_reason": stop_reason}],
            "completion": generation.text,
            "usage": token_usage([generation]),
            "time": generation.seconds,
        },
        "model_usage": {model: usage} if usage else {},
        "total_time": None if None in seconds else sum(filter(None, seconds)),
        "scores": {_SCORER: score, **checks},
        "metadata": case.meta | case.model_dump(include={"pair", "family"}, exclude_none=True),
    }


def _message(message: Message) -> dict[str, Any]:
    calls = [
        {"id": call.id, "function": call.name, "arguments": call.arguments}
        for call in message.tool_calls or ()
    ]
    return message.plain() | ({"tool_calls": calls} if calls else {})
