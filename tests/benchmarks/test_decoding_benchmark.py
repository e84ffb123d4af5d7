"""The decoding benchmark's contestants and arithmetic. Nothing here is timed."""

import pytest

from benchmarks import decoding_side
from benchmarks.decoding import table


def test_the_table_sets_medians_against_both_of_our_kernels():
    seconds = {"portable": [1, 2, 9], "portable-avx2": [4], "ik": [5, 6, 7]}
    timings = [
        {"work": "read-500", "contestant": name, "seconds": value}
        for name, values in seconds.items()
        for value in values
    ]
    timings.append({"work": "write-32", "contestant": "ik", "seconds": 3})
    assert table(timings).splitlines()[2:] == [
        "| read-500 | portable | 3 | 2.00 | 1.00-9.00 | 1.00x | 0.50x |",
        "| read-500 | portable-avx2 | 1 | 4.00 | 4.00-4.00 | 2.00x | 1.00x |",
        "| read-500 | ik | 3 | 6.00 | 5.00-7.00 | 3.00x | 1.50x |",
        "| write-32 | ik | 1 | 3.00 | 3.00-3.00 |  |  |",
    ]


@pytest.mark.slow
def test_both_sides_take_a_step_for_the_prompt_and_for_each_token(gguf):
    path = str(gguf("Q8_0"))
    ours = decoding_side.portable(path, 1, 512, 2)
    theirs = decoding_side.llama_cpp(path, 1, 512, 2, flash=True, repack=True)
    for run in (ours, theirs):
        assert len(list(run([[101, 102], [103, 104]], [[105, 106, 107], [108, 109, 110]]))) == 4


@pytest.mark.slow
def test_the_server_writes_as_many_tokens_for_each_prompt(gguf):
    with decoding_side.SERVERS:
        settings = {"flash": True, "repack": True, "unified": True}
        run = decoding_side.server(str(gguf("Q8_0")), 1, 512, 2, **settings)
        assert len(list(run([[101, 102], [103, 104]], [[105, 106, 107], [108, 109, 110]]))) == 1
