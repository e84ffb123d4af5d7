"""Read a `*.run.json` of kaggle-benchmarks 0.6.2. Its own results are ignored: we regrade."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from harness.base.errors import BadInput
from harness.base.generation import Message
from harness.exchange.kaggle_export import DESCRIPTION
from harness.exchange.kaggle_task import NOT_APPLIED, finish_of
from harness.exchange.transcripts import Foreign, ForeignFile, Log, Transcript
from harness.suite.model import Suite

STATE = "BENCHMARK_TASK_RUN_STATE_"

_ROLES: dict[str, Any] = {
    "CONTENT_ROLE_SYSTEM": "system",
    "CONTENT_ROLE_DEVELOPER": "system",
    "CONTENT_ROLE_ASSISTANT": "assistant",
    "CONTENT_ROLE_CONTEXT": "tool",
}
_OUR_TASK = re.compile(DESCRIPTION.format("(sha256:[0-9a-f]{64})"))
_CHAT_ID = re.compile(r"(.*?)(?: \(repeat (\d{1,4})\))?(?:-[0-9a-f]{8})?", re.DOTALL)
_UNPARSABLE = "Response parsing failed."
_NO_FINISH = "Kaggle's file keeps no finish reason, so a cut-off reply may not be seen as one."
_PARSED = (
    "Kaggle's file holds parsed objects in place of the raw text, so its SDK stood in for "
    "constrained decoding, and the score is of the answers' content and not of their form."
)

TokenCount = Annotated[int | None, Field(strict=False)]  # protobuf writes a 64-bit integer as text


class _Proto(Foreign):
    """Protobuf's JSON leaves out every field that has its default value."""

    model_config = ConfigDict(alias_generator=to_camel)


class _Part(_Proto):
    text: str = ""
    inline_data: Any = None
    file_data: Any = None


class _Content(_Proto):
    role: str = ""
    parts: list[_Part] = []


class _Metrics(_Proto):
    input_tokens: TokenCount = None
    output_tokens: TokenCount = None


class _Request(_Proto):
    contents: list[_Content] = []
    metrics: _Metrics = _Metrics()
    reasoning_traces: str | None = None


class _Conversation(_Proto):
    id: str = ""
    requests: list[_Request] = []


class _Task(_Proto):
    description: str = ""


class _Model(_Proto):
    slug: str | None = None


class _Run(_Proto):
    state: str
    task_version: _Task = _Task()
    model_version: _Model = _Model()
    conversations: list[_Conversation] = []
    subruns: list["_Run"] = []


def read(file: ForeignFile, suite: Suite) -> Log | None:
    if not str(file.data.get("state")).startswith(STATE):
        return None
    runs = list(_with_subruns(_Run.parse(file.data, where := str(file.path))))
    digests = (_OUR_TASK.fullmatch(run.task_version.description) for run in runs)
    manifest = next((match[1] for match in digests if match), None)
    notes = [
        message.content[:200]
        for run in runs
        for conversation in run.conversations[:1]
        for message in _messages(conversation)
        if message.content.startswith(NOT_APPLIED)
    ]
    return Log(
        tool="kaggle-benchmarks",
        version=None,
        transcripts=(
            transcript
            for run in runs
            for transcript in _transcripts(run, where, suite, ours=manifest is not None)
        ),
        keeps_tool_calls=False,
        manifest=manifest,
        warnings=notes if manifest else [_NO_FINISH],
    )


def _with_subruns(run: _Run) -> Iterator[_Run]:
    yield run
    for subrun in run.subruns:
        yield from _with_subruns(subrun)


def _transcripts(run: _Run, where: str, suite: Suite, *, ours: bool) -> Iterator[Transcript]:
    asked = [c for c in run.conversations if any(m.role != "system" for m in _messages(c))]
    for conversation in asked:
        messages = _messages(conversation)
        requests = conversation.requests
        # The SDK gave up on the reply, but the model did reply, and here the text is raw.
        unparsable = messages[-1].role == "system" and messages[-1].content.startswith(_UNPARSABLE)
        if unparsable:
            messages, requests = messages[:-1], requests[:-1] or requests
        metrics = requests[-1].metrics
        cap = suite.settings.most_tokens if ours else None
        finish = finish_of(messages[-1].content, metrics.output_tokens, cap)
        failure = None
        if messages[-1].role != "assistant" or finish == "lost":
            failure = "it has no reply"
        elif run.state != STATE + "COMPLETED" and conversation is asked[-1] and not unparsable:
            failure = "the task failed during it"  # a stream that broke leaves part of a reply
        decoded = messages if ours else [_decoded(message, suite.schema) for message in messages]
        if decoded != messages and not suite.settings.constrain:
            raise BadInput(
                f"{where} holds parsed objects in place of the raw text, and with constrain = "
                "false the suite also grades whether a reply is bare JSON. To grade the objects, "
                "use `settings={'constrain': True}`."
            )
        name, repeat = _CHAT_ID.fullmatch(conversation.id).groups()  # type: ignore[union-attr]
        yield Transcript(
            place=f"{where}, conversation {conversation.id}",
            uid=conversation.id,
            model=run.model_version.slug,
            name=name,
            repeat=None if repeat is None else int(repeat),
            messages=decoded,
            failure=failure,
            details={
                "finish": finish,
                "thinking": requests[-1].reasoning_traces,
                "prompt_tokens": metrics.input_tokens,
                "output_tokens": metrics.output_tokens,
            },
            warnings=[] if decoded == messages else [_PARSED],
        )


def _messages(conversation: _Conversation) -> list[Message]:
    messages = []
    for content in (content for request in conversation.requests for content in request.contents):
        role = _ROLES.get(content.role, "user")
        text = "".join("[file]" if p.inline_data or p.file_data else p.text for p in content.parts)
        if role == "tool" and (result := _encoded_object(text)):
            text = str(result[1].get("output"))
        messages.append(Message(role=role, content=text))
    return messages


def _decoded(message: Message, schema: dict[str, Any] | None) -> Message:
    """A reply to `prompt(schema=...)` as the JSON of the object that the SDK parsed from it."""
    if message.role != "assistant" or not (result := _encoded_object(message.content)):
        return message
    text, value = result
    if list(value) == ["value"] and "value" not in (schema or {}).get("properties", ()):
        text = json.dumps(value["value"])  # the SDK's own wrapper around a number or truth value
    return Message(role="assistant", content=text)


def _encoded_object(text: str) -> tuple[str, dict[str, Any]] | None:
    """The SDK stores whatever is not text as JSON, encoded twice."""
    try:
        once = json.loads(text) if text.startswith('"') else ""
        twice = json.loads(once)
    except (ValueError, RecursionError):
        return None
    return (once, twice) if isinstance(twice, dict) else None
