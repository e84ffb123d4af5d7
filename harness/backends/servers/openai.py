"""Any server with OpenAI's chat API. It can confirm little, and the run records what."""

import json
import os
import re
import secrets
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from harness.backends.servers import server
from harness.backends.servers.address import parse_address
from harness.backends.servers.cutting import HELLO, CutCheck
from harness.backends.servers.listings import Version, served_models, studio_model
from harness.backends.servers.llama_server import LlamaServerBackend, Properties
from harness.backends.servers.openai_wire import Completion
from harness.backends.servers.server import ServerBackend, probe_request
from harness.backends.servers.transport import Rejected, Transport
from harness.backends.thinking import TURN_ON
from harness.base.documents import suggest
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import (
    Finish,
    Generation,
    Identity,
    Preflight,
    PromptSize,
    Request,
    RuntimeOptions,
)
from harness.base.thoughts import has_thought, thought_apart
from harness.core.digest import digest_text
from harness.core.strict_json import brief
from harness.weights import ModelSpec

# Not in OpenAI's API, but local servers turn these samplers on unless told otherwise.
_EXTENSIONS = {"top_k": -1, "min_p": 0, "repeat_penalty": 1, "repetition_penalty": 1}
_OPTIONAL = ("chat_template_kwargs", *_EXTENSIONS)
# The reasons of OpenAI, TGI, Anthropic, Gemini and Mistral, as gateways pass them on.
_ENDINGS: dict[str, Finish] = dict.fromkeys(
    ("stop", "eos_token", "end_turn", "stop_sequence", "tool_calls", "tool_use"), "stop"
)
_ENDINGS |= dict.fromkeys(("length", "max_tokens", "model_length"), "length")
_FILTERED = ("content_filter", "safety", "recitation", "blocklist", "prohibited_content", "spii")


def _without_path(name: str) -> str:
    """vLLM names a model by its folder, which a run must not reveal, and must still tell apart."""
    if not re.match(r"[/\\~.]|[A-Za-z]:[/\\]", name):
        return name
    last = re.split(r"[/\\]", name.rstrip("/\\"))[-1]
    return f"{last} ({digest_text(name)[-8:]})"


def _may_be(name: str, other: str) -> bool:
    """A name may stand for its newest version, as gpt-4o does for gpt-4o-2024-08-06."""
    return bool(re.fullmatch(rf"{re.escape(name)}(?::latest|[-@]\d[\d-]{{3,}})?", other))


def open_server(model: ModelSpec, options: RuntimeOptions) -> "LlamaServerBackend | OpenAIBackend":
    """Open `openai:NAME`: on llama-server's own endpoints if that is what answers at the host."""
    if not (name := model.name) or not options.host:
        raise BadInput(
            "A server's model needs a name and an address, as in: "
            "`model='openai:NAME', host='http://127.0.0.1:8080'`"
        )
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise BadInput("OPENAI_API_KEY holds characters that no key has. Set it again.")
    url = parse_address(options.host)
    root = url.path.removesuffix("/v1")
    base = "" if root and root == url.path else "/v1"  # any other path is the API's own
    transport = Transport(url._replace(path=root), "The server", options.timeout, key)
    try:
        properties = transport.ask(f"/props?model={quote(name, safe='')}", Properties)
        if properties:
            return LlamaServerBackend(name, properties, transport, options)
        return OpenAIBackend(name, base, transport, options)
    except BaseException:
        transport.close()
        raise


class OpenAIBackend(ServerBackend):
    def __init__(self, name: str, base: str, transport: Transport, options: RuntimeOptions) -> None:
        super().__init__(transport, options)
        self._name, self._base = name, base
        self._cap, self._not_taken = "max_tokens", set[str]()
        self._answered_as: str | None = None
        self._cuts = CutCheck(self._count)
        served = {entry.id: entry for entry in served_models(transport, base)}
        self._others = {_without_path(other) for other in served if not _may_be(name, other)}
        entry = served.get(name) or served.get(f"{name}:latest")
        if served and not entry:  # some servers would answer with whichever model is loaded
            hint = suggest(name, list(served)[:20])
            raise BadInput(f"The server has no model '{name}' ({hint}).")
        self._ollama = transport.ask("/api/version", Version)
        self._studio = studio_model(transport, name)
        self.context_limit = (entry.max_model_len if entry else None) or self._studio.context
        # LM Studio 0.4 drops `chat_template_kwargs`, and switches thinking by the effort.
        self._by_effort = "off" in self._studio.reasoning

    @property
    def identity(self) -> Identity:
        """With the name that replies give. Some servers answer with whichever model is loaded."""
        if self._answered_as is None:
            self._negotiate(HELLO)
        return Identity(
            model=f"openai:{self._name}",
            runtime="openai",
            quantization=self._studio.level,
            build={"answers_as": self._answered_as or ""},
        )

    def measure(self, request: Request) -> PromptSize | None:
        return self._cuts.measure(request)

    def confirm(self) -> None:
        """There is nothing to ask. The model's name is compared in every reply."""

    def _inspect(self, sample: Request) -> Preflight:
        server.refuse_settings(sample, "A chat API", "thinking_budget")
        self._require_context(sample)
        if self._studio.reasoning and "off" not in self._studio.reasoning and not sample.thinking:
            raise BadInput(f"LM Studio cannot turn off the thinking of '{self._name}'. {TURN_ON}")
        if self._studio.reasoning and sample.reasoning_effort not in (
            None,
            *self._studio.reasoning,
        ):
            server.refuse_settings(sample, f"For '{self._name}', LM Studio", "reasoning_effort")
        probe = probe_request(sample, answer_schema=None, max_tokens=4)
        reply, thought = self._negotiate(probe)
        if self._answered_as in self._others:
            raise BadInput(
                f"Asked for '{self._name}', the server answers with another of its models, "
                f"{brief(self._answered_as, 200)}. Load the one that you mean, or name that one."
            )
        if not sample.thinking:  # a schema could hide a thought
            if thought and not self._by_effort:
                self._by_effort = True  # Ollama's chat API takes it too
                with suppress(Rejected):
                    reply, thought = self._observe(probe)
                self._by_effort = not thought
            self._require_thinking_as_set(probe, reply, thought)
        if self._studio.key:  # it loads a model when first asked
            self.context_limit = studio_model(self._transport, self._name).context
            self._require_context(sample)
        ignored = ("top_k", "min_p") if self._ollama else self._not_taken & {"top_k", "min_p"}
        server.refuse_settings(sample, "This server's chat API", *sorted(ignored))
        if sample.tools:
            self._require_tools(probe, sample)
        self._cuts.check_longest()
        unconfirmed = ["weights", "context", "seed", "sampling", "prompt"]
        if self.context_limit:
            unconfirmed.remove("context")
        if sample.reasoning_effort:
            unconfirmed.append("reasoning_effort")
        if sample.tools:
            unconfirmed.append("constrain_calls")
        execution: dict[str, Any] = {"api": "chat"}
        if self._cap != "max_tokens":
            execution["cap"] = self._cap
        if self._not_taken:
            execution["not_taken"] = sorted(self._not_taken)
        warnings = []
        if self._answered_as and self._answered_as not in (self._name, _without_path(self._name)):
            warnings.append(f"The server's replies name the model {brief(self._answered_as, 200)}.")
        return Preflight(
            applied={"context": self.context_limit or sample.context},
            execution=execution,
            unconfirmed=unconfirmed,
            warnings=warnings,
        )

    def _require_tools(self, probe: Request, sample: Request) -> None:
        without = self._count(probe)
        try:
            offered = self._count(probe.but(tools=sample.tools))
        except Rejected as error:
            if error.status not in (400, 422):
                raise
            raise BadInput(
                f"The server rejects the tools: {error.detail}. Start it with tool calls turned "
                "on, or run the weights in process."
            ) from None
        if without and offered == without and self._cuts.counts:
            raise server.drops_tools("the server")

    def _require_context(self, sample: Request) -> None:
        server.require_context(sample, self.context_limit, "the server gives", "Start it with more")

    def _negotiate(self, probe: Request) -> tuple[Generation, bool]:
        """Find what the server takes: the cap's newer name, and the local servers' extensions."""
        before = self._not_taken
        while True:
            try:
                found = self._observe(probe)
                break
            except Rejected as error:
                if error.status not in (400, 422):
                    raise
                if self._cap == "max_tokens" and "max_completion_tokens" in error.detail:
                    self._cap = "max_completion_tokens"
                elif self._not_taken != set(_OPTIONAL):
                    self._not_taken = set(_OPTIONAL)
                else:
                    self._not_taken = before  # they were not the cause
                    if probe.reasoning_effort and "reasoning" in error.detail:
                        server.refuse_settings(probe, "This server", "reasoning_effort")
                    raise
        # Errors seldom name the field: vLLM's blames the chat template. So each is tried again.
        for name in sorted(self._not_taken - before):
            self._not_taken.remove(name)
            try:
                found = self._observe(probe)
            except Rejected as error:
                if error.status not in (400, 422):
                    raise
                self._not_taken.add(name)
        return found

    def _count(self, request: Request) -> int | None:
        return self._post(request.but(max_tokens=1, answer_schema=None)).prompt_tokens or None

    def _observe(self, probe: Request) -> tuple[Generation, bool]:
        reply = self._post(probe)
        generation = self._read(probe, reply)
        return generation, has_thought(generation) or bool(reply.thought_tokens)  # some hide it

    def _probe(self, sample: Request) -> bool:
        if not super()._probe(sample):
            return False
        if sample.answer_schema is None:
            return True
        # A valid reply may have been luck. No model writes this one unless it is made to.
        word = secrets.token_hex(2)
        only = {"type": "object", "properties": {"a": {"enum": [word]}}, "required": ["a"]}
        return word in self._complete(probe_request(sample, answer_schema=only)).text

    def _complete(self, request: Request) -> Generation:
        reply = self._post(request)
        generation = self._read(request, reply)
        self._cuts.check(request, reply.prompt_tokens)
        return generation

    def _read(self, request: Request, reply: Completion) -> Generation:
        named = _without_path(reply.model or "")
        self._answered_as = self._answered_as or named
        if named and named != self._answered_as:
            raise InfrastructureError(
                f"The server changed from the model {brief(self._answered_as)} to "
                f"{brief(named)} during the run. Load the first again to resume."
            )
        reason = (reply.reason or "").lower()
        if reply.failure or reason in ("abort", "error"):
            cause = self._transport.detail(json.dumps({"error": reply.failure or reason}).encode())
            raise InfrastructureError(f"The server gave up on a request ({cause}). See its log.")
        if reason in _FILTERED:
            raise InfrastructureError(
                f"The server's filter blocked a reply ({reason}), so it is not the model's "
                "answer. Turn the filter off, or leave the case out."
            )
        request.require_room(reply.prompt_tokens or 0, request.context)
        finish = _ENDINGS.get(reason, "repetition" if self._ollama else "unknown")
        if reply.output_tokens == request.max_tokens:  # some say `stop` all the same
            finish = "length"
        generation = Generation(
            text=reply.message.text,
            finish=finish,
            thinking=reply.message.thinking,
            tool_calls=[call.parsed for call in reply.message.tool_calls or ()] or None,
            prompt_tokens=reply.prompt_tokens or None,
            output_tokens=reply.output_tokens or None,
        )
        return thought_apart(generation, opened=request.thinking)

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._name,
            "messages": server.chat_messages(request),
            "temperature": request.temperature,
            "seed": request.seed,
            self._cap: request.max_tokens,
            "top_p": request.filters.get("top_p", 1),
            "presence_penalty": 0,
            "frequency_penalty": 0,
        }
        optional: dict[str, Any] = _EXTENSIONS | request.filters
        optional["chat_template_kwargs"] = {"enable_thinking": request.thinking}
        body |= {name: value for name, value in optional.items() if name not in self._not_taken}
        if request.tools:
            body["tools"] = request.openai_tools
        if self._by_effort:
            body["reasoning_effort"] = "medium" if request.thinking else "none"
        body |= request.model_dump(include={"stop", "reasoning_effort"})
        if (schema := server.sent_schema(request)) is not None:
            envelope = {"name": "answer", "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": envelope}
        return body

    def _post(self, request: Request) -> Completion:
        try:
            path = f"{self._base}/chat/completions"
            return self._transport.call(path, Completion, self._body(request))
        except Rejected as error:
            if error.status in (401, 403):  # its own words may quote part of the key
                raise BadInput(
                    f"The server refuses the request (HTTP {error.status}). "
                    "Put a key that it accepts in the OPENAI_API_KEY environment variable."
                ) from None
            if error.status == 404:
                raise BadInput(f"{error} Check the model's name and `host=`.") from None
            raise
