"""What the server adapters share: the request loop, and a preflight that trusts no promise."""

import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from harness.backends.pool import each_answer
from harness.backends.servers.transport import Rejected, Transport
from harness.backends.thinking import TURN_ON
from harness.base.errors import BadInput
from harness.base.generation import FOLD, Generation, Message, Preflight, Request, RuntimeOptions
from harness.base.thoughts import has_thought
from harness.core.call_formats import CALL_FORMATS, functions_of
from harness.core.strict_json import brief, dumps
from harness.schema.loosening import portable
from harness.schema.walk import Schema

PROBE_TOKENS = 24
UNCONSTRAINED = "To grade unconstrained answers, run with `settings={'constrain': False}`."


class ServerBackend(ABC):
    """A subclass answers one request at a time and says what its server can confirm."""

    most_digits = 16  # in llama.cpp's grammar, which any chat API may have behind it

    def __init__(self, transport: Transport, options: RuntimeOptions) -> None:
        self._transport, self._options = transport, options
        self._clock = threading.Lock()
        self._last_finish = 0.0

    @abstractmethod
    def _complete(self, request: Request) -> Generation: ...

    @abstractmethod
    def _inspect(self, sample: Request) -> Preflight:
        """Refuse settings that the server will not apply. `applied` has those that it changed."""

    @abstractmethod
    def confirm(self) -> None:
        """Also called after each reply, so that nothing written by other weights is yielded."""

    def prepare(self, samples: list[Request]) -> Preflight:
        if not samples:
            return Preflight()
        require_chat(samples[0], self._transport.label)
        try:
            found = self._inspect(samples[0])
        except Rejected as error:
            self._blame_the_system_message(samples[0], error)
            raise
        # No server says whether it quantizes its attention cache, which changes answers.
        unconfirmed = [*found.unconfirmed, "cache_type"]
        shown = [self._probe(sample) for sample in samples]
        if not all(shown):
            unconfirmed.append("schema")
        schemas = [sample.answer_schema for sample in samples if sample.answer_schema is not None]
        unenforced = {keyword for schema in schemas for keyword in portable(schema)[1]}
        applied = samples[0].decoding() | found.applied
        if any(sample.tools for sample in samples) and "constrain_calls" not in unconfirmed:
            applied["constrain_calls"] = False
            unenforced |= {"tools" for sample in samples if sample.constrain_calls}
        return Preflight(
            applied=applied,
            execution={**found.execution, "concurrency": self._options.concurrency},
            unenforced=sorted(unenforced),
            unconfirmed=list(dict.fromkeys(unconfirmed)),
            warnings=[*found.warnings, *self._of_concurrency()],
        )

    def _of_concurrency(self) -> Iterator[str]:
        if self._options.concurrency > 1:
            yield (
                f"With `concurrency={self._options.concurrency}`, the server may batch cases "
                "together, which can change their answers."
            )

    def generate(self, requests: Iterable[Request]) -> Iterator[tuple[int, Generation]]:
        return each_answer(self._answer, requests, self._options.concurrency)

    def close(self) -> None:
        self._transport.close()

    def _answer(self, request: Request) -> Generation:
        require_chat(request, self._transport.label)
        self._transport.take_retries()  # those were not for this case
        start = time.perf_counter()
        generation, retries = self._complete(request), self._transport.take_retries()
        with self._clock:  # time in which requests overlapped is counted once
            start = max(start, self._last_finish)
            end = self._last_finish = time.perf_counter()
        self.confirm()
        return generation.but(seconds=end - start, retries=retries or None)

    def _blame_the_system_message(self, sample: Request, error: Rejected) -> None:
        """Raise BadInput if the server takes without a system message what it refused with one."""
        if sample.messages[0].role != "system" or error.status not in (400, 422, 500):
            return
        alone = probe_request(sample, answer_schema=None, max_tokens=1)
        with suppress(Rejected):
            self._complete(alone.but(messages=alone.messages[1:]))
            raise BadInput(
                f"{self._transport.label} rejects a system message ({error.detail}). {FOLD}"
            )

    def _probe(self, sample: Request) -> bool:
        """Ask for prose under the real schema. False if the reply shows nothing either way."""
        label, schema = self._transport.label, sent_schema(sample)
        try:
            reply, thought = self._observe(probe_request(sample))
        except Rejected as error:
            if schema is None or error.status not in (400, 422, 500):
                raise
            self._complete(probe_request(sample, answer_schema=None))  # is it the schema?
            raise BadInput(
                f"{label} rejects the answer schema: {error.detail}. {UNCONSTRAINED}"
            ) from None
        self._require_thinking_as_set(sample, reply, thought)
        if schema is None:
            return True
        if not reply.text.strip():
            return False
        if not _obeys(reply, schema):
            raise BadInput(
                f"{label} does not enforce the answer schema in full: under it, a test prompt was "
                f"answered with {brief(reply.text, 60)}. {UNCONSTRAINED}"
            )
        return True

    def _require_thinking_as_set(self, sample: Request, reply: Generation, thought: bool) -> None:
        label, schema = self._transport.label, sent_schema(sample)
        if schema is not None and reply.finish == "stop" and not reply.text.strip():
            misplaced = reply.but(text=reply.thinking or "")
            if misplaced.text.strip() and _obeys(misplaced, schema):
                raise BadInput(
                    f"{label} puts a constrained answer in the reasoning, and leaves the answer "
                    f"empty. {UNCONSTRAINED}"
                )
        if thought and not sample.thinking:
            raise BadInput(f"{label} returns a thought although thinking is off. {TURN_ON}")
        if sample.thinking and not thought:
            unbound = f" The schema may bind too early. {UNCONSTRAINED}" if schema else ""
            raise BadInput(
                f"{label} returns no thought although thinking is on. If this model does not "
                f"think, use `settings={{'thinking': False}}`.{unbound}"
            )

    def _observe(self, probe: Request) -> tuple[Generation, bool]:
        """The reply, and whether the model thought."""
        reply = self._complete(probe)
        return reply, has_thought(reply)


def sent_schema(request: Request) -> Schema | None:
    """The request's schema in the form that is safe to send."""
    return None if request.answer_schema is None else _portable(dumps(request.answer_schema))


@lru_cache(maxsize=16)
def _portable(schema: str) -> Schema:
    return portable(json.loads(schema))[0]


def probe_request(sample: Request, **changes: Any) -> Request:
    """A short request for prose, with the sample's settings and schema."""
    messages = [Message(role="user", content="Say hello.")]
    if sample.messages[0].role == "system":
        messages.insert(0, Message(role="system", content="Use plain words."))
    cap = sample.max_tokens if sample.thinking else min(PROBE_TOKENS, sample.context // 4)
    plain = {"stop": None, "tools": None, "constrain_calls": False}
    return sample.but(**{"messages": messages, "max_tokens": cap} | plain | changes)


def require_context(sample: Request, given: int | None, gives: str, advice: str) -> None:
    if given is not None and given < sample.context:
        raise BadInput(
            f"The suite asks for a context of {sample.context}, and {gives} {given}. {advice}, "
            f"or use `settings={{'context': {given}}}`."
        )


def require_chat(request: Request, label: str) -> None:
    in_process = (
        "Run the weights in process: `model='FILE.gguf'`, hf:ORG/REPO:QUANT or ollama-store:NAME."
    )
    if request.method != "generate":
        raise BadInput(
            f"method = {request.method} needs the log-probabilities of a given text, which "
            f"{label} does not return. {in_process}"
        )
    if not request.chat:
        raise BadInput(
            f"{label} is only sent chats, so chat = false cannot be applied. {in_process} "
            "Or use `settings={'chat': True}`."
        )


def refuse_settings(request: Request, label: str, *names: str) -> None:
    for name in names:
        if getattr(request, name) is not None:
            raise BadInput(
                f"{label} cannot apply {name}. Leave it out with `settings={{{name!r}: None}}`, or "
                "run the weights in process."
            )


def chat_messages(request: Request) -> list[dict[str, Any]]:
    return [message.for_chat(dumps) for message in request.messages]


def call_marks(text: str) -> list[str]:
    """Those in a prompt or template with which a call of a known format opens."""
    return sorted(
        {each.opens for each in CALL_FORMATS.values() if each.opens and each.opens in text}
    )


def drops_tools(label: str) -> BadInput:
    return BadInput(
        f"The chat template of this model on {label} drops the tools, so the model would not see "
        "them. Use a model that was trained to call tools."
    )


def check_intact(request: Request, prompt: str, label: str) -> None:
    """Raise BadInput unless every message is in the rendered prompt, as it is or as JSON."""
    offered = functions_of(request.tools)

    def written(name: str) -> int:
        """How often the template itself wrote it."""
        return prompt.count(name) - sum(m.content.count(name) for m in request.messages)

    if any(written(name) < 1 for name in offered):
        raise drops_tools(label)
    for message in request.messages:
        text = message.content.strip()
        if text not in prompt and dumps(text)[1:-1] not in prompt:
            raise BadInput(
                f"The chat template of this model on {label} drops or changes the "
                f"{message.role} message {brief(text, 40)}. "
                + (FOLD if message.role == "system" else "Use a model whose template keeps it.")
            )
        for call in message.tool_calls or ():
            if written(call.name) < (2 if call.name in offered else 1):
                raise BadInput(
                    f"The chat template of this model on {label} drops the tool call "
                    f"{brief(call.name, 40)}. Use a model whose template keeps it."
                )


def _obeys(reply: Generation, schema: Schema) -> bool:
    from jsonschema import Draft202012Validator

    cut = reply.finish != "stop"
    try:
        value = from_json(reply.text, allow_partial="trailing-strings" if cut else False)
    except ValueError:
        # A bare number or literal that was cut short is no JSON yet.
        start = reply.text.strip()
        return cut and any(whole.startswith(start) for whole in ("true", "false", "null", "-"))
    faults = Draft202012Validator(schema).iter_errors(value)
    return all(cut and fault.validator not in ("type", "additionalProperties") for fault in faults)
