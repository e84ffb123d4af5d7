"""Whatever in a folder decides transformers' tokens decides ours, or is refused by name."""

import json
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness.backends.llama.binding.model import LlamaModel
from harness.backends.llama.text.prompt import Prompter
from harness.base.errors import BadInput
from harness.base.generation import Message, Request
from harness.weights import ModelSpec, resolve_weights
from tests.support.runtimes import missing
from tests.weights.checkpoints import BYTE_LEVEL, byte_tokenizer, special, write_checkpoint

PEER = Path(__file__).parents[2] / ".tools/peers/bin/python"
TEXTS = ["the 12 others", " there \n", "cafe\u0301 é\u00a0", '{"a":  [1]}\n\n', "x"]
BODY = "{{ messages[0].content }}"
SETTINGS = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "eos_token": "</s>"}
SETTINGS |= {"chat_template": f"<s>[{BODY}</s>\n]"}
NEXT = len(byte_tokenizer()["model"]["vocab"])
STARTS = {
    "type": "TemplateProcessing",
    "single": [
        {"SpecialToken": {"id": "<s>", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ],
    "pair": [],
    "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}},
}


def added(*texts, **flags):
    more = [token | {"id": NEXT + token["id"]} | flags for token in special(*texts)]
    return {"added_tokens": special("<s>", "</s>") + more}


def decoder(index, text, **flags):
    return {"added_tokens_decoder": {index: {"content": text, "normalized": False, **flags}}}


def pieces(scheme=None):
    """SentencePiece's style: with a normalizer, as in Llama 2, or with Metaspace's `scheme`."""
    merges = ["h e", "▁ t", "▁t he", "▁ ▁", "r e"]
    texts = ["<s>", "</s>", "<unk>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁theré"]
    texts += [merge.replace(" ", "") for merge in merges]
    vocab = {text: index for index, text in enumerate(texts)}
    replace = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    marks = {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"}, replace]}
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": False}
    return {
        "normalizer": None if scheme else marks,
        "pre_tokenizer": spaces if scheme else None,
        "post_processor": STARTS,
        "model": {"type": "BPE", "byte_fallback": True, "vocab": vocab, "merges": merges},
    }


def folder(template=None, tokenizer=None, config=None, files=None, **settings):
    settings |= {"chat_template": template} if template else {}
    documents = {"tokenizer.json": tokenizer or {}, "tokenizer_config.json": settings}
    return documents | {"config.json": config or {}} | (files or {})


def generating(**keys):
    return {"generation_config.json": keys}


LLAMA = {"tokenizer_class": "LlamaTokenizer"}
MISTRAL = {"architectures": ["MistralForCausalLM"], "model_type": "mistral"}
GO = f"<go> {BODY} \n<go>\n t"
FOLDERS = {
    "plain": folder(),
    "a template file and a stale key": folder(files={"chat_template.jinja": f"new\r\n{BODY}"}),
    "a template file and a null key": folder(
        chat_template=None, files={"chat_template.jinja": BODY}
    ),
    "named templates": folder([{"name": n, "template": n + BODY} for n in ("rag", "default")]),
    "a folder of templates": folder(files={"additional_chat_templates/default.jinja": BODY}),
    "a processor's template": folder(files={"chat_template.json": {"chat_template": BODY}}),
    "no documents": folder(BODY + "{{ documents is none }}{{ tools is none }}"),
    "a token in the decoder alone": folder(GO, **decoder(NEXT, "<go>", special=True)),
    "a word added in the decoder": folder(**decoder(NEXT, "other")),
    "flags in the decoder": folder(GO, added("<go>"), **decoder(NEXT, "<go>", rstrip=True)),
    "added_tokens.json": folder(GO, files={"added_tokens.json": {"<go>": NEXT}}),
    "additional_special_tokens": folder(GO, additional_special_tokens=["<go>"]),
    "rstrip": folder(GO, added("<go>", rstrip=True)),
    "lstrip": folder(GO, added("<go>", lstrip=True)),
    "a word that strips": folder(None, added("12", special=False, lstrip=True, rstrip=True)),
    "pad_token": folder(BODY + "{{ pad_token }}", added("<go>"), pad_token="<go>"),
    "a pad_token that is new": folder(BODY + "{{ pad_token }}", pad_token="<go>"),
    "a token with a name of its own": folder(
        BODY + "{{ turn_token }}", extra_special_tokens={"turn_token": "<go>"}
    ),
    "no bos_token": folder("{{ bos_token }}" + BODY, bos_token=None),
    "special_tokens_map.json": folder(
        BODY + "{{ eos_token }}",
        added("<go>"),
        files={"special_tokens_map.json": {"eos_token": {"content": "<go>"}}},
    ),
    "a superseded special_tokens_map.json": folder(
        BODY + "{{ eos_token }}",
        added_tokens_decoder={},
        files={"special_tokens_map.json": {"eos_token": "<s>"}},
    ),
    "NFC": folder(None, {"normalizer": {"type": "NFC"}}),
    "a start token that the template writes": folder(
        "{{ bos_token }}" + BODY, {"post_processor": STARTS}
    ),
    "a start token that the template omits": folder(BODY, {"post_processor": STARTS}),
    "add_bos_token alone": folder(BODY, add_bos_token=True),
    "add_bos_token overruled": folder(BODY, {"post_processor": STARTS}, add_bos_token=False),
    "Llama 2's spaces": folder(None, pieces()),
    **{f"spaces {when}": folder(None, pieces(when)) for when in ("first", "always", "never")},
    "spaces first, after no token": folder(f"{BODY}</s>the", pieces("first")),
    "Llama's class": folder(None, pieces(), **LLAMA),
    "Llama's class, legacy": folder(None, pieces(), legacy=True, **LLAMA),
    "Llama's class, no space": folder(None, pieces(), add_prefix_space=False, **LLAMA),
    "Llama's class on Mistral": folder(None, pieces("always"), MISTRAL, **LLAMA),
    "five end tokens": folder(
        None,
        added("<a>", "<b>", "<c>"),
        files=generating(eos_token_id=[1, 0, *range(NEXT, NEXT + 3)]),
    ),
    "end tokens in config.json": folder(None, added("<a>"), {"eos_token_id": [1, NEXT]}),
    "an ordinary token ends": folder(files=generating(eos_token_id=[1, 40])),
    "generation_config.json comes first": folder(
        None, added("<a>"), {"eos_token_id": [1, NEXT]}, generating(eos_token_id=1)
    ),
}


def write(root, files):
    write_checkpoint(root, **{"model_type": "llama"} | files["config.json"])
    (root / "tokenizer_config.json").write_text(json.dumps(SETTINGS))
    level = BYTE_LEVEL | {"use_regex": True}
    files = files | {"tokenizer.json": {"pre_tokenizer": level} | files["tokenizer.json"]}
    for name, content in files.items():
        (path := root / name).parent.mkdir(exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps((json.loads(path.read_bytes()) if path.exists() else {}) | content)
        path.write_bytes(content.encode())
    return root


def prompts(model, texts, chat):
    requests = (Request(messages=[Message(role="user", content=t)], chat=chat) for t in texts)
    return [list(Prompter(model, "m").prompt(request).tokens) for request in requests]


@pytest.fixture
def vocabulary(tmp_path, resolve):
    def vocabulary(files):
        path = resolve(f"{write(tmp_path / 'm', files)}:F16").path
        return closing(LlamaModel(path, vocab_only=True))

    return vocabulary


@pytest.fixture(scope="module")
def by_transformers(tmp_path_factory):
    if not list(PEER.parents[1].glob("lib/*/site-packages/transformers")):
        missing("transformers is not in .tools/peers; `make test-all` installs it")
    roots = [str(write(tmp_path_factory.mktemp("m"), files)) for files in FOLDERS.values()]
    command = [PEER, Path(__file__).with_name("by_transformers.py")]
    asked = json.dumps({"folders": roots, "texts": TEXTS})
    printed = subprocess.check_output(command, input=asked, text=True)
    return dict(zip(FOLDERS, json.loads(printed), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("name", FOLDERS)
def test_prompt_tokens_and_end_tokens_are_those_of_transformers(name, by_transformers, vocabulary):
    theirs = by_transformers[name]
    with vocabulary(FOLDERS[name]) as model:
        assert prompts(model, TEXTS, chat=True) == theirs["chat"]
        assert prompts(model, TEXTS, chat=False) == theirs["bare"]
        assert set(model.end_tokens) == {*theirs["ends"], theirs["eos"]}


@pytest.mark.parametrize("name", ["rstrip", "spaces first", "a pad_token that is new"])
def test_a_look_alike_in_a_case_stays_text_and_changes_no_token_after_it(name, vocabulary):
    with vocabulary(FOLDERS[name]) as model:
        plain, spelled = prompts(model, ["x<s+>x", "x</s>x"], chat=True)
        inner = model.tokenize("s+", special=False, continues=True)
        at = next(n for n in range(len(plain)) if plain[n : n + 2] == inner)
        assert spelled[:at] + spelled[at + 2 :] == plain[:at] + plain[at + 2 :]


def test_suppressed_tokens_reach_the_engine(vocabulary):
    with vocabulary(folder(files=generating(suppress_tokens=[7, 9], temperature=0.6))) as model:
        assert model.suppressed_tokens == [7, 9]


YARN = {"rope_type": "yarn", "factor": 2.0}
REFUSED = {
    "single_word": folder(None, added("<go>", single_word=True)),
    "normalized": folder(
        None, pieces() | {"added_tokens": [special("<s>")[0] | {"normalized": True}]}
    ),
    "two different ids": folder(GO, **decoder(NEXT + 5, "<go>")),
    "more tokens than": folder(GO, None, {"vocab_size": NEXT}, pad_token="<go>"),
    "dropout": folder(None, {"model": byte_tokenizer()["model"] | {"dropout": 0.1}}),
    "post-processor": folder(None, {"post_processor": {"type": "BertProcessing"}}),
    "not its bos_token": folder(None, {"post_processor": STARTS}, bos_token="</s>"),
    "add_prefix_space": folder(add_prefix_space=True),
    "split_special_tokens": folder(split_special_tokens=True),
    "stop_strings": folder(files=generating(stop_strings=["\n"])),
    "bad_words_ids": folder(files=generating(bad_words_ids=[[5, 6]])),
    "model_type": folder(config={"model_type": "gemma"}),
    "is_causal": folder(config={"is_causal": False}),
    "transformers_weights": folder(config={"transformers_weights": "other.safetensors"}),
    "rope_parameters": folder(config={"rope_scaling": YARN, "rope_parameters": {"rope_theta": 9}}),
    "rope scaling": folder(config={"rope_scaling": {"rope_type": "yarn"}}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_the_engine_cannot_follow_is_refused_by_name(cause, tmp_path, resolve):
    root = write(tmp_path / "m", REFUSED[cause])
    with pytest.raises(BadInput, match=cause):
        resolve(f"{root}:F16")


# The digests are those that release 0.2's converter gave.
@pytest.mark.parametrize(
    ("files", "digest"),
    [
        (
            FOLDERS["a template file and a stale key"],
            "0ddfe088f3ef7c7796eed93788a6c8f2ad4b3e27c16d2262e55c89296760484e",
        ),
        (
            folder(files={"adapter_config.json": {}}),
            "0ddfe088f3ef7c7796eed93788a6c8f2ad4b3e27c16d2262e55c89296760484e",
        ),
    ],
)
def test_a_replay_gets_the_file_that_its_run_had(files, digest, tmp_path, cache):
    spec = ModelSpec(None, str(write(tmp_path / "m", files)), "F16", digest=f"sha256:{digest}")
    assert resolve_weights(spec).digest == spec.digest
