"""The engine benchmark's arithmetic. Nothing here is timed."""

from benchmarks.contestants import distinct_prompt_tokens
from benchmarks.engine import schedule, table
from benchmarks.workloads import WORKLOADS, ask
from harness.weights import ModelSpec, resolve_weights


def test_rounds_are_interleaved_and_start_at_different_contestants():
    order = "".join(name for _, name in schedule(list("abc"), 3))
    assert order == "abc" + "bca" + "cab"


def test_the_table_gives_medians_ranges_ratios_and_the_floor():
    seconds = {"harness": [10, 12, 40], "ollama": [30, 24, 36]}
    timings = [
        {"contestant": name, "seconds": value, "output_tokens": 200}
        for name, values in seconds.items()
        for value in values
    ]
    timings.append({"contestant": "floor", "distinct_tokens": 800, "prompt_rate": 100})
    assert table(timings).splitlines()[2:] == [
        "| harness | 3 | 12.0 | 10.0-40.0 | 200 | 1.00x |",
        "| ollama | 3 | 30.0 | 24.0-36.0 | 200 | 2.50x |",
        "| floor | 1 | 10.0 | 10.0-10.0 | 200 | harness takes 1.20x |",
    ]


def test_a_shared_prefix_counts_once(gguf):
    weights = resolve_weights(ModelSpec.parse(str(gguf("Q8_0"))))
    one, other = (ask("Be brief.", question, 1) for question in ("red apple", "red house"))
    ending = 7  # " house", the end of the turn, a line end, and the 4 that open the answer's
    alone = distinct_prompt_tokens(weights, [one])
    assert distinct_prompt_tokens(weights, [one, other, one]) == alone + ending


def test_the_workloads_have_their_stated_sizes():
    sizes = {name: len(requests()) for name, requests in WORKLOADS.items()}
    assert sizes == {"payments": 24, "unrelated": 32, "lone": 1, "tickets": 9}
