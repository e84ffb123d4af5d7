"""llama-server, on its native endpoints.

Its chat endpoint (b9222) strips code fences from what the model wrote, and turns look-alikes in
case text into control tokens. So the prompt is rendered, tokenized and completed in three steps.
"""

import json
import math
import re
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harness.backends.servers import server
from harness.backends.servers.address import is_loopback
from harness.backends.servers.server import ServerBackend, require_chat, too_long
from harness.backends.servers.transport import Expected, Rejected, Transport, Wire
from harness.backends.thinking import Thinking
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import (
    Generation,
    Identity,
    Preflight,
    PromptSize,
    Request,
    RuntimeOptions,
)
from harness.base.thoughts import has_thought, thought_apart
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


class _Slot(Wire):
    n_ctx: int


class Properties(Wire):
    """/props, which only llama-server has."""

    default_generation_settings: _Slot
    model_path: str
    model_alias: str = ""
    chat_template: str = ""
    build_info: str


class _Meta(Wire):
    size: int = 0


class _Served(Wire):
    meta: _Meta | None = None


class _Listing(Wire):
    data: list[_Served]


class _Prompt(Wire):
    prompt: str


class _Token(Wire):
    id: int
    piece: str | list[int]


class _Tokens(Wire):
    tokens: list[_Token]


class _Completion(Wire):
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
        self._root = transport.url.path.removesuffix("/v1")
        file_name = re.split(r"[/\\]", properties.model_path)[-1]
        if name.lower() not in f"{file_name} {properties.model_alias}".lower():
            raise BadInput(  # it would answer to any name
                f"llama-server has loaded {file_name}, not '{name}'. "
                f"Use `model={'openai:' + file_name.removesuffix('.gguf')!r}`, or start it with "
                f"--alias {name}."
            )
        self.context_limit = properties.default_generation_settings.n_ctx
        self._file = self._local_file()
        self._stamp = self._file_stamp()
        self.identity = Identity(
            model=f"openai:{name}",
            runtime="llama-server",
            runtime_version=properties.build_info,
            weights=weights_digest(self._file) if self._file else None,
            weights_bytes=self._file.stat().st_size if self._file else None,
            quantization=_quantization(self._file),
            chat_template=digest_text(properties.chat_template),
        )

    def measure(self, request: Request) -> PromptSize:
        require_chat(request, self._transport.label)
        try:
            return PromptSize(len(self._prompt(request, [])[1]))
        except Rejected as error:
            self._blame_the_system_message(request, error)
            raise

    def confirm(self) -> None:
        path = f"{self._root}/props?model={quote(self._name, safe='')}"
        now = self._transport.call(path, Properties)
        if now != self._properties or self._file_stamp() != self._stamp:
            raise InfrastructureError(
                "llama-server's model, build or context changed during the run. "
                "Start it as before to resume, or start a new run."
            )

    def _inspect(self, sample: Request) -> Preflight:
        if self.context_limit < sample.context:
            raise BadInput(
                f"The suite asks for a context of {sample.context}, and llama-server gives each "
                f"request {self.context_limit}. Start it with -c {sample.context} -np 1."
            )
        self._prompt(server.probe_request(sample), [])
        messages = dumps(server.chat_messages(sample))
        render = partial(self._template, messages, retries=[])
        self._thinking.confirm(sample, render, partial(self._complete, retries=[]))
        dated = "strftime_now" in self._properties.chat_template
        dated &= "date_string" not in self._properties.chat_template
        warning = "llama-server gives this model's template today's date, so prompts change daily."
        return Preflight(
            warnings=[warning] if dated else [],
            applied=server.applied_settings(sample, context=self.context_limit),
            execution={"api": "native", "prompt_cache": "off"},
            unconfirmed=[] if self._file else ["weights"],
        )

    def _complete(self, request: Request, retries: list[str]) -> Generation:
        text, prompt = self._prompt(request, retries)
        # Checked here too, since a server started with --context-shift would slide in silence.
        if len(prompt) + request.max_tokens > min(request.context, self.context_limit):
            raise too_long(len(prompt), request, min(request.context, self.context_limit))
        marks, thinking, spent = self._thinking.marks, None, list[int]()
        answer, ended = "", False
        if marks and request.thinking:  # by itself, so that the schema binds only the answer
            cap = request.thinking_budget or request.max_tokens
            thought = self._continue(request, prompt, retries, stop=[marks.closes], n_predict=cap)
            thinking, spent, ended = thought.content, thought.tokens, thought.stop_type == "eos"
            if thought.stop_type == "word":
                spent = spent + self._ids(marks.lead, retries)
            elif request.thinking_budget and not ended:
                spent = spent + self._ids(marks.closes + marks.lead, retries)
        if not ended and len(spent) < request.max_tokens:
            schema = server.sent_schema(request)
            fields: dict[str, Any] = {} if schema is None else {"json_schema": schema}
            fields["n_predict"] = request.max_tokens - len(spent)
            fields["stop"] = self._thinking.stops(request)
            reply = self._continue(request, prompt + spent, retries, **fields)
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

    def _has_thought(self, sample: Request, reply: Generation) -> bool:
        return sample.thinking or has_thought(reply)  # the prompt opened it, if it was asked for

    def _ids(self, text: str, retries: list[str]) -> list[int]:
        return [token.id for token in self._tokenize(text, retries)] if text else []

    @cached_property
    def _spelled_out(self) -> list[str]:
        """The server leaves control tokens out of its text, but for these."""
        marks = self._thinking.marks
        return list(self._controls(marks.opens + marks.closes + marks.trail, [])) if marks else []

    def _continue(
        self, request: Request, prompt: list[int], retries: list[str], **fields: Any
    ) -> _Completion:
        asked = {"temperature": request.temperature, "seed": request.seed, **_NEUTRAL}
        asked |= {"n_predict": request.max_tokens, **fields, **request.filters}
        asked["samplers"] = ["temperature", *request.filters]
        body = {**asked, "prompt": prompt, "cache_prompt": False, "return_tokens": True}
        body["preserved_tokens"] = self._spelled_out
        reply = self._post("completion", _Completion, body, retries)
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

    def _prompt(self, request: Request, retries: list[str]) -> tuple[str, list[int]]:
        """The rendered prompt and its tokens. Only the template's own marks are control tokens."""
        messages = dumps(server.chat_messages(request))
        text = self._render(request, messages, retries)
        server.check_intact(request, text, "llama-server")
        said = "\n".join(f"{m.content}\n{m.tool_calls or ''}" for m in request.messages)
        lookalikes = self._controls(said, retries)
        if not lookalikes:
            return text, [token.id for token in self._tokenize(text, retries, add_special=True)]

        tag = digest_text(messages)[-16:]
        masks = {f"{tag}{number}x": piece for number, piece in enumerate(lookalikes)}
        for mask, piece in masks.items():
            messages = messages.replace(dumps(piece)[1:-1], mask)
        frame = self._render(request, messages, retries)
        marks = self._controls(frame, retries)
        pattern = "|".join(map(re.escape, sorted(marks, key=len, reverse=True))) or "(?!)"
        tokens = [token.id for token in self._tokenize("", retries, add_special=True)]
        for part in re.split(f"({pattern})", frame):
            if part in marks:
                tokens.append(marks[part])
                continue
            for mask, piece in masks.items():
                part = part.replace(mask, piece)
            tokens += [token.id for token in self._tokenize(part, retries, parse_special=False)]
        return text, tokens

    def _render(self, request: Request, messages: str, retries: list[str]) -> str:
        rendered = self._template(messages, self._thinking.variables(request), retries)
        return self._thinking.applied(rendered, request)

    def _template(self, messages: str, variables: dict[str, Any], retries: list[str]) -> str:
        if "strftime_now" in self._properties.chat_template:
            variables = variables | _FIXED_DAY
        body = {"messages": json.loads(messages), "chat_template_kwargs": variables}
        return self._post("apply-template", _Prompt, body, retries).prompt

    def _controls(self, text: str, retries: list[str]) -> dict[str, int]:
        """The control tokens that `text` spells. Read as plain text, it never yields their ids."""
        plain = {token.id for token in self._tokenize(text, retries, parse_special=False)}
        tokens = self._tokenize(text, retries)
        suspects = {str(token.piece): token.id for token in tokens if token.id not in plain}
        return {
            piece: number
            for piece, number in suspects.items()
            if self._tokenize(piece, retries) != self._tokenize(piece, retries, parse_special=False)
        }

    def _tokenize(self, text: str, retries: list[str], **flags: bool) -> list[_Token]:
        body = {"content": text, "with_pieces": True, "parse_special": True, **flags}
        return self._post("tokenize", _Tokens, body, retries).tokens

    def _post(
        self, endpoint: str, shape: type[Expected], body: dict[str, Any], retries: list[str]
    ) -> Expected:
        body = {"model": self._name, **body}
        return self._transport.call(f"{self._root}/{endpoint}", shape, body, retries)

    def _local_file(self) -> Path | None:
        """The weights, if they are on this machine. A tunnel makes a far server look local."""
        path = Path(self._properties.model_path)
        if not (is_loopback(self._transport.url) and path.is_absolute()):
            return None
        listing = self._transport.ask(f"{self._root}/v1/models", _Listing)
        sizes = [entry.meta.size for entry in listing.data if entry.meta] if listing else []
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


def _quantization(file: Path | None) -> str | None:
    try:
        return read_header(file).quantization if file else None
    except BadInput:  # reading a header takes the `llama` extra
        return None


def _same(echoed: Any, asked: Any) -> bool:
    if isinstance(echoed, float):  # it keeps 32 bits
        return math.isclose(echoed, asked, rel_tol=1e-6, abs_tol=1e-9)
    return bool(echoed == asked)
