import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from harness.native import llama

pytest_plugins = [
    "pytester",
    "tests.support.runtimes",
    "tests.support.weights",
    "tests.support.hub",
    "tests.support.servers",
    "tests.support.commands",
    "tests.support.tables",
]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

llama.load()  # so that a test may import llama_cpp, as a reference

# A test of a default must never reach a server that the developer happens to be running.
for name in ("OLLAMA_HOST", "OPENAI_API_KEY"):
    os.environ.pop(name, None)
os.environ["BROWSER"] = "true"  # nor may the manual's examples open a window

# The quick tests need nothing but Python. These fixtures and parameters stand for more.
_FIXTURES = {"ollama", "llama", "browser", "site", "program"}
_RUNTIMES = ("ollama", "llama", "llama-server", "chat API")


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        served = any(given.get(name) in _RUNTIMES for name in ("backend", "serve", "server"))
        if served or _FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


# A shell starts background jobs with Ctrl-C ignored, which the code under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
