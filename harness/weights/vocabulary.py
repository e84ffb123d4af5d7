"""Carry a tokenizer into a GGUF.

A GGUF only names its rule for splitting text. A wrong name loads and runs, and tokenizes JSON
differently from training, so a rule that is not recognized exactly is refused.
"""

import itertools
import json
import re
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput, import_extra
from harness.core.strict_json import brief
from harness.weights.architecture import refuse
from harness.weights.checkpoint import read_object
from harness.weights.reading import KEY, Reading
from harness.weights.tokenizer import Json, Tokenizer, read_tokenizer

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
_NFC = {"type": "NFC"}
_WRITES_START = re.compile(r"\{\{-?\s*bos_token\b")


def add_vocabulary(writer: Any, folder: Path, size: int, where: str, *, former: bool) -> None:
    try:
        if former:
            definition = read_object(folder / "tokenizer.json")
            _add_tokens(writer, definition, size, where, own_spaces=False)
            _roles(folder, size).add_to_gguf(writer, quiet=True)
            return
        tokenizer = read_tokenizer(folder, size, where)
        roles = _corrected(_roles(folder, size), tokenizer, size)
        reading = _reading(tokenizer, roles.special_token_ids, where)
        _add_tokens(writer, tokenizer.definition, size, where, own_spaces=bool(reading.space))
        roles.add_to_gguf(writer, quiet=True)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise BadInput(
            f"{where}: its tokenizer files are not as transformers writes them ({error!r}). "
            "Download them again."
        ) from None
    if tokenizer.suppressed:
        writer.add_array("tokenizer.ggml.suppress_tokens", tokenizer.suppressed)
    if reading != Reading():
        writer.add_string(KEY, json.dumps(reading.model_dump(exclude_defaults=True)))


def _add_tokens(writer: Any, tokenizer: Json, size: int, where: str, *, own_spaces: bool) -> None:
    kinds = import_extra("gguf", "llama").TokenType
    model = tokenizer["model"]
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
        writer.add_add_space_prefix(_spaces(tokenizer, where) != "never" and not own_spaces)
        # llama.cpp joins the pair whose result scores highest, so an early merge scores high.
        ranks = {left + right: rank for rank, (left, right) in reversed(list(enumerate(merges)))}
        writer.add_token_scores([-float(ranks.get(text, len(merges))) for text, _ in tokens])
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(_byte_level_rule(tokenizer, where))
        writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([int(kind) for _, kind in tokens])


def _roles(folder: Path, size: int) -> Any:
    """Which tokens start and end a text, and the chat template, as llama.cpp's package sees it."""
    roles = import_extra("gguf", "llama").SpecialVocab(folder, n_vocab=size)
    roles.add_special_token.setdefault("bos", False)  # llama.cpp's default varies by tokenizer
    if (path := folder / "generation_config.json").exists():
        stated = read_object(path).get("eos_token_id")
        ends = stated if isinstance(stated, list) else [stated]
        others = [end for end in ends if end not in (None, roles.special_token_ids.get("eos"))]
        roles.special_token_ids |= dict(zip(("eot", "eom"), others, strict=False))
    return roles


def _corrected(roles: Any, tokenizer: Tokenizer, size: int) -> Any:
    """Only what transformers sees otherwise is changed, so most models keep their digests."""
    ids = {role: token for role, token in roles.special_token_ids.items() if 0 <= token < size}
    for role in ("bos", "eos"):
        if (token := tokenizer.id_of(tokenizer.names.get(f"{role}_token"))) is not None:
            ids[role] = token
    if "eos" not in ids and tokenizer.ends:  # or llama.cpp would take some fixed id for it
        ids["eos"] = tokenizer.ends[0]
    roles.special_token_ids = ids
    roles.add_special_token["bos"] = tokenizer.adds_start
    named = [{"name": name, "template": text} for name, text in tokenizer.templates.items()]
    roles.chat_template = named or None
    return roles


def _reading(tokenizer: Tokenizer, ids: dict[str, int], where: str) -> Reading:
    definition = tokenizer.definition
    added = {token["id"]: token for token in definition["added_tokens"]}
    pieces = definition["model"].get("byte_fallback")
    if pieces and definition["model"].get("ignore_merges"):
        refuse(where, "its tokenizer sets both byte_fallback and ignore_merges")
    # A normalizer that marks spaces would also mark them in such a token's own spelling.
    flags = ["single_word", *(["normalized"] if pieces and definition.get("normalizer") else [])]
    for token, flag in itertools.product(added.values(), flags):
        if token.get(flag):
            refuse(where, f"its added token {brief(token['content'])} sets {flag}")

    # llama.cpp has room for three end tokens, and the engine takes the last two if they are added.
    known = {ids.get("eos"), *(ids[role] for role in ("eot", "eom") if ids.get(role) in added)}
    templates = tokenizer.templates.values()
    given = {
        f"{role}_token": added.get(ids.get(role), {}).get("content") for role in ("bos", "eos")
    }
    # With no id in the file, llama.cpp gives the template some other token's spelling.
    differing = {
        name for name, text in given.items() if not text or text != tokenizer.names.get(name)
    }
    differing |= tokenizer.names.keys() - given.keys()
    spaces: Any = _spaces(definition, where) if pieces else None
    return Reading(
        ends=sorted(set(tokenizer.ends) - known),
        strip_before=sorted(index for index, token in added.items() if token.get("lstrip")),
        strip_after=sorted(index for index, token in added.items() if token.get("rstrip")),
        nfc=_steps(definition.get("normalizer")) == [_NFC],
        space=spaces if spaces in ("always", "first") else None,
        names={
            name: tokenizer.names.get(name)
            for name in sorted(differing)
            if any(name in template for template in templates)
        },
        starts_chat=not tokenizer.adds_start or all(map(_WRITES_START.match, templates)),
    )


def _steps(stage: Json | None) -> list[Json]:
    if stage and stage["type"] == "Sequence":
        return list(stage.get("pretokenizers") or stage.get("normalizers") or [])
    return [stage] if stage else []


def _byte_level_rule(tokenizer: Json, where: str) -> str:
    steps = tuple(map(_step_name, _steps(tokenizer.get("pre_tokenizer"))))
    rule = _BYTE_LEVEL_RULES.get((steps, bool(tokenizer["model"].get("ignore_merges"))))
    if rule is None or _steps(tokenizer.get("normalizer")) not in ([], [_NFC]):
        refuse(where, "its tokenizer splits text by a rule that harness does not know")
    return rule


def _step_name(step: Json) -> str | None:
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


def _spaces(tokenizer: Json, where: str) -> str:
    """Where a SentencePiece-style tokenizer puts a space before a text, in Metaspace's words."""
    steps = _steps(tokenizer.get("normalizer")) + _steps(tokenizer.get("pre_tokenizer"))
    if steps in ([_MARK_START, _MARK_SPACES], [_MARK_SPACES]):
        return "even before a space" if _MARK_START in steps else "never"  # as llama.cpp does
    match steps:
        case [{"type": "Metaspace", "replacement": "▁", "split": False, "prepend_scheme": scheme}]:
            return str(scheme)
    refuse(where, "its tokenizer splits text by a rule that harness does not know")
