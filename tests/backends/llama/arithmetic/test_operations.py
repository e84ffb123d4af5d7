"""Each operation of each kernel, on ggml's own nodes, against double precision."""

import ctypes
from functools import cache

import numpy as np
import pytest

from harness.backends.llama.arithmetic import portable
from harness.backends.llama.arithmetic.sampling import PortableSampling
from tests.backends.llama.arithmetic import builds
from tests.backends.llama.arithmetic.graphs import Refused, computed, quantized, weight_types
from tests.backends.llama.arithmetic.test_attention import drawn

EPSILON = 2.0**-24
TYPES = weight_types()


@pytest.fixture(scope="module", params=builds.NATIVE)
def kernels(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_KERNEL", request.param)
        loaded = portable.load()
    assert loaded.name == request.param
    return loaded


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, "float32")


@cache
def weights_of(name, *shape):
    return quantized(TYPES[name], normal(*shape))


def test_ggml_reads_no_type_that_is_not_tested():
    header = (builds.ggml_headers() / "ggml.h").read_text("utf-8")
    assert "GGML_TYPE_COUNT = 44," in " ".join(header.split())
    assert len(TYPES) == 29


# To quantize these, llama.cpp first searches for seconds.
SEARCHED = [
    pytest.param(n, marks=[pytest.mark.slow] if n[:3] in ("iq1", "iq2", "iq3") else [])
    for n in TYPES
]


@pytest.mark.parametrize("name", SEARCHED)
def test_a_product_is_within_its_rounding_of_double_precision(kernels, name):
    stored, values = weights_of(name, 53, 768)
    tokens = normal(135, 768) * np.geomspace(1e-6, 1e6, 135, dtype="float32")[:, None]
    found = computed(kernels, "mul_mat", stored, tokens, threads=3).reshape(135, 53)
    exact = tokens.astype(float) @ values.T.astype(float)
    # Rounding activations to 16 bits gives about 2^-15.6 of this; llama.cpp's 8 bits give 2^-7.6.
    errors = (found - exact) / exact.std(axis=1, keepdims=True)
    assert errors.std() < 2**-15
    assert abs(errors).max() < 2**-12
    for first, count in ((0, 1), (1, 2), (3, 7), (10, 8), (18, 11)):
        few = computed(kernels, "mul_mat", stored, tokens[first : first + count])
        assert few.tobytes() == found[first : first + count].tobytes()


@pytest.mark.parametrize("size", [1.0, 2.0**-95])
@pytest.mark.parametrize("name", ["q8_0", "q4_K", "q6_K", "q2_K", "iq4_xs", "q5_0"])
def test_activations_near_both_ends_of_their_range_give_the_bits_of_a_token_alone(
    kernels, name, size
):
    stored, _ = weights_of(name, 53, 768)
    tokens = (normal(48, 24, 32) / 8).clip(-0.9, 0.9)
    # Each group has its peak, and an opposite that is from 0 to 287 steps short of it.
    signs = np.sign(normal(48, 24))
    tokens[..., 1] = signs
    tokens[..., 18] = -signs * (1 - np.arange(48 * 24).reshape(48, 24) // 4 / 32767)
    tokens = (tokens * size).astype("float32").reshape(48, 768)
    alone = [computed(kernels, "mul_mat", stored, token[None]).tobytes() for token in tokens]
    assert computed(kernels, "mul_mat", stored, tokens).tobytes() == b"".join(alone)


@pytest.mark.parametrize("name", SEARCHED)
def test_rows_of_weights_are_exactly_what_ggml_reads(kernels, name):
    stored, values = weights_of(name, 53, 768)
    ids = np.arange(53, dtype="int32")[::-1].copy()
    assert np.array_equal(computed(kernels, "get_rows", stored, ids), values[ids].ravel())


@pytest.mark.parametrize("width", [7, 48, 100])
def test_plain_weights_may_have_any_width_and_serve_several_slices(kernels, width):
    weights, tokens = normal(2, 5, width).astype("float16"), normal(4, 3, width)
    exact = tokens.astype(float) @ np.repeat(weights, 2, axis=0).swapaxes(1, 2).astype(float)
    assert computed(kernels, "mul_mat", weights, tokens) == pytest.approx(exact.ravel(), abs=1e-5)


@pytest.mark.parametrize("name", ["f16", "q4_K", "mxfp4", "iq3_s"])
def test_an_expert_gives_the_bits_of_a_plain_product(kernels, name):
    stored, _ = weights_of(name, 3, 37, 256)
    tokens = normal(150, 1, 256)
    ids = np.argsort(normal(150, 3))[:, :2].astype("int32")
    everyone = computed(kernels, "mul_mat", stored, np.stack([tokens[:, 0]] * 3))
    chosen = everyone.reshape(3, 150, 37)[ids, np.arange(150)[:, None]]
    assert (
        computed(kernels, "mul_mat_id", stored, tokens, ids, threads=2).tobytes()
        == chosen.tobytes()
    )


def attend(kernels, q, k, v, visible, lists=None, threads=1, cap=0.0, alibi=0.0):
    mask = np.where(visible, 0, -np.inf).astype("float16")[:, None]
    name, inputs = "flash_attn_ext", [q, k, v, mask]
    if lists is not None:
        name, inputs = "flash_attn_ext_rows", [*inputs, lists]
    found = computed(kernels, name, *inputs, 0.3, alibi, cap, threads=threads)
    return found.reshape(q.shape[0], q.shape[2], q.shape[1], -1).swapaxes(1, 2)


@pytest.mark.parametrize("cap", [0.0, 20.0])
@pytest.mark.parametrize(
    "shape", [(1, 64, 64), (3, 64, 64), (4, 512, 128), (2, 72, 36), (20, 16, 80)]
)
def test_attention_agrees_with_double_precision(kernels, shape, cap):
    q, k, v, visible = drawn(*shape)
    scores = 0.3 * np.einsum("hrd,hcd->hrc", q[0], np.repeat(k, shape[0], 0), dtype=float)
    weights = np.exp((cap * np.tanh(scores / cap) if cap else scores) / 2) * visible
    weights = (weights / weights.max(-1, keepdims=True)) ** 2
    exact = weights / weights.sum(-1, keepdims=True) @ np.repeat(v, shape[0], 0).astype(float)
    errors = abs(attend(kernels, q, k, v, visible, cap=cap)[0] - exact)
    assert errors.max() < 3e-4
    assert np.median(errors) < 1e-6


@pytest.mark.parametrize("shape", [(1, 64, 64), (3, 128, 80)])
def test_a_query_has_the_same_bits_in_any_company_and_layout(kernels, shape):
    q, k, v, visible = drawn(*shape, rows=37)
    together = attend(kernels, q, k, v, visible, threads=3)
    lists = np.full(visible.shape[1:], -1, "int32")
    for row, seen in enumerate(visible[0]):
        lists[row, : seen.sum()] = np.flatnonzero(seen)
        alone = attend(kernels, q[:, :, [row]], k[:, seen], v[:, seen], seen[None, None, seen])
        assert alone.tobytes() == together[:, :, [row]].tobytes()
    for rows in range(2, 10):
        few = attend(kernels, q[:, :, :rows], k, v, visible[:, :rows])
        assert few.tobytes() == together[:, :, :rows].tobytes()
    sliced = attend(kernels, q.swapaxes(0, 2), k, v, lists[:, None] >= 0, lists)
    assert sliced.swapaxes(0, 2).tobytes() == together.tobytes()


@pytest.mark.parametrize("mode", [0, 2])
def test_rotation_stays_accurate_at_any_position(kernels, mode):
    x, positions = normal(4, 3, 80), np.array([0, 1, 4095, 2**20 - 1], "int32")
    divisors = np.linspace(1, 8, 32, dtype="float32")
    settings = (64, mode, 0, 5e5, 0.5, 0.0, 1.25, 32.0, 1.0)
    found = computed(kernels, "rope_ext", x, positions, divisors, *settings, threads=2)
    angles = positions[:, None, None] * 0.5 * 5e5 ** (-np.arange(32) / 32) / divisors.astype(float)
    first, second = (slice(32), slice(32, 64)) if mode else (slice(0, 64, 2), slice(1, 64, 2))
    exact = x.astype(float)
    turned = 1.25 * (exact[..., first] + 1j * exact[..., second]) * np.exp(1j * angles)
    exact[..., first], exact[..., second] = turned.real, turned.imag
    assert found == pytest.approx(exact.ravel(), abs=1e-6)


@pytest.mark.parametrize("mode", [0, 2, 8, 40])
def test_yarn_and_sections_mean_what_they_mean_to_ggml(kernels, mode):
    x, places = normal(5, 2, 64), np.arange(20 if mode & 8 else 5, dtype="int32") * 3
    name, sections = (
        ("rope_multi", [(ctypes.c_int * 4)(11, 9, 7, 2)]) if mode & 8 else ("rope_ext", [])
    )
    arguments = (name, x, places, None, 64, *sections, mode, 512, 1e4, 0.25, 1.0, 1.0, 32.0, 1.0)
    assert computed(kernels, *arguments) == pytest.approx(computed(None, *arguments), abs=5e-5)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def by_row(function, x):
    return function(x, axis=-1, keepdims=True)


# The name in ggml, how many arrays it takes, its other arguments, and its meaning.
ROWWISE = [
    ("add", 2, (), np.add),
    ("sub", 2, (), np.subtract),
    ("mul", 2, (), np.multiply),
    ("div", 2, (), np.divide),
    ("scale_bias", 1, (0.75, 2.0), lambda x: 0.75 * x + 2),
    ("clamp", 1, (-1.0, 2.0), lambda x: x.clip(-1, 2)),
    ("sqr", 1, (), np.square),
    ("silu", 1, (), lambda x: x * sigmoid(x)),
    ("gelu", 1, (), gelu),
    ("sigmoid", 1, (), sigmoid),
    ("tanh", 1, (), np.tanh),
    ("softplus", 1, (), lambda x: np.logaddexp(0, x)),
    ("relu", 1, (), lambda x: x.clip(0)),
    ("swiglu_split", 2, (), lambda x, y: x * sigmoid(x) * y),
    ("swiglu", 1, (), lambda x: (x * sigmoid(x))[:, :101] * x[:, 101:]),
    ("swiglu_swapped", 1, (), lambda x: (x * sigmoid(x))[:, 101:] * x[:, :101]),
    ("geglu_split", 2, (), lambda x, y: gelu(x) * y),
    (
        "swiglu_oai",
        2,
        (1.75, 2.0),
        lambda x, y: x.clip(None, 2) * sigmoid(1.75 * x.clip(None, 2)) * (y.clip(-2, 2) + 1),
    ),
    ("rms_norm", 1, (1e-5,), lambda x: x / np.sqrt(by_row(np.mean, x * x) + 1e-5)),
    ("norm", 1, (1e-5,), lambda x: (x - by_row(np.mean, x)) / np.sqrt(by_row(np.var, x) + 1e-5)),
    ("soft_max", 1, (), lambda x: np.exp(x) / by_row(np.sum, np.exp(x))),
]


@pytest.mark.parametrize(
    ("name", "arrays", "more", "meaning"), ROWWISE, ids=[r[0] for r in ROWWISE]
)
def test_other_operations_are_within_a_few_roundings(kernels, name, arrays, more, meaning):
    inputs = [
        normal(9, 202) * np.geomspace(1e-3, 100, 9, dtype="float32")[:, None],
        normal(9, 202, seed=1),
    ]
    exact = meaning(*(array.astype(float) for array in inputs[:arrays]))
    found = computed(kernels, name, *inputs[:arrays], *more, threads=2)
    assert found == pytest.approx(exact.ravel(), rel=16 * EPSILON, abs=8 * EPSILON)


def test_sums_sorting_repetition_and_convolution(kernels):
    x, taps, ids = normal(2, 6, 40), normal(6, 4), np.array([[5, 0, 1, 1, 2, 3]] * 2, "int32")
    assert computed(kernels, "sum_rows", x) == pytest.approx(x.sum(-1, float).ravel(), abs=2e-6)
    assert computed(kernels, "mean", x) == pytest.approx(x.mean(-1, float).ravel(), abs=1e-7)
    assert np.array_equal(computed(kernels, "sqrt", abs(x)), np.sqrt(abs(x)).ravel())
    for tied in (x.round(), normal(3, 5).round(), normal(3, 513).round(1)):
        for descending in (0, 1):
            order = computed(kernels, "argsort", tied, descending, dtype="int32")
            expected = np.argsort(-tied if descending else tied, kind="stable")
            assert np.array_equal(order, expected.ravel())
    for other in (x[0, :1], x[:, :, :1], x[0, :3, :8]):
        repeated = np.tile(other, np.array(x.shape[-other.ndim :]) // other.shape)
        assert np.array_equal(computed(kernels, "mul", x, other), (x * repeated).ravel())
    assert np.array_equal(computed(kernels, "add_id", x, x[1], ids), (x + x[1][ids]).ravel())
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(float), 4, axis=-1)
    exact = np.einsum("sctk,ck->stc", windows, taps)
    assert computed(kernels, "ssm_conv", x, taps) == pytest.approx(exact.ravel(), abs=2e-6)


def test_the_cache_holds_the_nearest_16_bit_number(kernels):
    halves = np.arange(0x7C00, dtype="uint16").view("float16").astype("float32")
    ties = (halves + np.append(halves[1:], np.float32(65536))) / 2
    x = np.stack([halves, ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    found = computed(
        kernels, "set_rows", np.zeros(x.shape, "float16"), x, np.arange(4), dtype="uint16"
    )
    with np.errstate(over="ignore"):
        assert found.tobytes() == x.astype("float16").tobytes()


def test_a_multiply_add_is_rounded_once(kernels):
    # (1 + 2^-12)^2 lies halfway between two floats, and 64 bits cannot hold what tips it.
    x = np.full(1, 1 + 2**-12, "float32")
    found = [
        computed(kernels, "scale_bias", x, float(x[0]), tip)[0] for tip in (2.0**-80, -(2.0**-80))
    ]
    assert found == [1 + 2**-11 + 2**-23, 1 + 2**-11]


def test_log_probabilities_agree_with_double_precision(kernels):
    logits = 6 * normal(49155)
    exact = logits.astype(float) - np.logaddexp.reduce(logits.astype(float))
    found = PortableSampling(kernels).log_probabilities(logits)
    assert found == pytest.approx(exact, rel=2 * EPSILON, abs=2 * EPSILON)


def test_noise_is_the_defined_function_of_seed_prompt_position_and_token(kernels):
    def drawn_for(token, key=0xC0E75FBD552AEC4C):  # SHA-256 of '42 sha256:ab 3' starts so
        z = (key + (token + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return -0.8 * np.log(-np.log((((z ^ z >> 31) >> 12) + 0.5) / 2**52))

    ids = np.arange(0, 150_000, 37)
    scores = np.zeros(len(ids))
    PortableSampling(kernels).noise(42, "sha256:ab", 0.8)(scores, ids, 3)
    assert scores == pytest.approx([drawn_for(token) for token in ids.tolist()], abs=1e-14)


def test_what_is_not_defined_is_refused_by_name(kernels):
    x, positions = normal(3, 2, 64), np.arange(3, dtype="int32")
    with pytest.raises(Refused, match="operation SIN "):
        computed(kernels, "sin", x)
    with pytest.raises(Refused, match="operation GELU_ERF "):
        computed(kernels, "gelu_erf", x)
    with pytest.raises(Refused, match="operation REGLU "):
        computed(kernels, "reglu", x)
    with pytest.raises(Refused, match="operation ROPE "):
        computed(
            kernels, "rope_ext", x, positions, None, 64, 0, 512, 1e4, 0.25, 1.0, 0.9, 32.0, 1.0
        )
    with pytest.raises(Refused, match="operation FLASH_ATTN_EXT "):
        attend(kernels, *drawn(), alibi=8.0)


def test_the_delta_rule_agrees_with_double_precision(kernels):
    sequences, tokens, heads, width = 2, 9, 4, 24
    q, k = normal(sequences, tokens, 2, width), normal(sequences, tokens, 2, width, seed=1) / 5
    v, before = normal(sequences, tokens, heads, width), normal(sequences, heads, width, width)
    gate, rate = (abs(normal(sequences, tokens, heads, 1, seed=n)) / 3 for n in (2, 3))
    arguments = q, k, v, -gate, rate, before, ctypes.c_int64(1)
    state, results = before.astype(float), []
    for t in range(tokens):
        query, key = (np.tile(x[:, t], (1, 2, 1)) for x in (q, k))
        state *= np.exp(-gate[:, t, :, :, None].astype(float))
        change = (v[:, t] - np.einsum("shji,shi->shj", state, key)) * rate[:, t]
        state += change[..., None] * key[:, :, None]
        results.append(np.einsum("shji,shi->shj", state, query) / np.sqrt(width))
    exact = np.append(np.stack(results, 1), state)
    for computer in (kernels, None):
        found = computed(computer, "gated_delta_net", *arguments, threads=3)
        assert found == pytest.approx(exact, abs=3e-6)


@pytest.mark.parametrize("rates", [1, 24], ids=["mamba-2", "mamba"])
def test_a_scan_agrees_with_double_precision(kernels, rates):
    sequences, tokens, heads, height, width = 2, 9, 4, 3, 24
    before, x = normal(3, heads, height, width), normal(sequences, tokens, heads, height)
    steps, decay = normal(sequences, tokens, heads), -abs(normal(heads, rates))
    b, c = (normal(sequences, tokens, 2, width, seed=n) / 5 for n in (1, 2))
    slots = np.array([2, 0], "int32")
    state, results = before[slots].astype(float), []
    for t in range(tokens):
        key, query = (np.repeat(each[:, t], 2, axis=1)[:, :, None] for each in (b, c))
        step = np.logaddexp(0, steps[:, t, :, None, None].astype(float))
        state = state * np.exp(step * decay[:, None]) + key * x[:, t, :, :, None] * step
        results.append((state * query).sum(-1))
    arguments = before, x, steps, decay, b, c, slots, ctypes.c_int64(1)
    for computer in (kernels, None):
        found = computed(computer, "ssm_scan", *arguments, threads=3)
        assert found == pytest.approx(np.append(np.stack(results, 1), state), abs=3e-6)


def test_filters_weigh_tokens_as_double_precision_does(kernels):
    x = -abs(normal(1000) * 15)
    found = PortableSampling(kernels).exponentials(x)
    assert found == pytest.approx(np.exp(x.astype(float)), rel=2 * 2 * EPSILON, abs=2e-28)
