from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.analysis.names import full_name, short_names
from harness.base.errors import BadInput
from harness.base.generation import IN_PROCESS, Identity

SMOL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0"


class Named:
    """All that naming reads of a run."""

    def __init__(self, model, weights=None, folder="", status="complete", manifest="m", **more):
        weights = weights and f"sha256:{weights * 64}"
        identity = Identity(model=model, runtime=IN_PROCESS, weights=weights, **more)
        self.info = SimpleNamespace(identity=identity, status=status, manifest=manifest)
        self.folder = Path("runs", folder or str(id(self)))


def named(*runs, **names):
    return list(short_names(runs, names).values())


@pytest.mark.parametrize(
    ("run", "name"),
    [
        (Named(SMOL, "a"), "SmolLM2-135M Q8_0"),
        (Named(SMOL, "a", cache_type="q4_0"), "SmolLM2-135M Q8_0 (q4_0 cache)"),
        (Named("hf:o/granite-4.0-350m:Q4_K_M+imatrix", "a"), "granite-4.0-350m Q4_K_M+imatrix"),
        (Named("hf:o/gemma-3-1b-it-GGUF:UD-Q4_K_XL", "a"), "gemma-3-1b UD-Q4_K_XL"),
        (Named("Qwen3-4B-Instruct-2507.Q4_K_M.gguf", "a"), "Qwen3-4B-2507 Q4_K_M"),
        (Named("model.gguf", "a", quantization="Q5_0"), "model Q5_0"),
        (Named("model-f16.gguf:Q4_0", "a", quantization="Q4_0"), "model Q4_0"),
        (Named("ollama:qwen3:4b", "a", quantization="Q4_K_M"), "qwen3:4b Q4_K_M"),
        (Named("ollama:qwen3:4b-q8_0", "a", quantization="Q8_0"), "qwen3:4b q8_0"),
        (Named("openai:org/Model-7B-Chat"), "Model-7B"),
        (Named("their/chat-it: as typed"), "their/chat-it: as typed"),
    ],
)
def test_a_name_is_the_model_and_its_level(run, name):
    assert named(run) == [name]


def test_only_names_that_clash_grow():
    base, copy = "hf:HuggingFaceTB/SmolLM2-135M:Q8_0", "hf:ana/SmolLM2-135M-Instruct-GGUF:Q8_0"
    assert named(Named(SMOL, "a"), Named(base, "b"), Named("hf:o/Big-Instruct:F16", "c")) == [
        "SmolLM2-135M-Instruct Q8_0",
        "SmolLM2-135M Q8_0",
        "Big F16",
    ]
    assert named(Named(SMOL, "a"), Named(copy, "b"))[1] == "ana SmolLM2-135M-Instruct Q8_0"
    assert named(Named("m.gguf", "a"), Named("m.gguf", "b")) == ["m aaaaaaaa", "m bbbbbbbb"]


def test_a_model_has_one_name_unless_its_arithmetic_differs_on_one_manifest():
    portable = {"build": {"arithmetic": "portable 1"}}
    runs = Named(SMOL, "a"), Named(SMOL, "a", manifest="n", **portable)
    assert set(named(*runs, Named(SMOL, status="unavailable"))) == {"SmolLM2-135M Q8_0"}
    assert named(runs[0], Named(SMOL, "a", **portable))[1] == "SmolLM2-135M Q8_0 (portable)"


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["m", "M", "m ", "m.gguf", "hf:a/m:F16", "hf:b/m-it:F16", "m #1", ""]),
            st.sampled_from([None, "a", "b"]),
            st.sampled_from([None, "F16"]),
        ),
        unique=True,
    )
)
def test_two_models_never_share_a_name(models):
    names = named(*(Named(name, weights, quantization=level) for name, weights, level in models))
    assert len({" ".join(name.casefold().split()) for name in names}) == len(models)


@pytest.mark.parametrize("target", [SMOL, "SmolLM2-135M Q8_0", "runs/one", Path("runs/one/")])
def test_a_given_name_goes_to_every_run_of_the_model(target):
    runs = Named(SMOL, "a", "one"), Named(SMOL, "a", manifest="n"), Named("Small")
    assert named(*runs, small=target) == ["small", "small", "Small #1"]
    assert full_name(runs[0]) == f"{SMOL}, weights aaaaaaaaaaaa"


def test_attempts_can_be_named_apart_and_equal_weights_together():
    runs = Named(SMOL, "a", "one"), Named(SMOL, "a", "two")
    assert named(*runs, cold="runs/one", warm="runs/two") == ["cold", "warm"]
    assert named(runs[0], Named("m.gguf", "a"), x=[SMOL, "models/m.gguf"]) == ["x", "x"]


@pytest.mark.parametrize(
    ("names", "said"),
    [
        ({"x": ["a", "b"]}, "would stand for two models"),
        ({"x": "a", "X ": "b"}, "would stand for two models"),
        ({"x": SMOL}, "q4_0 cache"),
        ({"x": "a", "y": "a"}, "named both x and y"),
        ({"x": "SmolLM2-135M"}, "did you mean 'SmolLM2-135M Q8_0'"),
        ({" ": "a"}, "1 to 100 characters"),
    ],
)
def test_a_name_that_would_mislead_is_refused(names, said):
    runs = Named("a"), Named("b"), Named(SMOL, "a"), Named(SMOL, "a", cache_type="q4_0")
    with pytest.raises(BadInput, match=said):
        named(*runs, **names)
