"""Where Ollama is, which models it has, and what one of them is made of."""

import json
import os
import re
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from urllib.parse import SplitResult

from harness.backends.servers.address import parse_address
from harness.backends.servers.listings import Version
from harness.backends.servers.transport import Rejected, Transport, Wire
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import Identity
from harness.core.digest import digest_of

DEFAULT_PORT = 11434
OLDEST = (0, 12, 6)  # the first that can be told not to cut a prompt or slide the context
QUICK_SECONDS = 2.0
_CONTROL = 3  # GGUF's token type


class _Details(Wire):
    quantization_level: str | None = None
    format: str = ""


class Listed(Wire):
    name: str
    digest: str  # of the manifest: weights, template and parameters together
    size: int = 0
    size_vram: int = 0
    context_length: int | None = None
    details: _Details = _Details()


class _Listing(Wire):
    models: list[Listed] | None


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
    has_system: bool
    sets_typical_p: bool
    adds_start_token: bool
    control_tokens: list[str]
    end_markers: list[str]
    warnings: list[str]


def ollama_address(host: str | None) -> SplitResult:
    return parse_address(host or os.environ.get("OLLAMA_HOST") or "127.0.0.1", DEFAULT_PORT)


def server_version(host: str | None) -> str:
    """Raises InfrastructureError, within seconds, if no Ollama answers."""
    with closing(Transport(ollama_address(host), "Ollama", QUICK_SECONDS, retry=False)) as server:
        return version_of(server)


def installed_models(host: str | None) -> list[Listed]:
    """Raises InfrastructureError, within seconds, if no Ollama answers."""
    with closing(Transport(ollama_address(host), "Ollama", 10, retry=False)) as server:
        return server.call("/api/tags", _Listing).models or []


def version_of(server: Transport) -> str:
    return server.call("/api/version", Version).version


def find(server: Transport, listing: str, name: str) -> Listed | None:
    """The model's entry in /api/tags (installed) or /api/ps (loaded)."""
    wanted = name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    wanted += "" if ":" in wanted.rpartition("/")[2] else ":latest"
    entries = server.call(f"/api/{listing}", _Listing).models or []
    return next((entry for entry in entries if entry.name.lower() == wanted), None)


def describe(server: Transport, name: str) -> OllamaModel:
    """Identify the model, or refuse it if its answers would not be to our prompts alone."""
    try:
        version = version_of(server)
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
    listed = find(server, "tags", name)
    if listed is None:
        raise BadInput(f"Ollama has no model '{name}'. Install it with: ollama pull {name}")
    # The client's show() drops `system` and `messages`, and cannot ask for the vocabulary.
    shown = server.call("/api/show", _Shown, {"model": name, "verbose": True})
    _refuse_unfit(name, shown)

    info = shown.model_info or {}
    architecture = str(info.get("general.architecture", ""))
    tokens, kinds = (info.get(f"tokenizer.ggml.{key}") or [] for key in ("tokens", "token_type"))
    controls = [
        text for text, kind in zip(tokens, kinds, strict=False) if kind == _CONTROL and text
    ]
    stops = re.findall(r'^stop\s+(".*")$', shown.parameters, re.MULTILINE)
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
            weights_bytes=listed.size or None,  # with the template and licence: a few KiB more
            quantization=shown.details.quantization_level or None,
            chat_template=digest_of([shown.template, shown.system]),
            build={"modelfile": _modelfile_digest(shown.modelfile)},
        ),
        manifest=listed.digest,
        release=release,
        architecture=architecture,
        context_limit=info.get(f"{architecture}.context_length"),
        can_think="thinking" in shown.capabilities,
        has_system=bool(shown.system),
        sets_typical_p=bool(re.search(r"^typical_p\s", shown.parameters, re.MULTILINE)),
        adds_start_token=bool(info.get("tokenizer.ggml.add_bos_token", True)),
        control_tokens=controls,
        # Any other stop text would cut an answer short and call it finished.
        end_markers=[text for text in controls if json.dumps(text, ensure_ascii=False) in stops],
        warnings=warnings,
    )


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
    if shown.messages:
        raise BadInput(
            f"The Modelfile of '{name}' has MESSAGE lines, which Ollama would put before every "
            "case. Create the model again without them."
        )
