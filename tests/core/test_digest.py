import hashlib
import json

import pytest
import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st

from harness.core.digest import digest_of, digest_text
from harness.core.values import exact_key

scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
values = st.recursive(
    scalars | st.text(max_size=3) | st.sampled_from(["array", "number", "object"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("value", "ordered", "hashed"),
    [
        ({"b": [1, 0.5], "a": None}, False, '{"a":null,"b":["array",1,["number","0.5"]]}'),
        ({"b": True, "a": "é"}, True, '["object",["b",true],["a","é"]]'),
        (2**53 + 1, False, '["number","9007199254740993"]'),
        (1e16, False, '["number","10000000000000000"]'),
        (1e-7, False, '["number","0.0000001"]'),
        (-0.0, False, "0"),
    ],
)
def test_the_hashed_bytes_are_the_documented_ones(value, ordered, hashed):
    assert (
        digest_of(value, ordered=ordered) == "sha256:" + hashlib.sha256(hashed.encode()).hexdigest()
    )


@given(values, values)
def test_digests_are_equal_exactly_when_the_values_are(one, other):
    assert (digest_of(one) == digest_of(other)) == (exact_key(one) == exact_key(other))


@given(values)
def test_a_digest_survives_being_written_and_read(value):
    assert digest_of(json.loads(json.dumps(value)), ordered=True) == digest_of(value, ordered=True)


def test_no_value_can_imitate_a_rewritten_one():
    assert digest_of(0.5) != digest_of(["number", "0.5"])
    assert digest_of({"a": 1}, ordered=True) != digest_of(["object", ["a", 1]], ordered=True)


@given(st.dictionaries(st.text(), st.text() | st.booleans() | st.integers(-(2**52), 2**52)))
@example({"\U0001f600": 1, "\uffff": 2})
@example({"": "".join(map(chr, range(0x2100)))})
def test_the_digest_is_of_the_bytes_that_the_rfc_8785_library_writes(value):
    assert digest_of(value) == digest_text(rfc8785.dumps(value).decode())
