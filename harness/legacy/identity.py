"""What earlier releases did not record of a model and its runtime."""

from harness.base.generation import Identity


def as_recorded(now: Identity, earlier: Identity) -> Identity:
    """`now`, without what the release that recorded `earlier` did not look at."""
    if now.runtime == earlier.runtime == "openai" and "answers_as" not in earlier.build:
        return now.but(quantization=earlier.quantization and now.quantization, build={})
    if now.runtime == earlier.runtime == "llama-server" and "answers_as" not in earlier.build:
        return now.but(build={})
    if now.arithmetic != earlier.arithmetic or "arithmetic" in earlier.build:
        return now
    return now.but(build={key: value for key, value in now.build.items() if key != "arithmetic"})
