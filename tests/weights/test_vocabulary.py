"""llama.cpp must read our GGUF's vocabulary as the `tokenizers` library reads tokenizer.json."""

import json
import random

import pytest
from llama_cpp import Llama
from tokenizers import Tokenizer

from harness.base.errors import BadInput
from harness.weights.header import read_header
from tests.weights.checkpoints import BYTE_LEVEL, byte_tokenizer, special, write_checkpoint

TEXTS = [
    '{"a": 1, "b": "x"}',
    '{"verified_received_cents": 125000, "evidence_ids": ["E-007", "E-12"], "ok": null}',
    '{\n  "nested": {\n\t"list": [1.5e-3, -0.25, true]\n  }\n}\n',
    "00072 4.700 9007199254740993 1,250.00 2024-02-29T13:05:59Z ½ ²",
    "José's crème brûlée à São Paulo: naïve Ångström, Łódź, İstanbul, straße",
    "cafe\u0301 — “quoted” … 日本語 العربية 😀👍🏽",
    "It's what they'LL say; we've   three spaces\r\n\r\nand the rest  ",
    "for (i = 0; i < n; i++) { total += x[i]; } // then there",
]
PIECES = [*"  \n\t\"'{}[]:,.-0123456789éñßü€", "the", "'s", "Id", "true", "er"]
RANDOM = random.Random(3)
TEXTS += ["".join(RANDOM.choices(PIECES, k=RANDOM.randint(1, 24))) for _ in range(300)]


def disagreements(gguf, tokenizer_file, texts=TEXTS):
    theirs = Tokenizer.from_file(str(tokenizer_file)).compile()
    ours = Llama(str(gguf), vocab_only=True, verbose=False)
    return [
        text
        for text in texts
        if ours.tokenize(text.encode(), special=True) != list(theirs.encode(text).ids)
    ]


def test_the_real_model_tokenizes_json_digits_and_accents_as_the_original(gguf, original):
    chat = "<|im_start|>user\nPay 12.50?<|im_end|>\n<|im_start|>assistant\n"
    assert disagreements(gguf("Q8_0"), original / "tokenizer.json", [*TEXTS, chat]) == []


def split_by(digits, behavior="Isolated"):
    rule = (
        rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{digits}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    split = {"type": "Split", "pattern": {"Regex": rule}, "behavior": behavior}
    split["invert"] = behavior == "Removed"
    return {"type": "Sequence", "pretokenizers": [split, BYTE_LEVEL | {"use_regex": False}]}


@pytest.mark.parametrize(
    ("rule", "splitter", "whole_words"),
    [
        ("gpt-2", BYTE_LEVEL | {"use_regex": True}, False),
        ("llama-bpe", split_by(r"\p{N}{1,3}"), True),
        ("smaug-bpe", split_by(r"\p{N}{1,3}"), False),
        ("smaug-bpe", split_by(r"\p{N}{1,3}", "Removed"), False),
        ("qwen2", split_by(r"\p{N}"), False),
    ],
)
def test_each_known_splitting_rule_matches(rule, splitter, whole_words, tmp_path, resolve):
    tokenizer = byte_tokenizer() | {"pre_tokenizer": splitter}
    model = tokenizer["model"]
    # Merges across digits, spaces and punctuation, so that each rule gives other tokens.
    merges = [*zip("012345678", "123456789", strict=True), *zip('Ġ".Ċ:', '"tĊĊĠ', strict=True)]
    model["merges"] += merges
    model["ignore_merges"] = whole_words
    for text in [*map("".join, merges), "true"]:
        model["vocab"][text] = len(model["vocab"])
    write_checkpoint(tmp_path / "m", tokenizer=tokenizer)
    path = resolve(f"{tmp_path / 'm'}:F16").path
    assert read_header(path).metadata["tokenizer.ggml.pre"] == rule
    assert disagreements(path, tmp_path / "m/tokenizer.json") == []


def test_a_sentencepiece_style_tokenizer_matches(tmp_path, resolve):
    merges = ["h e", "e r", "▁ t", "t h", "▁t he", "▁ ▁", "r e", "t r"]
    texts = ["<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁theré"]
    # In reverse, so that a token's id says nothing about its merge's rank.
    texts += [merge.replace(" ", "") for merge in reversed(merges)]
    marks = [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]
    vocab = {text: index for index, text in enumerate(texts)}
    tokenizer = {
        "added_tokens": special("<s>", "</s>"),
        "normalizer": {"type": "Sequence", "normalizers": marks},
        "model": {"type": "BPE", "byte_fallback": True, "vocab": vocab, "merges": merges},
    }
    write_checkpoint(tmp_path / "m", tokenizer=tokenizer)
    path = resolve(f"{tmp_path / 'm'}:F16").path
    assert disagreements(path, tmp_path / "m/tokenizer.json") == []


@pytest.mark.parametrize(
    "change", [{"pre_tokenizer": split_by(r"\p{N}{1,2}")}, {"normalizer": {"type": "Lowercase"}}]
)
def test_an_unknown_rule_is_refused_rather_than_guessed(change, tiny, resolve):
    (tiny / "tokenizer.json").write_text(json.dumps(byte_tokenizer() | change), "utf-8")
    with pytest.raises(BadInput, match="rule that harness does not know"):
        resolve(f"{tiny}:F16")
