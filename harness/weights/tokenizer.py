"""A folder's tokenizer as transformers 5.27 puts it together from its several files.

tokenizer.json alone says how text is split. transformers rebuilds that rule for some classes, and
so loses SmolLM2's rule for digits, with which the model was trained.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput
from harness.core.strict_json import brief
from harness.weights.architecture import refuse
from harness.weights.checkpoint import MORE_TEMPLATES, read_object

Json = dict[str, Any]

_SET_BY_CLASS = {
    "LlamaTokenizer": {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"},
    "GPT2Tokenizer": dict.fromkeys(("unk_token", "bos_token", "eos_token"), "<|endoftext|>"),
    "Qwen2Tokenizer": dict.fromkeys(("unk_token", "pad_token", "eos_token"), "<|endoftext|>"),
}
_UNSUPPORTED = ("split_special_tokens", "fix_mistral_regex", "fast_tokenizer_files")
_UNSUPPORTED_BPE = ("dropout", "continuing_subword_prefix", "end_of_word_suffix")
# Samplers, penalties and lengths are not among these: a suite's settings decide them.
_UNSUPPORTED_GENERATION = (
    *("begin_suppress_tokens", "bad_words_ids", "sequence_bias", "stop_strings"),
    *("forced_bos_token_id", "forced_eos_token_id", "token_healing"),
)


@dataclass(frozen=True)
class Tokenizer:
    definition: Json  # tokenizer.json, with what the other files add to it
    names: dict[str, str]  # bos_token and the like
    templates: dict[str, str]
    adds_start: bool  # to a text that is not a chat
    ends: list[int]
    suppressed: list[int]

    def id_of(self, text: str | None) -> int | None:
        added = self.definition["added_tokens"]
        return next((token["id"] for token in added if token["content"] == text), None)


def read_tokenizer(folder: Path, size: int, where: str) -> Tokenizer:
    """For a model with `size` tokens."""
    definition, config = (read_object(folder / name) for name in ("tokenizer.json", "config.json"))
    if definition["model"].get("type") != "BPE":
        refuse(where, "its tokenizer is not BPE")
    settings = _optional(folder / "tokenizer_config.json")
    if "added_tokens_decoder" not in settings:  # which replaced these two files
        settings |= _optional(folder / "special_tokens_map.json")
        listed = _optional(folder / "added_tokens.json")
        own = {token["content"] for token in definition.get("added_tokens", [])}
        settings["added_tokens_decoder"] = {
            index: {"content": text} for text, index in listed.items() if text not in own
        }
    _refuse_any(_UNSUPPORTED, settings, "tokenizer_config.json", where)
    _refuse_any(_UNSUPPORTED_BPE, definition["model"], "tokenizer.json", where)

    kind = _class_of(settings, config)
    if not definition["model"].get("byte_fallback"):
        _refuse_any(("add_prefix_space",), settings, "tokenizer_config.json", where)
    elif kind == "LlamaTokenizer":
        definition |= {"normalizer": None, "pre_tokenizer": _llamas_spaces(settings)}
    names, special = _named_tokens(_SET_BY_CLASS.get(kind, {}) | settings)
    templates = _templates(folder, settings)
    written = "".join(templates.values())
    written += "".join(text for name, text in names.items() if name in written)
    definition["added_tokens"] = _added_tokens(definition, settings, special, written, size, where)

    generation = config
    if (path := folder / "generation_config.json").exists():
        generation = read_object(path)
        _refuse_any(_UNSUPPORTED_GENERATION, generation, path.name, where)
    ends = _ids(generation.get("eos_token_id"), size)
    suppressed = _ids(generation.get("suppress_tokens"), size)
    adds_start = _adds_start(definition, names, where)
    return Tokenizer(definition, names, templates, adds_start, ends, suppressed)


def _optional(path: Path) -> Json:
    return read_object(path) if path.exists() else {}


def _refuse_any(keys: tuple[str, ...], stated: Json, file: str, where: str) -> None:
    for key in keys:
        if stated.get(key):
            refuse(where, f"its {file} sets {key} to {brief(stated[key])}")


def _ids(stated: Any, size: int) -> list[int]:
    """A token that the model does not have is never written."""
    listed = stated if isinstance(stated, list) else [stated]
    return [token for token in listed if token is not None and 0 <= token < size]


def _class_of(settings: Json, config: Json) -> str:
    family = str(config.get("model_type"))
    if family == "qwen2":
        return "Qwen2Tokenizer"
    if family.startswith(("mistral", "granite")):  # their stated class is passed over
        return ""
    usual = "Qwen2Tokenizer" if family == "qwen3" else ""
    stated = settings.get("tokenizer_class") or config.get("tokenizer_class") or usual
    return str(stated).removesuffix("Fast")


def _llamas_spaces(settings: Json) -> Json:
    scheme = "always" if settings.get("legacy") else "first"
    if settings.get("add_prefix_space") is False:
        scheme = "never"
    return {"type": "Metaspace", "replacement": "▁", "split": False, "prepend_scheme": scheme}


def _named_tokens(settings: Json) -> tuple[dict[str, str], list[Json]]:
    """The spelling of each token that has a name, and all that are declared special."""
    unnamed = settings.get("extra_special_tokens") or settings.get("additional_special_tokens")
    named = {key: value for key, value in settings.items() if key.endswith("_token")}
    if isinstance(unnamed, dict):
        named, unnamed = named | unnamed, []
    tokens = {key: _special(value) for key, value in named.items() if isinstance(value, str | dict)}
    names = {key: token["content"] for key, token in tokens.items()}
    return names, [*tokens.values(), *map(_special, unnamed or [])]


def _special(token: str | Json) -> Json:
    return ({"content": token} if isinstance(token, str) else token) | {"special": True}


def _added_tokens(
    definition: Json, settings: Json, special: list[Json], written: str, size: int, where: str
) -> list[Json]:
    vocabulary = definition["model"]["vocab"]
    added = {token["content"]: token for token in definition.get("added_tokens", [])}
    decoder = {int(index): token for index, token in settings["added_tokens_decoder"].items()}
    stated = [token | {"id": index} for index, token in sorted(decoder.items())]
    known = {*added, *(token["content"] for token in stated)}
    free = max([len(vocabulary), *(token["id"] + 1 for token in added.values())])
    for token in [*stated, *(token for token in special if token["content"] not in known)]:
        text = token["content"]
        index = added[text]["id"] if text in added else vocabulary.get(text, free)
        free = max(free, index + 1)
        if index >= size and text not in written:  # as a padding token often is
            continue
        if token.get("id", index) != index:
            refuse(where, f"its files give the added token {brief(text)} two different ids")
        added[text] = {"special": False} | token | {"id": index}
    return list(added.values())


def _templates(folder: Path, settings: Json) -> dict[str, str]:
    """By name. Files come before the key that they replaced."""
    paths = {path.stem: path for path in sorted((folder / MORE_TEMPLATES).glob("*.jinja"))}
    if (path := folder / "chat_template.jinja").exists():
        paths = {"default": path} | paths
    try:
        if paths:
            return {name: path.read_text("utf-8") for name, path in paths.items()}
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
    stated = settings.get("chat_template")
    match stated or _optional(folder / "chat_template.json").get("chat_template"):
        case str(template):
            return {"default": template}
        case list(entries):
            return {entry["name"]: entry["template"] for entry in entries}
        case dict(templates):
            return templates
    return {}


def _adds_start(definition: Json, names: dict[str, str], where: str) -> bool:
    """The post-processor decides. add_bos_token counted only before transformers 5."""
    processor = definition.get("post_processor") or {}
    before = []
    for step in processor.get("processors", [processor]):
        if step.get("type") not in (None, "ByteLevel", "TemplateProcessing"):
            refuse(where, f"its tokenizer's post-processor is {brief(step['type'])}")
        for part in step.get("single", []):
            if "SpecialToken" not in part:
                break
            before.append(part["SpecialToken"]["id"])
    if before not in ([], [names.get("bos_token")]):
        refuse(
            where, f"its tokenizer begins a text with {brief(before)}, which is not its bos_token"
        )
    return bool(before)
