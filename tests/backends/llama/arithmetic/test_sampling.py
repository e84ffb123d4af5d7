import numpy as np
import pytest

from harness.backends.llama.arithmetic import portable
from harness.backends.llama.arithmetic.sampling import NumpySampling, PortableSampling, filtered_out
from harness.base.generation import Decoding

CHANCES = [0.05, 0.4, 0.15, 0.25, 0.15]


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"top_k": 3}, [1, 2, 3]),  # of equals, the lowest id
        ({"top_k": 99, "min_p": 0.0, "top_p": 1.0}, [0, 1, 2, 3, 4]),
        ({"top_p": 0.0}, [1]),
        ({"top_p": 0.6}, [1, 3]),
        ({"top_p": 0.7}, [1, 2, 3]),
        ({"top_k": 2, "top_p": 0.6}, [1]),  # of what top_k leaves
        ({"min_p": 0.5}, [1, 3]),
        ({"min_p": 0.5, "temperature": 0.5}, [1]),
        ({"min_p": 0.5, "temperature": 2.0}, [1, 2, 3, 4]),
    ],
)
def test_filters_keep_what_their_names_say(settings, kept):
    logits, decoding = np.log(CHANCES, dtype="float32"), Decoding(**{"temperature": 1.0} | settings)
    for sampling in (NumpySampling(), PortableSampling(portable.load())):
        assert np.flatnonzero(~filtered_out(logits, decoding, sampling)).tolist() == kept
