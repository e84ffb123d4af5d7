"""Read an Inspect log, version 2: plain JSON, or a `.eval` archive."""

import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from harness.base import limits
from harness.base.errors import BadInput
from harness.base.generation import Finish, Message, Settings, ToolCall
from harness.core.strict_json import brief
from harness.exchange.transcripts import Foreign, ForeignFile, Log, Transcript, parse_foreign
from harness.suite.model import Suite

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

VERSION = 2

_FINISHES: dict[str, Finish] = {"stop": "stop", "tool_calls": "stop", "max_tokens": "length"}
# With these, inspect-ai 0.3.298 stores the provider's error message as if the model had said it.
_REJECTIONS = {
    "model_length": "the prompt did not fit the model's context",
    "content_filter": "the provider's content filter blocked it",
}
_HEADERS = ("header.json", "_journal/start.json")  # an unfinished archive has only the second


class _Part(Foreign):
    type: str
    text: str = ""
    reasoning: str = ""
    redacted: bool = False

    @model_validator(mode="after")
    def _has_its_text(self) -> Self:
        if self.type == "text" and "text" not in self.model_fields_set:
            raise ValueError("a text part has no 'text'")  # it would be graded as an empty reply
        return self


class _Call(Foreign):
    id: str
    function: str
    arguments: dict[str, Any]


class _Message(Foreign):
    role: Literal["system", "user", "assistant", "tool"]
    content: str | list[_Part]
    tool_calls: list[_Call] | None = None


class _Choice(Foreign):
    stop_reason: str = "unknown"


class _Usage(Foreign):
    input_tokens: int = 0
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None
    output_tokens: int = 0


class _Output(Foreign):
    choices: list[_Choice] = []
    usage: _Usage | None = None
    time: float | None = None
    error: str | None = None


class _Error(Foreign):
    message: str


class _Sample(Foreign):
    id: str | int
    epoch: int
    uuid: str | None = None
    messages: list[_Message] = []
    output: _Output = _Output()
    attachments: dict[str, str] = {}
    error: _Error | None = None
    limit: dict[str, Any] | None = None
    invalidation: dict[str, Any] | None = None
    model_fallbacks: list[Any] | None = None


class _Spec(Foreign):
    model: str
    model_generate_config: dict[str, Any] = {}
    packages: dict[str, str] = {}
    metadata: dict[str, Any] | None = None


class _Plan(Foreign):
    config: dict[str, Any] = {}


class _Header(Foreign):
    version: int
    eval: _Spec
    plan: _Plan = _Plan()


class _Whole(_Header):
    samples: list[Any] | None = None


def read(file: ForeignFile, suite: Suite) -> Log | None:
    with file.path.open("rb") as opened:
        if opened.read(2) == b"PK":
            return _read_archive(file.path, suite.settings)
    if "eval" not in file.data:
        return None
    log = _Whole.parse(file.data, where := str(file.path))
    samples = ((f"{where}, sample {n}", sample) for n, sample in enumerate(log.samples or (), 1))
    return _log(log, samples, where, suite.settings)


def _read_archive(path: Path, settings: Settings) -> Log:
    with _opened(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.TABLE_FILE_BYTES:
            raise _too_large(str(path), limits.TABLE_FILE_BYTES)
        name = next((name for name in _HEADERS if name in archive.namelist()), None)
        if name is None:
            raise BadInput(f"{path} is an archive, but not an Inspect log: it has no header.json.")
        place, header = _member(archive, name, path)
    return _log(_Header.parse(header, place), _archived_samples(path), str(path), settings)


def _archived_samples(path: Path) -> Iterator[tuple[str, Any]]:
    with _opened(path) as archive:
        # A sample that was logged again is there twice, and like Inspect this reads the later.
        for name in dict.fromkeys(archive.namelist()):
            if name.startswith("samples/") and name.endswith(".json"):
                yield _member(archive, name, path)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    damage = (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError, ValueError)
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except (*damage, OSError, OverflowError) as error:
            raise BadInput(f"{path} is a damaged archive ({error}). Copy it again.") from None


def _member(archive: zipfile.ZipFile, name: str, path: Path) -> tuple[str, Any]:
    place, member = f"{path}, {name}", archive.getinfo(name)
    if member.file_size > limits.LINE_BYTES:
        raise _too_large(place, limits.LINE_BYTES)
    if member.compress_type == zipfile.ZIP_LZMA:
        raise BadInput(f"{place} is compressed with LZMA, which Inspect does not write.")
    with archive.open(member) as file:
        # Only a read of a given size bounds what a member with a false size can unpack to.
        return place, parse_foreign(file.read(member.file_size + 1), place)


def _too_large(place: str, limit: int) -> BadInput:
    return BadInput(f"{place} unpacks to more than the limit of {limit // limits.MIB} MiB.")


def _log(
    header: _Header, samples: Iterable[tuple[str, Any]], where: str, settings: Settings
) -> Log:
    if header.version != VERSION:
        raise BadInput(
            f"{where} is an Inspect log of version {header.version}, and this harness reads "
            f"version {VERSION}."
        )
    spec = header.eval
    asked = spec.model_generate_config | header.plan.config
    manifest = (spec.metadata or {}).get("harness_manifest")
    return Log(
        tool="inspect-ai",
        version=spec.packages.get("inspect_ai"),
        transcripts=(
            _transcript(_Sample.parse(sample, place), place, spec.model)
            for place, sample in samples
        ),
        keeps_tool_calls=True,
        manifest=manifest if isinstance(manifest, str) else None,
        warnings=[
            f"The suite sets {key} to {getattr(settings, key)}, and Inspect asked for "
            f"{brief(asked[key]) if asked.get(key) is not None else 'none'}."
            for key in ("temperature", "max_tokens", "seed", *settings.filters)
            if asked.get(key) != getattr(settings, key)
        ],
    )


def _transcript(sample: _Sample, place: str, model: str) -> Transcript:
    def text(content: str) -> str:
        if content.startswith("attachment://"):
            return sample.attachments.get(content.removeprefix("attachment://"), content)
        return content

    def message(stored: _Message) -> Message:
        # An image stands as its type, so that a prompt that held one matches no case.
        pieces = [
            text(part.text) if part.type == "text" else f"[{part.type}]"
            for part in _parts(stored)
            if part.type != "reasoning"
        ]
        calls = [
            ToolCall(id=call.id, name=call.function, arguments=call.arguments)
            for call in stored.tool_calls or ()
        ]
        return Message(role=stored.role, content="".join(pieces), tool_calls=calls or None)

    output = sample.output
    stop = output.choices[0].stop_reason if output.choices else "unknown"
    failure = _failure(sample, stop)
    details: dict[str, Any] = {"finish": _FINISHES.get(stop, "unknown"), "seconds": output.time}
    if not failure:
        thoughts = [text(p.reasoning) for p in _parts(sample.messages[-1]) if not p.redacted]
        details["thinking"] = "".join(thoughts) or None
    if usage := output.usage:
        cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        details["prompt_tokens"] = usage.input_tokens + cached
        details["output_tokens"] = usage.output_tokens
    return Transcript(
        place=place,
        uid=sample.uuid,
        model=model,
        name=str(sample.id),
        repeat=sample.epoch - 1,
        messages=list(map(message, sample.messages)),
        failure=failure,
        details=details,
    )


def _parts(message: _Message) -> list[_Part]:
    content = message.content
    return [_Part(type="text", text=content)] if isinstance(content, str) else content


def _failure(sample: _Sample, stop: str) -> str | None:
    """An error's own text is left out: it may hold an address or a key, and runs get published."""
    if sample.error or sample.output.error:
        return "it ended in an error"
    if sample.limit:
        return "one of Inspect's limits stopped it"
    if sample.invalidation:
        return "it is marked as invalid"
    if sample.model_fallbacks:
        return "another model answered it"
    if not sample.messages or sample.messages[-1].role != "assistant":
        return "it has no reply"
    return _REJECTIONS.get(stop)
