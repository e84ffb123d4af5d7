"""llama-server, on its native endpoints.

Its chat endpoint (b9222) strips code fences from what the model wrote, and turns look-alikes in
case text into control tokens. So the prompt is rendered, tokenized and completed in three steps.
"""

import json
import math
import re
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from harness.backends.servers import server
from harness.backends.servers.address import is_loopback
from harness.backends.servers.listings import served_models
from harness.backends.servers.server import ServerBackend, require_chat
from harness.backends.servers.transport import Expected, Rejected, Transport, Wire, at
from harness.backends.thinking import Thinking
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import (
    Generation,
    Identity,
    Message,
    Preflight,
    PromptSize,
    Request,
    RuntimeOptions,
    ToolCall,
)
from harness.base.thoughts import thought_apart
from harness.core.call_formats import calls_in, functions_of
from harness.core.digest import digest_text
from harness.core.strict_json import brief, dumps
from harness.weights.cache import weights_digest
from harness.weights.header import read_header

# The command line or the GGUF file sets whatever a request leaves out.
_NEUTRAL: dict[str, Any] = {"dynatemp_range": 0, "mirostat": 0}
_NEUTRAL |= {"top_k": 0, "top_p": 1, "min_p": 0, "repeat_penalty": 1, "presence_penalty": 0}
_NEUTRAL |= {"frequency_penalty": 0, "ignore_eos": False, "logit_bias": [], "stop": []}
_FIXED_DAY = {"date_string": "01 Jan 2025"}  # the engine's, as Llama 3's templates spell it
_HEADER_BYTES = 64 * 2**20  # more than any GGUF's metadata


class Properties(Wire):
    """/props, which only llama-server has."""

    context: Annotated[int, at("default_generation_settings", "n_ctx")]  # of each slot
    model_path: str
    model_alias: str = ""
    chat_template: str = ""
    build_info: str


class _Prompt(Wire):
    prompt: str


class _Token(Wire):
    id: int
    piece: str | list[int]


class _Tokens(Wire):
    tokens: list[_Token]


class _Continuation(Wire):
    content: str
    tokens: list[int]
    stop_type: str
    tokens_evaluated: int
    generation_settings: dict[str, Any]


class LlamaServerBackend(ServerBackend):
    def __init__(
        self, name: str, properties: Properties, transport: Transport, options: RuntimeOptions
    ) -> None:
        super().__init__(transport, options)
        transport.label = "llama-server"
        self._name, self._properties = name, properties
        self._thinking = Thinking(properties.chat_template, f"'{name}'")
        file_name = re.split(r"[/\\]", properties.model_path)[-1]
        if name.lower() not in f"{file_name} {properties.model_alias}".lower():
            raise BadInput(  # it would answer to any name
                f"llama-server has loaded {file_name}, not '{name}'. "
                f"Use `model={'openai:' + file_name.removesuffix('.gguf')!r}`, or start it with "
                f"--alias {name}."
            )
        self.context_limit = properties.context
        self._of_calls: dict[str, int] | None = None
        sizes = [e.tensor_bytes for e in served_models(transport, "/v1") if e.tensor_bytes]
        self._file = self._local_file(sizes)
        # With no digest, this is all that tells one file from another under one alias.
        loaded = f"{file_name}, {sizes[0]} bytes" if len(sizes) == 1 else file_name
        self._stamp = self._file_stamp()
        self.identity = Identity(
            model=f"openai:{name}",
            runtime="llama-server",
            runtime_version=properties.build_info,
            weights=weights_digest(self._file) if self._file else None,
            weights_bytes=self._file.stat().st_size if self._file else None,
            quantization=_quantization(self._file),
            chat_template=digest_text(properties.chat_template),
            build={} if self._file else {"answers_as": loaded},
        )

    def measure(self, request: Request) -> PromptSize:
        require_chat(request, self._transport.label)
        try:
            return PromptSize(len(self._prompt(request)[1]))
        except Rejected as error:
            self._blame_the_system_message(request, error)
            raise

    def confirm(self) -> None:
        now = self._transport.call(f"/props?model={quote(self._name, safe='')}", Properties)
        if now != self._properties or self._file_stamp() != self._stamp:
            raise InfrastructureError(
                "llama-server's model, build or context changed during the run. "
                "Start it as before to resume, or start a new run."
            )

    def _inspect(self, sample: Request) -> Preflight:
        advice = f"Start it with -c {sample.context} -np 1"
        server.require_context(sample, self.context_limit, "llama-server gives each slot", advice)
        self._prompt(server.probe_request(sample))
        if sample.tools:
            self._require_readable_calls(sample)
        self._thinking.confirm(sample, partial(self._template, _chat(sample)), self._complete)
        dated = "strftime_now" in self._properties.chat_template
        dated &= "date_string" not in self._properties.chat_template
        warning = "llama-server gives this model's template today's date, so prompts change daily."
        return Preflight(
            warnings=[warning] if dated else [],
            applied={"context": self.context_limit},
            execution={"api": "native", "prompt_cache": "off"},
            unconfirmed=[] if self._file else ["weights"],
        )

    def _complete(self, request: Request) -> Generation:
        text, prompt = self._prompt(request)
        # Checked here too, since a server started with --context-shift would slide in silence.
        request.require_room(len(prompt), min(request.context, self.context_limit))
        marks, thinking, spent = self._thinking.marks, None, list[int]()
        answer, ended = "", False
        if marks and request.thinking:  # by itself, so that the schema binds only the answer
            lead = "" if request.tools else marks.lead  # it would rule out a call
            cap = request.thinking_budget or request.max_tokens
            thought = self._continue(request, prompt, stop=[marks.closes], n_predict=cap)
            thinking, spent, ended = thought.content, thought.tokens, thought.stop_type == "eos"
            if thought.stop_type == "word":
                spent = spent + (self._ids(lead) if lead else [])
            elif request.thinking_budget and not ended:
                spent = spent + self._ids(marks.closes + lead)
        if not ended and len(spent) < request.max_tokens:
            schema = server.sent_schema(request)
            fields: dict[str, Any] = {} if schema is None else {"json_schema": schema}
            fields["n_predict"] = request.max_tokens - len(spent)
            fields["stop"] = self._thinking.stops(request)
            reply = self._continue(request, prompt + spent, **fields)
            answer, spent, ended = reply.content, spent + reply.tokens, reply.stop_type != "limit"
        generation = Generation(
            text=answer,
            finish="stop" if ended else "length",
            thinking=thinking,
            prompt_tokens=len(prompt),
            output_tokens=len(spent[: request.max_tokens]),
            tokens=spent[: request.max_tokens],
            prompt_digest=digest_text(text),
        )
        return thought_apart(generation) if marks else generation

    def _observe(self, probe: Request) -> tuple[Generation, bool]:
        reply, thought = super()._observe(probe)
        return reply, thought or probe.thinking  # the prompt opened it, if it was asked for

    def _ids(self, text: str, **flags: bool) -> list[int]:
        return [token.id for token in self._tokenize(text, **flags)]

    @cached_property
    def _spelled_out(self) -> list[str]:
        """The server leaves control tokens out of its text, but for these."""
        marks = self._thinking.marks
        return list(self._controls(marks.opens + marks.closes + marks.trail)) if marks else []

    def _written_call(self, request: Request) -> str:
        """How the template writes a turn in which the model calls a tool."""
        question = Message(role="user", content="What is there?")
        call = ToolCall(
            id="call00001", name=next(iter(functions_of(request.tools))), arguments={"n": "a"}
        )
        called = Message(role="assistant", content="", tool_calls=[call])
        result = Message(role="tool", content="It is done.", tool_call_id=call.id)
        before, after = (
            self._template(
                _chat(request.but(messages=messages)), self._thinking.variables(request)
            ).rpartition(question.content)[2]
            for messages in ([question], [question, called, result])
        )
        return after.removeprefix(before).partition(result.content)[0]

    def _require_readable_calls(self, sample: Request) -> None:
        if server.call_marks(self._properties.chat_template):
            return
        if not calls_in(self._written_call(sample), functions_of(sample.tools)).format:
            raise BadInput(
                f"'{self._name}' writes tool calls in a format that harness cannot read. Run it on "
                "Ollama, which reads its calls itself."
            )

    def _call_tokens(self, request: Request) -> dict[str, int]:
        """The control tokens that a call is written with."""
        if self._of_calls is None:
            written = server.call_marks(self._properties.chat_template)
            with suppress(Rejected):  # some templates take tools, and no calls
                written.append(self._written_call(request))
            self._of_calls = self._controls(" ".join(written))
        return self._of_calls

    def _continue(self, request: Request, prompt: list[int], **fields: Any) -> _Continuation:
        asked = {"temperature": request.temperature, "seed": request.seed, **_NEUTRAL}
        asked |= {"n_predict": request.max_tokens, **fields, **request.filters}
        asked["samplers"] = ["temperature", *request.filters]
        body = {**asked, "prompt": prompt, "cache_prompt": False, "return_tokens": True}
        calls = self._call_tokens(request) if request.tools else {}
        body["preserved_tokens"] = [*self._spelled_out, *calls]
        reply = self._post("/completion", _Continuation, body)
        for piece, number in calls.items():
            if reply.stop_type == "eos" and reply.tokens[-1:] == [number]:
                reply = reply.model_copy(update={"content": reply.content.removesuffix(piece)})
        if asked.pop("json_schema", None) is None:
            asked["grammar"] = ""
        echoed = reply.generation_settings
        asked["lora"] = [entry | {"scale": 0} for entry in echoed.get("lora", [])]
        for name, value in asked.items():
            if name in echoed and not _same(echoed[name], value):
                raise BadInput(
                    f"llama-server applied {name} = {brief(echoed[name], 60)} where "
                    f"{brief(value)} was asked. Start it without options that change generation."
                )
        if reply.tokens_evaluated != len(prompt) or reply.stop_type == "none":
            raise InfrastructureError("llama-server did not read the whole prompt. See its log.")
        return reply

    def _prompt(self, request: Request) -> tuple[str, list[int]]:
        """The rendered prompt and its tokens. Only the template's own marks are control tokens."""
        messages = _chat(request)
        text = self._render(request, messages)
        server.check_intact(request, text, "llama-server")
        said = "\n".join(f"{m.content}\n{m.tool_calls or ''}" for m in request.messages)
        lookalikes = self._controls(f"{said}\n{request.tools or ''}")
        if not lookalikes:
            return text, self._ids(text, add_special=True)

        tag = digest_text(messages)[-16:]
        masks = {f"{tag}{number}x": piece for number, piece in enumerate(lookalikes)}
        for mask, piece in masks.items():
            messages = messages.replace(dumps(piece)[1:-1], mask)
        frame = self._render(request, messages)
        marks = self._controls(frame)
        pattern = "|".join(map(re.escape, sorted(marks, key=len, reverse=True))) or "(?!)"
        tokens = self._ids("", add_special=True)
        for part in re.split(f"({pattern})", frame):
            if part in marks:
                tokens.append(marks[part])
                continue
            for mask, piece in masks.items():
                part = part.replace(mask, piece)
            tokens += self._ids(part, parse_special=False)
        return text, tokens

    def _render(self, request: Request, messages: str) -> str:
        rendered = self._template(messages, self._thinking.variables(request))
        return self._thinking.applied(rendered, request)

    def _template(self, messages: str, variables: dict[str, Any]) -> str:
        if "strftime_now" in self._properties.chat_template:
            variables = variables | _FIXED_DAY
        body = json.loads(messages) | {"chat_template_kwargs": variables}
        return self._post("/apply-template", _Prompt, body).prompt

    def _controls(self, text: str) -> dict[str, int]:
        """The control tokens that `text` spells. Read as plain text, it never yields their ids."""
        plain = set(self._ids(text, parse_special=False))
        tokens = self._tokenize(text)
        suspects = {str(token.piece): token.id for token in tokens if token.id not in plain}
        return {
            piece: number
            for piece, number in suspects.items()
            if self._tokenize(piece) != self._tokenize(piece, parse_special=False)
        }

    def _tokenize(self, text: str, **flags: bool) -> list[_Token]:
        body = {"content": text, "with_pieces": True, "parse_special": True, **flags}
        return self._post("/tokenize", _Tokens, body).tokens

    def _post(self, path: str, shape: type[Expected], body: dict[str, Any]) -> Expected:
        return self._transport.call(path, shape, {"model": self._name, **body})

    def _local_file(self, sizes: list[int]) -> Path | None:
        """The weights, if they are on this machine. A tunnel makes a far server look local."""
        path = Path(self._properties.model_path)
        if not (is_loopback(self._transport.url) and path.is_absolute()):
            return None
        try:
            with path.open("rb") as file:
                magic, size = file.read(4), path.stat().st_size
        except OSError:
            return None
        matches = any(0 < size - tensors < _HEADER_BYTES for tensors in sizes)
        return path if magic == b"GGUF" and matches else None

    def _file_stamp(self) -> tuple[int, int] | None:
        status = self._file.stat() if self._file and self._file.exists() else None
        return (status.st_size, status.st_mtime_ns) if status else None


def _chat(request: Request) -> str:
    """The fields of /apply-template that hold a conversation, as JSON."""
    tools = {"tools": request.openai_tools} if request.tools else {}
    return dumps({"messages": server.chat_messages(request)} | tools)


def _quantization(file: Path | None) -> str | None:
    try:
        return read_header(file).quantization if file else None
    except BadInput:  # reading a header takes the `llama` extra
        return None


def _same(echoed: Any, asked: Any) -> bool:
    if isinstance(echoed, float):  # it keeps 32 bits
        return math.isclose(echoed, asked, rel_tol=1e-6, abs_tol=1e-9)
    return bool(echoed == asked)
