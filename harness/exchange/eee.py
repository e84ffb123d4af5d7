"""A run as an Every Eval Ever 0.3.0 record: an aggregate file, and a line for each sample."""

import hashlib
import json
import re
import time
import uuid
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from harness.base.documents import write_json
from harness.base.errors import BadInput
from harness.base.generation import Message
from harness.core.digest import digest_file
from harness.core.grader import PARTIAL_CREDIT
from harness.core.strict_json import as_text
from harness.exchange.facts import (
    partial_credit,
    provenance,
    rates,
    require_conversations,
    require_new,
    token_usage,
    write_new,
)
from harness.run.folder import Run
from harness.run.record import Record
from harness.weights import ModelSpec

VERSION = "0.3.0"

_UNKNOWN = "unknown"
_SCORE = "score"


def export(run: Run, out: Path) -> Path:
    require_conversations(run.suite, "This export")
    if out.suffix in (".eval", ".json", ".jsonl"):
        raise BadInput(f"This export cannot be a {out.suffix} file. Give `out=` a folder.")
    entry = Entry(run)
    require_new(path := out / entry.path)
    samples = write_new(out / entry.samples_path, entry.sample_lines())
    write_json(path, entry.aggregate(digest_file(samples)))
    return path


class Entry:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._retrieved = str(int(time.time()))
        developer, model = _developer_and_model(run.info.identity.model)
        self._developer, self._model_id = developer, f"{developer}/{model}"
        self._id = f"{run.info.suite}/{self._model_id}/{self._retrieved}"
        # Drawn from the run's id, so that exporting twice cannot pass for two attempts.
        name = uuid.UUID(bytes=hashlib.sha256(run.info.id.encode()).digest()[:16], version=4)
        folder = PurePosixPath("data", _component(run.info.suite), developer, model)
        self.path = folder / f"{name}.json"
        self.samples_path = folder / f"{name}_samples.jsonl"

    def sample_lines(self) -> Iterator[str]:
        # ASCII only: the validator of 0.3.0 takes U+2028 in a string for the end of a line.
        return (json.dumps(self._sample(record)) + "\n" for record in self._run.records())

    def aggregate(self, samples_digest: str) -> dict[str, Any]:
        info, suite = self._run.info, self._run.suite
        identity = info.identity
        # Only weights that were hashed are known to have been on the author's own machine.
        local = identity.weights is not None
        return {
            "schema_version": VERSION,
            "evaluation_id": self._id,
            "evaluation_timestamp": info.started,
            "retrieved_timestamp": self._retrieved,
            "source_metadata": {
                "source_name": "harness",
                "source_type": "evaluation_run",
                "source_organization_name": _UNKNOWN,
                "evaluator_relationship": "other",
            },
            "eval_library": {"name": "harness", "version": info.harness},
            "model_info": {
                "name": identity.model,
                "id": self._model_id,
                "developer": self._developer,
                "inference_engine": {
                    "name": identity.runtime,
                    "version": identity.runtime_version or _UNKNOWN,
                },
                "additional_details": {
                    "deployment_type": "self_deployed" if local else _UNKNOWN,
                    "model_availability": _UNKNOWN,
                    **identity.model_dump(include={"weights", "quantization"}, exclude_none=True),
                },
            },
            "evaluation_results": list(self._results()),
            "detailed_evaluation_results": {
                "format": "jsonl",
                "file_path": str(self.samples_path),
                "hash_algorithm": "sha256",
                "checksum": samples_digest.removeprefix("sha256:"),
                "total_rows": len(suite.cases) * suite.settings.repeats,
            },
        }

    def _results(self) -> Iterator[dict[str, Any]]:
        results = [self._result(*item) for item in rates(self._run).items()]
        yield from results
        if (mean := partial_credit(self._run)) is not None:
            named = {"metric_id": PARTIAL_CREDIT, "metric_name": "Partial credit"}
            yield results[0] | {
                "evaluation_result_id": f"measure/{PARTIAL_CREDIT}",
                "evaluation_name": f"{self._run.suite.name}/{PARTIAL_CREDIT}",
                "metric_config": results[0]["metric_config"] | named | {"metric_kind": "score"},
                "score_details": {"score": mean},
            }

    def _result(self, check: str | None, rate: dict[str, Any]) -> dict[str, Any]:
        suite = self._run.suite
        score = {
            "score": rate["passed"] / rate["total"],
            "details": {"passed": str(rate["passed"]), "total": str(rate["total"])},
        }
        if bounds := rate.get("interval"):
            interval = {"lower": bounds[0], "upper": bounds[1], "confidence_level": 0.95}
            interval["method"] = "Wilson, on the effective number of independent cases"
            score["uncertainty"] = {"confidence_interval": interval, "num_samples": rate["total"]}
        return {
            "evaluation_result_id": _SCORE if check is None else f"check/{check}",
            "evaluation_name": suite.name if check is None else f"{suite.name}/{check}",
            "source_data": {"dataset_name": suite.name, "source_type": "other"},
            "metric_config": {
                "metric_id": "accuracy",
                "metric_name": "Accuracy",
                "metric_kind": "accuracy",
                "metric_unit": "proportion",
                "lower_is_better": False,
                "score_type": "continuous",
                "min_score": 0,
                "max_score": 1,
            },
            "score_details": score,
            "generation_config": {
                "generation_args": self._generation_args(),
                "additional_details": provenance(self._run),
            },
        }

    def _generation_args(self) -> dict[str, Any]:
        """Readers take these for facts, so a setting that nobody confirmed is left out."""
        names = {"temperature": "temperature", "max_tokens": "max_tokens", "thinking": "reasoning"}
        settings, unconfirmed = self._run.suite.settings, self._run.info.preflight.unconfirmed
        names |= {key: key for key in ("top_k", "top_p") if getattr(settings, key) is not None}
        return {names[key]: getattr(settings, key) for key in names if key not in unconfirmed}

    def _sample(self, record: Record) -> dict[str, Any]:
        assert record.grade  # the run is complete
        suite, generation, grade = self._run.suite, record.generation, record.grade
        case = suite.cases[record.case]
        right = case.right_answers
        given = {"raw": as_text(case.input), "reference": list(map(as_text, right))}
        messages = [*record.request.messages, Message(role="assistant", content=generation.text)]
        last, single = len(messages) - 1, len(messages) == 2 + suite.has_system_message
        output = {"raw": [generation.text]}
        transcript = [_message(*item) for item in enumerate(messages)]
        if generation.thinking:
            output["reasoning_trace"] = [generation.thinking]
            transcript[last]["reasoning_trace"] = generation.thinking
        details = {"repeat": record.repeat, "finish": generation.finish, **grade.plain()}
        details |= case.model_dump(include={"pair", "family"}, exclude_none=True)
        if single and suite.instructions:
            details["instructions"] = suite.instructions
        if single and (case.choices or suite.config.prompt.fill_instructions):
            details["messages"] = [message.plain() for message in record.request.messages]
        return {
            "schema_version": VERSION,
            "evaluation_id": self._id,
            "model_id": self._model_id,
            "evaluation_name": suite.name,
            "evaluation_result_id": _SCORE,
            "sample_id": record.case,
            # Spelled as the project's own adapters spell it, or samples would not join theirs.
            "sample_hash": hashlib.sha256(
                json.dumps(given, sort_keys=True, separators=(",", ":")).encode()
            ).hexdigest(),
            "interaction_type": "single_turn" if single else "multi_turn",
            "input": given | ({"choices": case.choices} if case.choices else {}),
            "output": output if single else None,
            "messages": None if single else transcript,
            "answer_attribution": [
                {
                    "turn_idx": 0 if single else last,
                    "source": "output.raw" if single else f"messages[{last}].content",
                    "extracted_value": generation.text,
                    "extraction_method": "custom",
                    "is_terminal": True,
                }
            ],
            "evaluation": {
                "score": float(grade.outcome == "correct"),
                "is_correct": grade.outcome == "correct",
                "num_turns": 1 if single else len(messages),
            },
            "token_usage": token_usage(record.generations),
            "metadata": {key: as_text(value) for key, value in details.items()},
        }


def _message(index: int, message: Message) -> dict[str, Any]:
    calls = [
        {"id": c.id, "name": c.name, "arguments": {k: as_text(v) for k, v in c.arguments.items()}}
        for c in message.tool_calls or ()
    ]
    return {
        "turn_idx": index,
        "role": message.role,
        "content": message.content,
        "tool_calls": calls or None,
        "tool_call_id": [message.tool_call_id] if message.tool_call_id else None,
    }


def _developer_and_model(name: str) -> tuple[str, str]:
    """Only a name of the form DEVELOPER/MODEL says who made the model."""
    spec = ModelSpec.parse(name)
    name = spec.name if spec.scheme else name
    *owners, model = name.removesuffix(".gguf").split("/")
    return _component(owners[-1] if owners else ""), _component(model)


def _component(name: str) -> str:
    """A folder name that the data store accepts on every system."""
    name = re.sub(r"[^\w.+-]+", "-", name)[:100].strip("-.") or _UNKNOWN
    reserved = re.fullmatch(r"data|(?i:con|prn|aux|nul|com\d|lpt\d)(\..*)?", name)
    return f"_{name}" if reserved else name
