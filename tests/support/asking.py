"""Short requests for tests of backends."""

from contextlib import closing

from harness.backends import open_backend
from harness.base.generation import Message, Request, RuntimeOptions
from harness.weights import ModelSpec

COLOUR = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "blue"]}},
    "required": ["colour"],
    "additionalProperties": False,
}


def ask(text, **settings):
    messages = [Message(role="system", content="Be brief."), Message(role="user", content=text)]
    return Request(messages=messages, **{"context": 512, "max_tokens": 6, **settings})


def opened(model, host, **options):
    return closing(
        open_backend(ModelSpec.parse(str(model)), RuntimeOptions(host=host, threads=1, **options))
    )


def answers(backend, *requests):
    return [generation for _, generation in sorted(backend.generate(requests))]
