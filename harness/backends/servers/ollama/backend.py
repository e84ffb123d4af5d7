"""Generate on Ollama with every default that would change a prompt or an answer turned off."""

import re
from functools import partial
from typing import Any

from harness.backends.servers import server
from harness.backends.servers.ollama.cache import PromptCache
from harness.backends.servers.ollama.client import Ollama, named
from harness.backends.servers.ollama.counting import TokenCounter
from harness.backends.servers.ollama.models import describe
from harness.backends.servers.ollama.wire import Answer, Rendered, conversation
from harness.backends.servers.server import ServerBackend, refuse_settings
from harness.backends.servers.transport import Rejected
from harness.backends.thinking import TURN_ON, require_effort
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import (
    Finish,
    Generation,
    ParsedCall,
    Preflight,
    PromptSize,
    Request,
    RuntimeOptions,
)
from harness.base.thoughts import FAMILIES, Marks, thought_apart
from harness.core.digest import digest_text
from harness.core.strict_json import brief, dumps
from harness.weights import ModelSpec

# A Modelfile, or Ollama's own default, sets whatever a request leaves out.
_NEUTRAL = {"top_k": 0, "top_p": 1, "min_p": 0, "repeat_penalty": 1}
_NEUTRAL |= {"presence_penalty": 0, "frequency_penalty": 0}
# An exact size takes a dozen requests, and is wanted only to explain why a suite does not fit.
_SEARCHES = 24
_CONVERTED = " Ollama converts some older files by itself, once, when it first loads them."
_SAID = "That is all."
_ENDINGS: dict[str | None, Finish] = {"stop": "stop", "length": "length"}


class OllamaBackend(ServerBackend):
    def __init__(self, spec: ModelSpec, options: RuntimeOptions) -> None:
        if not (name := spec.name):
            raise BadInput("Name a model, as in ollama:NAME. `harness list` shows those installed.")
        self._ollama, self._name = Ollama(options.host, options.timeout), name
        super().__init__(self._ollama.transport, options)
        try:
            self._model = model = describe(self._ollama, name)
            self._admit()
        except BaseException:
            self.close()
            raise
        self.identity, self.context_limit = model.identity, model.context_limit
        self._control = re.compile("|".join(map(re.escape, model.control_tokens)) or "(?!)")
        self._cache = PromptCache(self._ollama, name, model, options.concurrency)
        self._end_markers: list[str] | None = None
        self._frames: dict[tuple[object, ...], int] = {}
        self._counters: dict[int, TokenCounter] = {}
        self._searches_left = _SEARCHES

    def _admit(self) -> None:
        if self._model.has_messages:
            raise BadInput(
                f"The Modelfile of '{self._name}' has MESSAGE lines, which Ollama would put before "
                f"every case. To test it so, use `model={'ollama-deployed:' + self._name!r}`."
            )

    def close(self) -> None:
        self._ollama.close()

    def measure(self, request: Request) -> PromptSize:
        self._check(request)
        start = int(self._model.start_token is not None)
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
        if self._ollama.version() != self.identity.runtime_version:  # it updates itself
            raise InfrastructureError("Ollama's version changed during the run. Start a new run.")
        # A reply names the model but not its weights, and a name can be given to other weights.
        listed = named(self._name, self._ollama.installed())
        if listed is None or listed.digest != self._model.manifest:
            raise InfrastructureError(
                f"Ollama's model '{self._name}' was {'replaced' if listed else 'removed'} during "
                "the run. Restore it to resume, or start a new run."
                + (_CONVERTED if listed and self._model.release >= (0, 30) else "")
            )

    def prepare(self, samples: list[Request]) -> Preflight:
        found = super().prepare(samples)
        self.confirm()  # loading may have converted it
        return found

    def _inspect(self, sample: Request) -> Preflight:
        self._check(sample)
        self._cache.settle(partial(self._read, sample))
        self._confirm_thinking(server.probe_request(sample, answer_schema=None))  # loads the model
        loaded = self._ollama.loaded(self._name)
        given = loaded.context_length if loaded else None
        server.require_context(
            sample, given, f"Ollama gives '{self._name}'", "Choose another model"
        )
        execution: dict[str, Any] = {
            "manifest": f"sha256:{self._model.manifest}",
            "prompt_cache": self._cache.way,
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
        if sample.thinking and sample.answer_schema is not None and not self._thought_marks():
            known |= {"max_tokens": None, "schema": None}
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
        self._cache.forget(partial(self._read, request))
        try:
            answer = self._ask(request, prompt)
        except Rejected as error:
            if "token repeat limit" not in error.detail:
                raise
            answer = Answer(done=False)  # later versions give up with an error, and no text
        # After 31 equal tokens 0.24 gives up, with `done: false` and no reason or counts.
        finish = _ENDINGS.get(answer.done_reason) if answer.done else "repetition"
        if finish is None:
            raise InfrastructureError(
                f"Ollama ended a request without answering it ({brief(answer.done_reason, 40)}). "
                "See its log."
            )
        calls = [ParsedCall(name=c.name, arguments=dumps(c.arguments)) for c in answer.calls or ()]
        generation = Generation(
            text=answer.content or answer.response,
            finish=finish,
            thinking=answer.thinking or None,
            tool_calls=calls or None,
            prompt_tokens=answer.prompt_eval_count,
            output_tokens=answer.eval_count,
            prompt_digest=digest_text(prompt),
        )
        return thought_apart(generation, opened=request.thinking)

    def _read(self, request: Request, text: str) -> int | None:
        return self._continue(request.but(max_tokens=1), text).prompt_eval_cached_count

    def _ask(self, request: Request, prompt: str) -> Answer:
        schema = server.sent_schema(request)
        fields: dict[str, Any] = {} if schema is None else {"format": schema}
        if fields and request.thinking and (marks := self._thought_marks()):
            return self._think_first(request, prompt, marks, fields)
        # 0.24's /api/chat holds the schema back until thinking ends, which it never would. From
        # 0.30 it may use llama-server's, which sorts the schema's keys and strips code fences.
        unfaithful = fields and (self._model.can_think or self._model.release >= (0, 30))
        if not request.thinking and (unfaithful or self._reads_calls(request, prompt)):
            return self._continue(request, prompt, **fields)
        return self._post("chat", self._body(request, **conversation(request), **fields))

    def _reads_calls(self, request: Request, prompt: str) -> bool:
        """Whether to take the raw text. Ollama's parser drops faulty calls, and writes 1.0 as 1."""
        marks = server.call_marks(prompt) if request.tools else []
        return bool(marks) and all(map(self._is_spelled, marks))

    def _is_spelled(self, mark: str) -> bool:
        """From 0.30, raw text has no control tokens in it."""
        return self._model.release < (0, 30) or not self._control.search(mark)

    def _thought_marks(self) -> Marks | None:
        marks = self._model.marks
        return marks if marks and self._is_spelled(marks.closes) else None

    def _think_first(
        self, request: Request, prompt: str, marks: Marks, fields: dict[str, Any]
    ) -> Answer:
        """/api/chat would apply the cap twice, and no schema to a reply that skips its thought."""
        prompt += "" if prompt.rstrip().endswith(marks.opens) else marks.opens
        thought = self._continue(request.but(stop=[marks.closes]), prompt)
        spent = thought.eval_count or 0
        known = {"thinking": thought.response, "prompt_eval_count": thought.prompt_eval_count}
        if thought.done_reason != "stop" or spent >= request.max_tokens:
            reason = "length" if thought.done_reason == "stop" else thought.done_reason
            return thought.model_copy(update=known | {"response": "", "done_reason": reason})
        prompt += thought.response + marks.closes + marks.lead
        answer = self._continue(
            request.but(max_tokens=request.max_tokens - spent), prompt, **fields
        )
        return answer.model_copy(update=known | {"eval_count": spent + (answer.eval_count or 0)})

    def _continue(self, request: Request, prompt: str, **fields: Any) -> Answer:
        if self._model.release >= (0, 30):  # its tokenizer would add a second one
            prompt = prompt.removeprefix(self._model.start_token or "")
        body = self._body(request, prompt=prompt, raw=True, think=False, **fields)
        return self._post("generate", body)

    def _check(self, request: Request) -> None:
        server.require_chat(request, "Ollama")
        if found := self._control.search(dumps(request.tools)):
            raise self._control_token("A tool", found[0])
        if request.thinking and not self._model.can_think:
            raise BadInput(
                f"'{self._name}' cannot think. Run it with `settings={{'thinking': False}}`."
            )
        if request.thinking:  # its stop texts would cut the thought too
            refuse_settings(request, "With thinking, Ollama", "thinking_budget", "stop")
        for message in request.messages:
            calls = str(message.tool_calls or "")
            if found := self._control.search(message.content) or self._control.search(calls):
                raise self._control_token(f"The {message.role} message", found[0])

    def _control_token(self, where: str, text: str) -> BadInput:
        return BadInput(
            f"{where} holds {brief(text)}, which Ollama would turn into a control token. To keep "
            f"it as text, use `model={'ollama-store:' + self._name!r}`."
        )

    def _stops(self, request: Request) -> list[str]:
        """Of the Modelfile's, only the control token with which the template ends an answer.

        Any other could cut an answer short, or open it, and have it called finished.
        """
        if self._end_markers is None:
            stops = set(self._model.parameters.get("stop", ())) & {*self._model.control_tokens}
            stops = {
                s for s in stops if not any(s in m.opens + m.closes for m in FAMILIES.values())
            }
            turns = ("user", "?"), ("assistant", _SAID), ("user", "?")
            messages = [{"role": role, "content": said} for role, said in turns]
            after = self._template(request, messages=messages).partition(_SAID)[2] if stops else ""
            self._end_markers = [text for text in self._control.findall(after)[:1] if text in stops]
        return [*self._end_markers, *(request.stop or ())]

    def _context(self, request: Request) -> int:
        return min(request.context, self.context_limit or request.context)

    def _decoding(self, request: Request) -> dict[str, Any]:
        return {
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "stop": self._stops(request),
            **_NEUTRAL,
            **request.filters,
            # 0.34 refuses the option, so it is sent only to undo a Modelfile's.
            **({"typical_p": 1} if "typical_p" in self._model.parameters else {}),
        }

    def _body(self, request: Request, *, decoding: bool = True, **fields: Any) -> dict[str, Any]:
        options = {"num_ctx": self._context(request)} | (
            self._decoding(request) if decoding else {}
        )
        placement = {"num_thread": self._options.threads, "num_gpu": self._options.gpu_layers}
        options |= {name: value for name, value in placement.items() if value is not None}
        think = request.reasoning_effort or request.thinking
        flags = {"stream": False, "truncate": False, "shift": False, "think": think}
        return {"model": self._name, **flags, "options": options, **fields}

    def _post(self, endpoint: str, body: dict[str, Any]) -> Answer:
        try:
            return self._transport.call(f"/api/{endpoint}", Answer, body)
        except Rejected as error:
            if "exceeds the" in error.detail and "context" in error.detail:
                raise _Overflow(
                    f"A prompt is longer than the context of {body['options']['num_ctx']} tokens. "
                    "Raise it with `settings={'context': N}`."
                ) from None
            raise

    def _template(self, request: Request, **fields: Any) -> str:
        body = self._body(request, decoding=False, _debug_render_only=True, **fields)
        try:
            reply = self._transport.call("/api/chat", Rendered, body)
        except Rejected as error:
            if "does not support tools" in error.detail:
                raise server.drops_tools("Ollama") from None
            raise
        return str(reply.debug.get("rendered_template", ""))

    def _render(self, request: Request) -> str:
        prompt = self._template(request, **conversation(request))
        server.check_intact(request, prompt, "Ollama")
        return prompt

    def _bytes(self, request: Request) -> int:
        """The rendered prompt's size, from one rendering for each shape of conversation."""
        if request.tools or any(m.role == "tool" or m.tool_calls for m in request.messages):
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
            return text in self._template(request, messages=messages, truncate=True)

        if not self._model.control_tokens:
            return None
        context = self._context(request)
        if context not in self._counters:
            filler = min(self._model.control_tokens, key=len)
            self._counters[context] = TokenCounter(survives, filler, context)
        return self._counters[context] if self._counters[context].works else None

    def _evaluate(self, request: Request) -> PromptSize:
        """The slow way to size a prompt: have the model read it."""
        body = self._body(request.but(max_tokens=1), **conversation(request))
        try:
            return PromptSize(self._post("chat", body).prompt_eval_count or 0)
        except _Overflow:
            return PromptSize(self._context(request) + 1, "at least")


class _Overflow(BadInput):
    pass
