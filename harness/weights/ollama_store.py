"""Find a model's weights in Ollama's store on disk. No server is needed."""

import logging
import os
import re
from pathlib import Path

from harness.base.documents import suggest
from harness.base.errors import BadInput
from harness.weights.cache import Weights, describe
from harness.weights.checkpoint import read_object
from harness.weights.header import Header, read_header

log = logging.getLogger(__name__)

# A user's own, then those of the Linux install script, distribution packages and the snap.
USUAL_STORES = (
    "~/.ollama/models",
    "/usr/share/ollama/.ollama/models",
    "/var/lib/ollama/.ollama/models",
    "/var/lib/ollama/models",
    "/var/lib/ollama",
    "/var/snap/ollama/common/models",
)
_OWN_ARCHITECTURES = (
    *("gptoss", "olmo3", "qwen25vl", "deepseekocr", "glmocr", "glm4moelite", "nemotron_h_omni"),
)
_OWN_KEYS = re.compile(
    r"\w+\.(mm\..+|rope\.(global|local|swa)\..+|rope\.scaling(_beta|\.beta_(fast|slow)))"
)
# After the architecture. llama.cpp keeps image and sound encoders in a file of their own.
_OWN_TENSORS = re.compile(
    r"(gemma|mistral|qwen|llama4)\w* (v|a|mm|model\.vision_tower)\..+|\w+ mtp\..+"
    r"|qwen\w+ .+\.ssm_dt|lfm2 output_norm\.weight|laguna .+\.attn_g\.weight"
)
_DIGEST = re.compile("sha256:[0-9a-f]{64}")
_LAYER = "application/vnd.ollama.image."


def require_stored(name: str) -> None:
    _find_manifest(name)


def stored_weights(name: str, *, former: bool = False) -> Weights:
    """`former` takes what releases up to 0.2 took, so that their runs can be replayed."""
    spec = f"ollama-store:{name}"
    store, manifest = _find_manifest(name)
    layers = _layers(manifest)
    if "adapter" in layers or len(layers.get("model", [])) != 1:
        raise BadInput(
            f"{spec} is not one GGUF file: it has an adapter, or its weights are stored another "
            f"way. Run it through the server, as ollama:{name}."
        )
    digest = layers["model"][0]
    weights = describe(store / "blobs" / digest.replace(":", "-"), spec)
    if weights.digest != digest:
        raise BadInput(
            f"{weights.path} is corrupt: its digest is {weights.digest}. "
            f"Run 'ollama rm {name}' and pull the model again."
        )
    if not former and (sign := _ollamas_own(read_header(weights.path))):
        raise BadInput(
            f"{spec} is a file that Ollama corrects as it loads it ({sign}), and llama.cpp alone "
            "would fail or compute another model. Use a GGUF from the Hub, as "
            f"hf:ORG/REPO-GGUF:Q4_K_M, or run it through the server, as ollama:{name}."
        )
    if layers.keys() & {"template", "system", "params", "messages"}:
        log.warning(
            f"{spec} uses the chat template inside its weights; its Modelfile does not apply."
        )
    return weights


def _ollamas_own(header: Header) -> str | None:
    """The sign that a file needs the patches in Ollama's llama/compat, which we do not carry."""
    metadata = header.metadata
    family = metadata.get("general.architecture")
    if family in _OWN_ARCHITECTURES:
        return f"its architecture is {family}"
    for key in sorted(metadata):
        if _OWN_KEYS.fullmatch(key):
            return f"it has the key {key}"
    for tensor in sorted(header.tensors):
        if _OWN_TENSORS.fullmatch(f"{family} {tensor}"):
            return f"it has the tensor {tensor}"
    kind = metadata.get("tokenizer.ggml.model")
    if family == "gemma4" and kind == "llama":
        return "its tokenizer is named as SentencePiece"
    unnamed = kind == "gpt2" and metadata.get("tokenizer.ggml.pre", "") in ("", "default")
    if unnamed and "<|start_header_id|>" in str(metadata.get("tokenizer.chat_template")):
        return "it does not name Llama 3's rule for splitting text"
    return None


def _find_manifest(name: str) -> tuple[Path, Path]:
    chosen = os.environ.get("OLLAMA_MODELS")
    stores = [Path(os.path.expanduser(path)) for path in ([chosen] if chosen else USUAL_STORES)]
    wanted = _short_name(name if ":" in name.rpartition("/")[2] else f"{name}:latest")
    known = []
    for store in stores:
        # The newer layout first: the entry that an upgrade left in the older one may be stale.
        for layout in ("manifests-v2", "manifests"):
            readable = os.access(store / layout, os.R_OK)
            for manifest in sorted(store.glob(f"{layout}/*/*/*/*")) if readable else ():
                host, owner, model, tag = manifest.parts[-4:]
                known.append(_short_name(f"{host}/{owner}/{model}:{tag}"))
                if known[-1].casefold() == wanted.casefold():
                    return store, _for_llama_cpp(manifest, store, name)
    if known:
        raise BadInput(
            f"Ollama's store has no model {wanted} ({suggest(wanted, sorted(set(known)))}). "
            f"To fetch it, run: ollama pull {name}"
        )
    raise BadInput(
        f"No Ollama model can be read in {', '.join(map(str, stores))}. "
        f"Run 'ollama pull {name}', or set OLLAMA_MODELS to the folder that Ollama uses."
    )


def _for_llama_cpp(manifest: Path, store: Path, name: str) -> Path:
    """From 0.40 a name may stand for a list of manifests, one for each runner."""
    listed = read_object(manifest).get("manifests")
    if not isinstance(listed, list):
        return manifest
    for runner in ("llamacpp", "ggml"):
        for entry in listed:
            match entry:
                case {"digest": str(digest), "runner": found} if found == runner:
                    blob = store / "blobs" / digest.replace(":", "-")
                    if _DIGEST.fullmatch(digest) and blob.exists():
                        return blob
    raise BadInput(
        f"Ollama's store has no GGUF of {name}; it may have the MLX form alone. Run it through "
        f"the server, as ollama:{name}."
    )


def _short_name(name: str) -> str:
    return re.sub(r"^((registry\.ollama\.ai|ollama\.com)/)?(library/)?", "", name)


def _layers(manifest: Path) -> dict[str, list[str]]:
    """The digests of each kind of layer."""
    listed = read_object(manifest).get("layers")
    layers: dict[str, list[str]] = {}
    for layer in listed if isinstance(listed, list) else []:
        match layer:
            case {"mediaType": str(kind), "digest": str(digest)} if _DIGEST.fullmatch(digest):
                layers.setdefault(kind.removeprefix(_LAYER), []).append(digest)
            case _:
                raise BadInput(f"{manifest} is not an Ollama manifest. Pull the model again.")
    return layers
