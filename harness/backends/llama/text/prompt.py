"""From a request's messages to tokens, through the model's own chat template or as they stand.

Case text never becomes a control token. Before rendering, a mark that occurs nowhere else is put
inside each look-alike; the rendered prompt is cut at the control tokens that are still whole,
and the pieces are tokenized as text with the marks removed.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NoReturn

import jinja2
import jinja2.ext
import jinja2.parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from harness.backends.llama.binding.model import LlamaModel, any_of
from harness.backends.llama.text.call_grammar import special_tokens
from harness.backends.llama.text.tools import Published, ToolTemplate
from harness.backends.thinking import Render, Thinking
from harness.base.errors import BadInput
from harness.base.generation import FOLD, Request
from harness.base.thoughts import Marks
from harness.core.digest import digest_text
from harness.core.strict_json import brief

_OTHER_MODEL = "Use a model whose template takes these messages."
_MARKUP = re.compile(r"<.+>|\[.+\]")
# Some templates cannot render without a date. Today's would change the prompt every day.
_FIXED_DAY = datetime(2025, 1, 1)


@dataclass(frozen=True)
class Tokenized:
    tokens: tuple[int, ...]
    digest: str
    marks: Marks | None  # of a thought, if the template knows any
    stops: list[str]


class Prompter:
    def __init__(self, model: LlamaModel, name: str) -> None:
        self._model, self._name = model, name
        self.source = model.metadata("tokenizer.chat_template") or ""
        try:
            self._template = _environment().from_string(self.source)
        except (jinja2.TemplateError, RecursionError) as error:
            raise BadInput(
                f"The chat template of {name} is not valid Jinja ({brief(str(error))}). "
                "Use another GGUF of this model."
            ) from None
        self.thinking = Thinking(self.source, name)
        names = {"bos_token": model.spelling(model.bos), "eos_token": model.spelling(model.eos)}
        defined = {k: v for k, v in (names | model.reading.names).items() if v is not None}
        self._names = {"documents": None, **defined}  # as transformers gives them
        written = self.source + "".join(filter(None, model.reading.names.values()))
        added = {model.spelling(token): token for token in model.added_tokens}
        self._added = {
            text: token
            for text, token in added.items()
            if _MARKUP.fullmatch(text) and text in written
        }
        control = {model.spelling(token): token for token in model.control_tokens}
        self._special = {
            text: token for text, token in (control | self._added).items() if len(text) > 1
        }
        self._whole = re.compile(any_of(self._special))
        # The start of a look-alike at the very end of a text could be completed by what follows.
        starts = {text[:end] for text in self._special for end in range(1, len(text))}
        self._starts, self._longest = starts, max(map(len, starts), default=0)
        self._begins = re.compile(f"(?={self._whole.pattern}).", re.DOTALL)
        self.tools = ToolTemplate(self._render, self.source, name, {*control, *added})

    @cached_property
    def control(self) -> dict[str, int]:
        """The special tokens, for a grammar of calls."""
        return special_tokens(self._model, self.tools, self._name)

    @property
    def model(self) -> LlamaModel:
        return self._model

    @property
    def start(self) -> int:
        """The token that stands in for an empty context."""
        return self._model.bos if self._model.bos >= 0 else self._model.eos

    def prompt(self, request: Request) -> Tokenized:
        """Raises BadInput if the template drops a message or cannot honour `thinking`."""
        marked, mark = self._marked(request)
        tokens, digest = self._tokens(request, marked, mark), digest_text(marked.replace(mark, ""))
        if not request.chat:
            return Tokenized(tokens or (self.start,), digest, None, request.stop or [])
        if not tokens:
            raise BadInput(f"The chat template of {self._name} renders an empty prompt.")
        marks = self.thinking.marks
        if marks and request.tools:  # what leads to an answer would rule out a call
            marks = replace(marks, lead="")
        return Tokenized(tokens, digest, marks, self.thinking.stops(request))

    def continued(
        self, request: Request, texts: Sequence[str]
    ) -> tuple[str, tuple[int, ...], list[tuple[int, ...]]]:
        """The prompt's digest, its tokens short of any closing space, and those with each text."""
        marked, mark = self._marked(request, texts)
        context = self._tokens(request, marked.rstrip(), mark)
        start = () if context else (self.start,)
        shielded = self._shield(list(texts), mark) if request.chat else texts
        wholes = [start + self._tokens(request, marked + text, mark) for text in shielded]
        return digest_text(marked.replace(mark, "")), start + context, wholes

    def _marked(self, request: Request, later: Sequence[str] = ()) -> tuple[str, str]:
        """The prompt's text, and the mark that shields look-alikes in it and in `later`."""
        messages = [message.for_chat() for message in request.messages]
        mark = _unused_mark(
            self.source + json.dumps([messages, later, request.tools], ensure_ascii=False)
        )
        if not request.chat:
            return "".join(message.content for message in request.messages), mark
        if not self.source.strip():
            raise BadInput(
                f"{self._name} has no chat template, and a guessed one would change its answers. "
                "Use the instruction-tuned model, or send the bare text with "
                "`settings={'chat': False}`."
            )
        shielded = self._shield(messages, mark)
        variables = self.thinking.variables(request)
        variables |= self.tools.variables(self._shield(request.tools, mark))
        marked = self._render(shielded, variables)
        self._check_nothing_is_dropped(shielded, marked, variables, mark)
        if request.tools:
            marked = marked.replace(_escaped(mark), mark)
            self.tools.require_shown(request, marked.replace(mark, ""))
        return self.thinking.applied(marked, request), mark

    def _tokens(self, request: Request, marked: str, mark: str) -> tuple[int, ...]:
        if not request.chat:
            tokens = self.plain_tokens(marked)
        elif mark in marked:
            tokens = self._tokenize_marked(marked, mark)
        else:
            tokens = self._model.tokenize(marked, special=True)
        starts = self._model.wants_bos and (self._model.reading.starts_chat or not request.chat)
        if starts and tokens[:1] != [self._model.bos]:
            tokens.insert(0, self._model.bos)
        return tuple(tokens)

    def renderer(self, request: Request) -> Render:
        messages, tools = (
            [m.for_chat() for m in request.messages],
            self.tools.variables(request.tools),
        )
        return lambda variables: self._render(messages, variables | tools)

    def _render(self, messages: list[dict[str, Any]], variables: dict[str, Any]) -> str:
        fixed = {"add_generation_prompt": True, "tools": None, **self._names, **variables}
        try:
            return self._template.render(messages=messages, **fixed)
        except Exception as error:  # a template is a program, and can fail in any way
            advice = _OTHER_MODEL
            if messages[0]["role"] == "system":
                with suppress(Exception):
                    self._template.render(messages=messages[1:], **fixed)
                    advice = FOLD
            raise BadInput(
                f"The chat template of {self._name} cannot render this conversation "
                f"({brief(str(error), 200)}). {advice}"
            ) from None

    def _shield(self, value: Any, mark: str) -> Any:
        if isinstance(value, list):
            return [self._shield(item, mark) for item in value]
        if isinstance(value, dict):
            return {self._shield(k, mark): self._shield(v, mark) for k, v in value.items()}
        if not isinstance(value, str):
            return value
        text = self._begins.sub(rf"\g<0>{mark}", value)
        end = len(text.rstrip())
        if any(
            text[start:end] in self._starts for start in range(max(0, end - self._longest), end)
        ):
            return text[:end] + mark + text[end:]
        return text

    def _tokenize_marked(self, marked: str, mark: str) -> list[int]:
        tokens: list[int] = []
        start, strip_start = 0, False
        for match in [*self._whole.finditer(marked), None]:
            text = marked[start : match.start() if match else None]
            special = [self._special[match[0]]] if match else []
            strip_end, strip_next = self._model.strips(special[0]) if match else (False, False)
            text = text.lstrip(" \t\n\v\f\r") if strip_start else text
            text = text.rstrip(" \t\n\v\f\r") if strip_end else text
            tokens += self.plain_tokens(text.replace(mark, ""), continues=start > 0) + special
            start, strip_start = match.end() if match else 0, strip_next
        return tokens

    def plain_tokens(self, text: str, *, continues: bool = False) -> list[int]:
        """Of `text` alone, with no start token and no control token."""
        # llama.cpp matches added tokens even in plain text, so their look-alikes are cut in two.
        cuts = [found.start() + 1 for found in re.finditer(f"(?={any_of(self._added)})", text)]
        first, *others = (text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True))
        tokens = self._model.tokenize(first, special=False, continues=continues)
        for piece in others:
            # SentencePiece would put a space before a piece that stood alone.
            lead = len(self._model.tokenize("\n", special=False))
            tokens += self._model.tokenize("\n" + piece, special=False)[lead:]
        return tokens

    def _check_nothing_is_dropped(
        self, messages: list[dict[str, Any]], rendered: str, variables: dict[str, Any], mark: str
    ) -> None:
        """Each message must show in the prompt, and changing it must change the prompt."""

        def ignores(index: int, **changed: Any) -> bool:
            others = [*messages[:index], messages[index] | changed, *messages[index + 1 :]]
            return self._render(others, variables) == rendered

        for index, message in enumerate(messages):
            text, lost = message["content"].strip(), None
            spellings = (text, _to_json(message["content"])[1:-1])
            if text and (
                not any(spelling in rendered for spelling in spellings)
                or ignores(index, content=message["content"] + mark)
            ):
                lost = "the text"
            for place, call in enumerate(calls := message.get("tool_calls", [])):
                function = call["function"] | {"arguments": {"changed": mark}}
                other = [*calls[:place], call | {"function": function}, *calls[place + 1 :]]
                if ignores(index, tool_calls=other):
                    lost = "a tool call"
            if lost:
                raise BadInput(
                    f"The chat template of {self._name} drops or alters {lost} of message "
                    f"{index + 1} ({message['role']}), so the model would not see the whole case. "
                    + (FOLD if message["role"] == "system" else _OTHER_MODEL)
                )


def _unused_mark(text: str) -> str:
    mark = "\ufdd0"  # a noncharacter: Unicode reserves it for a program's own use
    while mark in text or _escaped(mark) in text:
        mark += "\ufdd1"
    return mark


def _escaped(mark: str) -> str:
    """As a template writes it that shows tools in ASCII, or as Python's repr."""
    return json.dumps(mark)[1:-1]


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    # As in transformers, on which templates are written: Jinja's own would escape HTML.
    return json.dumps(value, ensure_ascii=ensure_ascii or isinstance(value, Published), **options)


def _raise(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


class _Generation(jinja2.ext.Extension):
    """transformers' {% generation %} block, which marks text for training and renders as it is."""

    tags = {"generation"}

    def parse(self, parser: jinja2.parser.Parser) -> list[jinja2.nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _environment() -> ImmutableSandboxedEnvironment:
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _Generation]
    )
    environment.filters["tojson"] = _to_json
    del environment.filters["random"], environment.globals["lipsum"]
    environment.globals["raise_exception"] = _raise
    environment.globals["strftime_now"] = _FIXED_DAY.strftime
    return environment
