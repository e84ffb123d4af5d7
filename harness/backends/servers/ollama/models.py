"""What one of Ollama's models is made of."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harness.backends.servers.ollama.client import Ollama, named
from harness.backends.servers.transport import Rejected, Wire
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import Identity
from harness.base.thoughts import Marks, marks_of
from harness.core.digest import digest_of

OLDEST = (0, 12, 6)  # the first that can be told not to cut a prompt or slide the context
_CONTROL, _ADDED = 3, 4  # GGUF's token types
# The pre-tokenizers for which llama.cpp adds a start token to a file that does not say.
_STARTED = {"llama3", "llama-v3", "llama-bpe", "falcon3", "pixtral", "tekken", "lfm2"}


class _Details(Wire):
    quantization_level: str | None = None
    format: str = ""


class _Shown(Wire):
    modelfile: str = ""
    template: str = ""
    system: str = ""
    parameters: str = ""
    messages: list[Any] | None = None
    details: _Details = _Details()
    model_info: dict[str, Any] | None = None
    capabilities: tuple[str, ...] = ()
    remote_host: str | None = None


@dataclass(frozen=True)
class OllamaModel:
    identity: Identity
    manifest: str
    release: tuple[int, ...]
    architecture: str
    context_limit: int | None
    can_think: bool
    marks: Marks | None
    has_system: bool
    has_messages: bool
    parameters: dict[str, list[str]]  # of the Modelfile. Each has one value, but `stop`
    start_token: str | None  # which the tokenizer adds by itself
    control_tokens: list[str]
    warnings: list[str]


def describe(ollama: Ollama, name: str) -> OllamaModel:
    """Identify the model, or refuse it if nothing about its answers could be confirmed."""
    server = ollama.transport
    try:
        version = ollama.version()
    except Rejected as error:
        raise InfrastructureError(
            f"The server at {server.url.geturl()} is not Ollama ({error.detail}). "
            "Check `host=`; for other servers, use `model='openai:NAME'`."
        ) from None
    release = tuple(int(part) for part in re.findall(r"\d{1,9}", version)[:3])
    if (0, 0, 0) < release < OLDEST:  # a build from source says 0.0.0
        raise BadInput(
            f"Ollama {version} cuts long prompts without saying so. Upgrade to 0.12.6 or later."
        )
    listed = named(name, ollama.installed())
    if listed is None:
        raise BadInput(f"Ollama has no model '{name}'. Install it with: ollama pull {name}")
    shown = server.call("/api/show", _Shown, {"model": name, "verbose": True})
    _refuse_unfit(name, shown)

    info = shown.model_info or {}
    architecture = str(info.get("general.architecture", ""))
    tokens, kinds = (info.get(f"tokenizer.ggml.{key}") or [] for key in ("tokens", "token_type"))
    controls = [
        text for text, kind in zip(tokens, kinds, strict=False) if kind == _CONTROL and text
    ]
    added = [text for text, kind in zip(tokens, kinds, strict=False) if kind == _ADDED]
    weights = re.search(r"^FROM .*sha256[-:]([0-9a-f]{64})", shown.modelfile, re.MULTILINE)
    warnings = []
    if (info.get("tokenizer.ggml.model"), info.get("tokenizer.ggml.pre")) == ("gpt2", "default"):
        warnings.append(
            f"The file of '{name}' names no pre-tokenizer, so text may be split into other tokens "
            "than in training. `ollama create` writes such files from safetensors."
        )
    if shown.details.format == "safetensors":
        weights = None  # FROM could name only one of its many layers
        warnings.append(
            f"'{name}' runs on MLX. It has no one weights file, so its answers cannot be audited."
        )
    return OllamaModel(
        identity=Identity(
            model=f"ollama:{name}",
            runtime="ollama",
            runtime_version=version,
            weights=f"sha256:{weights[1]}" if weights else None,
            weights_bytes=int(listed.size or 0)
            or None,  # with the template and licence: a few KiB more
            quantization=shown.details.quantization_level or None,
            chat_template=digest_of([shown.template, shown.system]),
            build={"modelfile": _modelfile_digest(shown.modelfile)},
        ),
        manifest=listed.digest or "",
        release=release,
        architecture=architecture,
        context_limit=info.get(f"{architecture}.context_length"),
        can_think="thinking" in shown.capabilities,
        marks=marks_of(" ".join([shown.template, *controls, *added])),
        has_system=bool(shown.system),
        has_messages=bool(shown.messages),
        parameters=_parameters(shown.parameters),
        start_token=_start_token(info),
        control_tokens=controls,
        warnings=warnings,
    )


def _parameters(shown: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key, value in re.findall(r"^(\w+) +(.+)$", shown, re.MULTILINE):
        with suppress(ValueError):  # Go quotes a text as JSON does, but for a few escapes
            value = json.loads(value) if value.startswith('"') else value
        found.setdefault(key, []).append(value)
    return found


def _start_token(info: dict[str, Any]) -> str | None:
    model, pre, adds, number, tokens = (
        info.get(f"tokenizer.ggml.{key}")
        for key in ("model", "pre", "add_bos_token", "bos_token_id", "tokens")
    )
    if adds is False or (adds is None and model == "gpt2" and pre not in _STARTED):
        return None
    return str(tokens[number]) if tokens and number in range(len(tokens)) else ""


def _modelfile_digest(text: str) -> str:
    """Equal for equal models. Ollama's own digest also covers the path of its store."""
    lines = re.sub(r"(?m)^(FROM|ADAPTER) .*sha256[-:]", r"\1 ", text).splitlines()
    return digest_of(sorted(line for line in lines if not line.startswith("#")))  # in no set order


def _refuse_unfit(name: str, shown: _Shown) -> None:
    if shown.remote_host:
        raise BadInput(
            f"'{name}' runs in Ollama's cloud, where nothing about it can be confirmed. "
            "Pull a local model, or use `model='openai:NAME', host=URL`."
        )
    if shown.capabilities and "completion" not in shown.capabilities:
        raise BadInput(f"'{name}' cannot generate text. Choose a chat model.")
