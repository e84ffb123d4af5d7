"""What llama.cpp finds with libm must not reach a result: its last bits differ by system."""

import numpy as np
import pytest

from harness.backends.llama.arithmetic import portable
from tests.backends.llama.arithmetic.graphs import Named, Refused, computed
from tests.backends.llama.arithmetic.test_attention import drawn
from tests.backends.llama.arithmetic.test_operations import normal

GROWTH = 0.1 * np.log(40)
OTHER_LIBMS = np.float32([1, 1 - 2**-22, 1 + 2**-22])


def header(architecture, **more):
    keys = {"rope.scaling.type": "yarn", "rope.scaling.factor": 40.0}
    keys |= {key.replace("__", "."): value for key, value in more.items()}
    named = {f"{architecture}.{key}": value for key, value in keys.items()}
    return named | {"general.architecture": architecture}


def one_result(metadata, arguments):
    """`arguments(error)` are those of a node, with a constant that is off by that factor."""
    found = [computed(portable.load(), *arguments(e), metadata=metadata) for e in OTHER_LIBMS]
    assert len({each.tobytes() for each in found}) == 1
    return found[0]


def test_a_temperature_has_the_same_bits_at_every_step():
    steps = np.arange(1, 20_000)[:, None, None]
    exact, ones = np.log(steps) * float(np.float32(0.1)) + 1, np.ones((len(steps), 2, 3), "float32")

    def node(error):
        return "mul", ones, Named("inp_attn_scale", np.float32(exact) * error)

    assert np.array_equal(one_result(header("llama4"), node), np.float32(ones * exact).ravel())
    with pytest.raises(Refused, match="operation MUL "):
        one_result(header("llama"), node)


@pytest.mark.parametrize(
    ("metadata", "size"),
    [
        (header("qwen3"), 1),
        (header("qwen3", rope__scaling__attn_factor=1.25), 1.25),
        (header("mistral3", rope__scaling__yarn_log_multiplier=0.7), 1 / (1 + 0.7 * GROWTH)),
        (header("deepseek2", rope__scaling__yarn_log_multiplier=0.07), 1 / (1 + GROWTH)),
    ],
)
def test_yarn_has_the_same_bits_and_the_size_that_ggml_gives_it(metadata, size):
    x, places = normal(5, 2, 64), np.arange(5, dtype="int32")

    def node(error):
        return (
            "rope_ext",
            x,
            places,
            None,
            64,
            0,
            512,
            1e4,
            1 / 40,
            1.0,
            float(size * error),
            32.0,
            1.0,
        )

    assert one_result(metadata, node) == pytest.approx(computed(None, *node(1)), abs=1e-5)
    with pytest.raises(Refused, match="operation ROPE "):
        computed(portable.load(), *node(1.001), metadata=metadata)


def test_deepseeks_attention_has_the_same_bits():
    q, k, v, visible = drawn()
    mask = np.where(visible, 0, -np.inf).astype("float16")[:, None]
    keys = {"rope__scaling__yarn_log_multiplier": 0.1, "attention__key_length_mla": 192}

    def node(error):
        return (
            "flash_attn_ext",
            q,
            k,
            v,
            mask,
            float((1 + GROWTH) ** 2 / 192**0.5 * error),
            0.0,
            0.0,
        )

    found = one_result(header("deepseek2", **keys), node)
    assert np.array_equal(found, computed(portable.load(), *node(1)))
    with pytest.raises(Refused, match="operation FLASH_ATTN_EXT "):
        computed(portable.load(), *node(1.001), metadata=header("deepseek2", **keys))
