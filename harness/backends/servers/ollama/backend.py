"""Generate on Ollama with every default that would change a prompt or an answer turned off."""

import re
import time
from typing import Annotated, Any

from harness.backends.servers import server
from harness.backends.servers.ollama.counting import TokenCounter
from harness.backends.servers.ollama.models import describe, find, ollama_address, version_of
from harness.backends.servers.server import ServerBackend, refuse_settings
from harness.backends.servers.transport import Rejected, Transport, Wire, at
from harness.backends.thinking import TURN_ON, require_effort
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import (
    Finish,
    Generation,
    Preflight,
    PromptSize,
    Request,
    RuntimeOptions,
)
from harness.base.thoughts import FAMILIES, thought_apart
from harness.core.digest import digest_text
from harness.core.strict_json import brief
from harness.weights import ModelSpec

# A Modelfile, or Ollama's own default, sets whatever a request leaves out.
_NEUTRAL = {"top_k": 0, "top_p": 1, "min_p": 0, "repeat_penalty": 1}
_NEUTRAL |= {"presence_penalty": 0, "frequency_penalty": 0}
# Before 0.30 these run on Ollama's llama.cpp engine, where a cached prefix changes nothing.
_SAFE_CACHE = {"llama", "qwen2", "gemma", "gemma2", "phi3"}
# An exact size takes a dozen requests, and is wanted only to explain why a suite does not fit.
_SEARCHES = 24
_CONVERTED = " Ollama converts some older files by itself, once, when it first loads them."
_UNLOAD_SECONDS = 30
_ENDINGS: dict[str | None, Finish] = {"stop": "stop", "length": "length"}


class _Answer(Wire):
    done: bool
    done_reason: str | None = None
    content: Annotated[str, at("message", "content")] = ""
    thinking: Annotated[str | None, at("message", "thinking")] = None
    response: str = ""  # from /api/generate, in place of the message
    prompt_eval_count: int | None = None
    eval_count: int | None = None


class _Rendered(Wire):
    debug: Annotated[dict[str, Any], at("_debug_info")]  # with no template, if that is empty


class OllamaBackend(ServerBackend):
    def __init__(self, spec: ModelSpec, options: RuntimeOptions) -> None:
        if not (name := spec.name):
            raise BadInput("Name a model, as in ollama:NAME. `harness list` shows those installed.")
        transport = Transport(ollama_address(options.host), "Ollama", options.timeout)
        super().__init__(transport, options)
        self._name = name
        try:
            self._model = model = describe(transport, name)
        except BaseException:
            transport.close()
            raise
        self.identity, self.context_limit = model.identity, model.context_limit
        self._control = re.compile("|".join(map(re.escape, model.control_tokens)) or "(?!)")
        self._cache = "unloaded" if model.release >= (0, 30) else "flushed"
        safe = model.architecture in _SAFE_CACHE and model.release < (0, 30)
        if safe or options.concurrency > 1:
            self._cache = "kept"
        self._frames: dict[tuple[object, ...], int] = {}
        self._counters: dict[int, TokenCounter] = {}
        self._searches_left = _SEARCHES

    def measure(self, request: Request) -> PromptSize:
        self._check(request)
        start = int(self._model.adds_start_token)
        budget = self._context(request) - request.max_tokens
        if (most := self._bytes(request) + start) <= budget:  # a token is at least one byte
            return PromptSize(most, "at most")
        counter = self._counter(request)
        if counter is None:
            return self._evaluate(request)
        prompt = self._render(request)
        # With a context that the model lacks, the runner needs sizes to say what would fit.
        settles = request.context == self._context(request) or not self._searches_left
        if settles and counter.within(prompt, budget - start):
            return PromptSize(budget, "at most")
        if not self._searches_left:
            return PromptSize(max(budget, 0) + 1, "at least")
        self._searches_left -= 1
        if (tokens := counter.exact(prompt)) is not None:
            return PromptSize(tokens + start)
        size = self._evaluate(request)  # refused at once, unless the prompt just fits
        if size.bound == "exact":
            return size
        return PromptSize(max(counter.at_most(prompt) + start, size.tokens), "at most")

    def confirm(self) -> None:
        # A reply names the model but not its weights, and a name can be given to other weights.
        listed = find(self._transport, "tags", self._name)
        if listed is None or listed.digest != self._model.manifest:
            raise InfrastructureError(
                f"Ollama's model '{self._name}' was {'replaced' if listed else 'removed'} during "
                "the run. Restore it to resume, or start a new run."
                + (_CONVERTED if listed and self._model.release >= (0, 30) else "")
            )
        if version_of(self._transport) != self.identity.runtime_version:  # it updates itself
            raise InfrastructureError("Ollama's version changed during the run. Start a new run.")

    def prepare(self, samples: list[Request]) -> Preflight:
        found = super().prepare(samples)
        self.confirm()  # loading may have converted it
        return found

    def _inspect(self, sample: Request) -> Preflight:
        self._check(sample)
        self._confirm_thinking(server.probe_request(sample, answer_schema=None))  # loads the model
        loaded = find(self._transport, "ps", self._name)
        given = loaded.context_length if loaded else None
        server.require_context(
            sample, given, f"Ollama gives '{self._name}'", "Choose another model"
        )
        execution: dict[str, Any] = {
            "manifest": f"sha256:{self._model.manifest}",
            "prompt_cache": self._cache,
        }
        if loaded:
            execution["device"] = "gpu" if loaded.size_vram else "cpu"
        if self._options.threads:
            execution["threads"] = self._options.threads
        warnings = list(self._model.warnings)
        if self._model.has_system and sample.messages[0].role != "system":
            warnings.append(f"Ollama adds the SYSTEM text of '{self._name}' to every case.")
        known = {
            "weights": self.identity.weights,
            "context": given,
            "control tokens": self._model.control_tokens,
        }
        return Preflight(
            applied={"context": given or sample.context, "stop": self._stops(sample)},
            execution=execution,
            unconfirmed=[name for name, value in known.items() if not value],
            warnings=warnings,
        )

    def _confirm_thinking(self, probe: Request) -> None:
        """With no schema, under which a thought that stays open would go unseen."""
        prompt, opens = self._render(probe).rstrip(), tuple(m.opens for m in FAMILIES.values())
        require_effort(probe, self._render, f"'{self._name}'")
        if not probe.thinking and prompt.endswith(opens):
            raise BadInput(f"'{self._name}' always thinks. {TURN_ON}")
        if self._model.can_think and not probe.thinking:
            self._require_thinking_as_set(probe, *self._observe(probe))

    def _complete(self, request: Request) -> Generation:
        self._check(request)
        prompt = self._render(request)
        self._forget(request)
        try:
            answer = self._ask(request, prompt)
        except Rejected as error:
            if "token repeat limit" not in error.detail:
                raise
            answer = _Answer(done=False)  # later versions give up with an error, and no text
        # After 31 equal tokens 0.24 gives up, with `done: false` and no reason or counts.
        finish = _ENDINGS.get(answer.done_reason) if answer.done else "repetition"
        if finish is None:
            raise InfrastructureError(
                f"Ollama ended a request without answering it ({brief(answer.done_reason, 40)}). "
                "See its log."
            )
        generation = Generation(
            text=answer.content or answer.response,
            finish=finish,
            thinking=answer.thinking or None,
            prompt_tokens=answer.prompt_eval_count,
            output_tokens=answer.eval_count,
            prompt_digest=digest_text(prompt),
        )
        return thought_apart(generation, opened=request.thinking)

    def _forget(self, request: Request) -> None:
        """The prompt cache has no switch. From 0.30 it even restores what was displaced."""
        if self._cache == "flushed":
            self._post("generate", self._body(request.but(max_tokens=1), prompt=".", raw=True))
        elif self._cache == "unloaded":
            self._post("generate", {"model": self._name, "keep_alive": 0})
            deadline = time.monotonic() + _UNLOAD_SECONDS
            while find(self._transport, "ps", self._name):
                if time.monotonic() > deadline:
                    raise InfrastructureError(
                        f"Ollama does not unload '{self._name}', so an earlier prompt could change "
                        "an answer. Stop whatever else is using the model."
                    )
                time.sleep(0.02)

    def _ask(self, request: Request, prompt: str) -> _Answer:
        schema = server.sent_schema(request)
        if schema is not None and self._model.can_think and not request.thinking:
            # 0.24's /api/chat holds the schema back until thinking ends, which it never would.
            body = self._body(request, prompt=prompt, raw=True, format=schema)
            return self._post("generate", body)
        body = self._body(request, messages=_messages(request))
        return self._post("chat", body | ({"format": schema} if schema else {}))

    def _check(self, request: Request) -> None:
        server.require_chat(request, "Ollama")
        if request.thinking and not self._model.can_think:
            raise BadInput(
                f"'{self._name}' cannot think. Run it with `settings={{'thinking': False}}`."
            )
        if request.thinking:  # its stop texts would cut the thought too
            refuse_settings(request, "With thinking, Ollama", "thinking_budget", "stop")
        for message in request.messages:
            calls = str(message.tool_calls or "")
            if found := self._control.search(message.content) or self._control.search(calls):
                raise BadInput(
                    f"The {message.role} message holds {brief(found[0])}, which Ollama would turn "
                    "into a control token. To keep it as text, use "
                    f"`model={'ollama-store:' + self._name!r}`."
                )

    def _stops(self, request: Request) -> list[str]:
        return [*self._model.end_markers, *(request.stop or ())]

    def _context(self, request: Request) -> int:
        return min(request.context, self.context_limit or request.context)

    def _body(self, request: Request, **fields: Any) -> dict[str, Any]:
        options = {
            "num_ctx": self._context(request),
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "stop": self._stops(request),
            **_NEUTRAL,
            **request.filters,
            # 0.34 refuses the option, so it is sent only to undo a Modelfile's.
            **({"typical_p": 1} if self._model.sets_typical_p else {}),
        }
        placement = {"num_thread": self._options.threads, "num_gpu": self._options.gpu_layers}
        options |= {name: value for name, value in placement.items() if value is not None}
        # The `ollama` client cannot send `truncate` or `shift`, and both default to true.
        think = request.reasoning_effort or request.thinking
        flags = {"stream": False, "truncate": False, "shift": False, "think": think}
        return {"model": self._name, **flags, "options": options, **fields}

    def _post(self, endpoint: str, body: dict[str, Any]) -> _Answer:
        try:
            return self._transport.call(f"/api/{endpoint}", _Answer, body)
        except Rejected as error:
            if "exceeds the" in error.detail and "context" in error.detail:
                raise _Overflow(
                    f"A prompt is longer than the context of {body['options']['num_ctx']} tokens. "
                    "Raise it with `settings={'context': N}`."
                ) from None
            raise

    def _template(self, body: dict[str, Any]) -> str:
        reply = self._transport.call("/api/chat", _Rendered, body | {"_debug_render_only": True})
        return str(reply.debug.get("rendered_template", ""))

    def _render(self, request: Request) -> str:
        prompt = self._template(self._body(request, messages=_messages(request)))
        server.check_intact(request, prompt, "Ollama")
        return prompt

    def _bytes(self, request: Request) -> int:
        """The rendered prompt's size, from one rendering for each shape of conversation."""
        if any(message.role == "tool" or message.tool_calls for message in request.messages):
            return len(self._render(request).encode())
        shape = (request.thinking, *((m.role, not m.content.strip()) for m in request.messages))
        if shape not in self._frames:
            texts = sum(len(message.content.strip().encode()) for message in request.messages)
            self._frames[shape] = len(self._render(request).encode()) - texts
        return self._frames[shape] + sum(len(m.content.encode()) for m in request.messages)

    def _counter(self, request: Request) -> TokenCounter | None:
        def survives(text: str) -> bool:
            turns = {"user": text, "assistant": "-"}.items()
            messages = [{"role": role, "content": said} for role, said in (*turns, ("user", "-"))]
            return text in self._template(self._body(request, messages=messages, truncate=True))

        if not self._model.control_tokens:
            return None
        context = self._context(request)
        if context not in self._counters:
            filler = min(self._model.control_tokens, key=len)
            self._counters[context] = TokenCounter(survives, filler, context)
        return self._counters[context] if self._counters[context].works else None

    def _evaluate(self, request: Request) -> PromptSize:
        """The slow way to size a prompt: have the model read it."""
        body = self._body(request.but(max_tokens=1), messages=_messages(request))
        try:
            return PromptSize(self._post("chat", body).prompt_eval_count or 0)
        except _Overflow:
            return PromptSize(self._context(request) + 1, "at least")


class _Overflow(BadInput):
    pass


def _messages(request: Request) -> list[dict[str, Any]]:
    messages = [message.for_chat() for message in request.messages]
    names = {call.id: call.name for m in request.messages for call in m.tool_calls or ()}
    for message in messages:
        if message.get("tool_call_id") in names:
            message["tool_name"] = names[message["tool_call_id"]]
    return messages
