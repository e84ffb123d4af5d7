"""Find a model's weights in Ollama's store on disk. No server is needed."""

import os
import re
from pathlib import Path

from harness.documents import suggest
from harness.errors import BadInput
from harness.weights.cache import Notify, Weights, describe
from harness.weights.checkpoint import read_object
from harness.weights.header import read_header

# A user's own, then those of the Linux install script, distribution packages and the snap.
USUAL_STORES = (
    "~/.ollama/models",
    "/usr/share/ollama/.ollama/models",
    "/var/lib/ollama/.ollama/models",
    "/var/lib/ollama/models",
    "/var/lib/ollama",
    "/var/snap/ollama/common/models",
)
_LAYER = "application/vnd.ollama.image."


def stored_weights(name: str, notify: Notify) -> Weights:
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
    if layers.keys() & {"template", "system", "params", "messages"}:
        notify(f"{spec} uses the chat template inside its weights; its Modelfile does not apply.")
    metadata = read_header(weights.path).metadata
    byte_level = metadata.get("tokenizer.ggml.model") == "gpt2"
    if byte_level and metadata.get("tokenizer.ggml.pre", "default") == "default":
        notify(
            f"{spec} does not name its tokenizer's splitting rule, so it may tokenize JSON "
            "differently from the original model."
        )
    return weights


def _find_manifest(name: str) -> tuple[Path, Path]:
    chosen = os.environ.get("OLLAMA_MODELS")
    stores = [Path(os.path.expanduser(path)) for path in ([chosen] if chosen else USUAL_STORES)]
    wanted = _short_name(name if ":" in name.rpartition("/")[2] else f"{name}:latest")
    known = []
    for store in stores:
        if not os.access(store / "manifests", os.R_OK):
            continue
        for manifest in sorted(store.glob("manifests/*/*/*/*")):
            host, owner, model, tag = manifest.parts[-4:]
            known.append(_short_name(f"{host}/{owner}/{model}:{tag}"))
            if known[-1].casefold() == wanted.casefold():
                return store, manifest
    if known:
        raise BadInput(
            f"Ollama's store has no model {wanted} ({suggest(wanted, known)}). "
            f"To fetch it, run: ollama pull {name}"
        )
    raise BadInput(
        f"No Ollama model can be read in {', '.join(map(str, stores))}. "
        f"Run 'ollama pull {name}', or set OLLAMA_MODELS to the folder that Ollama uses."
    )


def _short_name(name: str) -> str:
    return name.removeprefix("registry.ollama.ai/").removeprefix("library/")


def _layers(manifest: Path) -> dict[str, list[str]]:
    """The digests of each kind of layer."""
    listed = read_object(manifest).get("layers")
    layers: dict[str, list[str]] = {}
    for layer in listed if isinstance(listed, list) else []:
        match layer:
            case {"mediaType": str(kind), "digest": str(digest)} if re.fullmatch(
                "sha256:[0-9a-f]{64}", digest
            ):
                layers.setdefault(kind.removeprefix(_LAYER), []).append(digest)
            case _:
                raise BadInput(f"{manifest} is not an Ollama manifest. Pull the model again.")
    return layers
