"""The choice of plan, with no model and no library."""

import pytest

from harness.backends.llama.plan import Build, Schedule, Traits, choose
from harness.base.errors import BadInput
from harness.base.generation import RuntimeOptions

CPU, GPU = Build(has_gpu=False, is_pinned=True), Build(has_gpu=True, is_pinned=True)
FOREIGN = Build(has_gpu=False, is_pinned=False)
BATCHED, FORKING, PLAIN = Schedule
DENSE = Traits(
    architecture="llama",
    cell_bytes=64,
    window=0,
    window_cell_bytes=0,
    state_bytes=0,
    experts=0,
    long_rope=False,
)


class Found:
    def __init__(self, obstacle=None, own=1, theirs=4):
        self.obstacle = lambda schedule: obstacle
        self.grain = lambda own_attention: own if own_attention else theirs


def plan(traits=None, build=CPU, found=None, **options):
    traits = DENSE.model_copy(update=traits)
    return choose("m", traits, RuntimeOptions(**options), build, found or Found())


@pytest.mark.parametrize(
    ("traits", "portably", "by_llama_cpp"),
    [
        ({}, BATCHED, BATCHED),
        ({"window": 512}, BATCHED, PLAIN),
        ({"experts": 8}, BATCHED, PLAIN),
        ({"state_bytes": 100}, FORKING, PLAIN),
        ({"long_rope": True}, PLAIN, PLAIN),
    ],
)
def test_a_models_traits_decide_its_schedule(traits, portably, by_llama_cpp):
    for chosen, arithmetic, schedule in (
        (plan(traits), "portable", portably),
        (plan(traits, arithmetic="llama.cpp"), "llama.cpp", by_llama_cpp),
    ):
        assert (chosen.arithmetic, chosen.schedule) == (arithmetic, schedule)
        assert bool(chosen.warnings) == (schedule is PLAIN)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"traits": {"architecture": "rwkv7"}}, "rwkv7"),
        ({"build": FOREIGN}, "not the one inside"),
        ({"found": Found(obstacle="it is odd")}, "it is odd"),
    ],
)
def test_what_keeps_portable_arithmetic_out_is_said_or_refused(given, reason):
    assert plan(**given).arithmetic == "llama.cpp"
    assert reason in plan(**given).warnings[0]
    with pytest.raises(BadInput, match=reason):
        plan(**given, arithmetic="portable")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (BATCHED, 1, True)),
        ({"found": Found(own=None)}, (BATCHED, 4, False)),
        ({"found": Found(own=None, theirs=None)}, (PLAIN, 1, False)),
        ({"build": GPU}, (BATCHED, 4, False)),
        ({"build": FOREIGN}, (BATCHED, 4, False)),
    ],
)
def test_llama_cpps_arithmetic_takes_the_first_attention_that_is_exact(given, expected):
    chosen = plan(**given, arithmetic="llama.cpp")
    assert (chosen.schedule, chosen.grain, chosen.own_attention) == expected


def test_a_gpu_is_used_unless_the_run_is_kept_off_it():
    assert "uses the GPU" in plan(build=GPU).warnings[0]
    assert plan(build=GPU, gpu_layers=0) == plan(build=GPU, arithmetic="portable") == plan()
