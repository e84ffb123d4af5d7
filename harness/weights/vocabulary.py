"""Carry tokenizer.json into a GGUF.

A GGUF only names its rule for splitting text. A wrong name loads and runs, and tokenizes JSON
differently from training, so a rule that is not recognized exactly is refused.
"""

import re
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput, import_extra
from harness.weights.architecture import refuse
from harness.weights.checkpoint import read_object

_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_THREE_DIGITS = _WORDS.replace("DIGITS", r"\p{N}{1,3}")
_ONE_DIGIT = _WORDS.replace("DIGITS", r"\p{N}")

# (splitting steps, whether a word that is in the vocabulary skips the merges): llama.cpp's name
_BYTE_LEVEL_RULES: dict[tuple[tuple[str | None, ...], bool], str] = {
    (("words",), False): "gpt-2",
    (("digits", "words"), False): "smollm",
    ((_THREE_DIGITS, "bytes"), True): "llama-bpe",
    ((_THREE_DIGITS, "bytes"), False): "smaug-bpe",
    ((_ONE_DIGIT, "bytes"), False): "qwen2",
}
_SPACE = "▁"
_MARK_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": _SPACE}
_MARK_START = {"type": "Prepend", "prepend": _SPACE}


def add_vocabulary(writer: Any, folder: Path, size: int, where: str) -> None:
    tokenizer = read_object(folder / "tokenizer.json")
    try:
        _add_tokens(writer, tokenizer, size, where)
        _add_roles(writer, folder, size)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise BadInput(
            f"{where}: its tokenizer files are not as transformers writes them ({error!r}). "
            "Download them again."
        ) from None


def _add_tokens(writer: Any, tokenizer: dict[str, Any], size: int, where: str) -> None:
    kinds = import_extra("gguf", "llama").TokenType
    model = tokenizer["model"]
    if model.get("type") != "BPE":
        refuse(where, "its tokenizer is not BPE")
    pieces = model.get("byte_fallback", False)  # SentencePiece's style, as in Llama 2 and Mistral
    entries = {
        index: (text, kinds.BYTE if pieces and re.fullmatch("<0x..>", text) else kinds.NORMAL)
        for text, index in model["vocab"].items()
    }
    for added in tokenizer.get("added_tokens", []):
        kind = kinds.CONTROL if added["special"] else kinds.USER_DEFINED
        entries[added["id"]] = (added["content"], kind)
    if max(entries) >= size:
        refuse(where, f"its tokenizer has more tokens than the model's {size}")
    tokens = [entries.get(index, (f"[PAD{index}]", kinds.UNUSED)) for index in range(size)]
    merges = [pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"]]

    if pieces:
        writer.add_tokenizer_model("llama")
        writer.add_add_space_prefix(_marks_start(tokenizer, where))
        # llama.cpp joins the pair whose result scores highest, so an early merge scores high.
        ranks = {left + right: rank for rank, (left, right) in reversed(list(enumerate(merges)))}
        writer.add_token_scores([-float(ranks.get(text, len(merges))) for text, _ in tokens])
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(_byte_level_rule(tokenizer, where))
        writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([int(kind) for _, kind in tokens])


def _add_roles(writer: Any, folder: Path, size: int) -> None:
    """Which tokens start and end a text, and the chat template."""
    roles = import_extra("gguf", "llama").SpecialVocab(folder, n_vocab=size)
    roles.add_special_token.setdefault("bos", False)  # llama.cpp's default varies by tokenizer
    if (path := folder / "generation_config.json").exists():
        stated = read_object(path).get("eos_token_id")
        ends = stated if isinstance(stated, list) else [stated]
        others = [end for end in ends if end not in (None, roles.special_token_ids.get("eos"))]
        roles.special_token_ids |= dict(zip(("eot", "eom"), others, strict=False))
    roles.add_to_gguf(writer, quiet=True)


def _steps(stage: dict[str, Any] | None) -> list[dict[str, Any]]:
    if stage and stage["type"] == "Sequence":
        return list(stage.get("pretokenizers") or stage.get("normalizers") or [])
    return [stage] if stage else []


def _byte_level_rule(tokenizer: dict[str, Any], where: str) -> str:
    steps = tuple(map(_step_name, _steps(tokenizer.get("pre_tokenizer"))))
    rule = _BYTE_LEVEL_RULES.get((steps, bool(tokenizer["model"].get("ignore_merges"))))
    # llama.cpp does not apply Qwen's NFC, which matters only for text with combining accents.
    if rule is None or _steps(tokenizer.get("normalizer")) not in ([], [{"type": "NFC"}]):
        refuse(where, "its tokenizer splits text by a rule that harness does not know")
    return rule


def _step_name(step: dict[str, Any]) -> str | None:
    match step:
        case {"type": "ByteLevel", "add_prefix_space": False}:
            return "words" if step.get("use_regex", True) else "bytes"
        case {"type": "Digits", "individual_digits": True}:
            return "digits"
        case {"type": "Split", "behavior": "Isolated", "invert": False, "pattern": {"Regex": rule}}:
            return str(rule)
        # Keeping only the matches is the same, as every rule known here matches all of a text.
        case {"type": "Split", "behavior": "Removed", "invert": True, "pattern": {"Regex": rule}}:
            return str(rule)
    return None


def _marks_start(tokenizer: dict[str, Any], where: str) -> bool:
    """Whether a SentencePiece-style tokenizer puts a space before the text."""
    steps = _steps(tokenizer.get("normalizer")) + _steps(tokenizer.get("pre_tokenizer"))
    if steps in ([_MARK_START, _MARK_SPACES], [_MARK_SPACES]):
        return _MARK_START in steps
    match steps:
        case [{"type": "Metaspace", "split": False, "prepend_scheme": scheme}]:
            return bool(scheme != "never")
    refuse(where, "its tokenizer splits text by a rule that harness does not know")
