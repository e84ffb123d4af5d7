"""The runtimes that the engine benchmark times.

Each is a context manager that starts afresh, so that no cache outlives one timing. It yields a
function that answers requests greedily and returns how many tokens it generated.
"""

import json
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from harness.backends.llama.backend import LlamaBackend
from harness.backends.llama.binding import LLAMA
from harness.base.generation import Request, RuntimeOptions
from harness.schema.loosening import portable
from harness.weights import Weights
from tests.support.servers import Server, llama_server, ollama_server

Llama = LLAMA.bindings.Llama
Jinja2ChatFormatter = LLAMA.bindings.llama_chat_format.Jinja2ChatFormatter

Answer = Callable[[list[Request]], int]

# Shorter than llama-server's defaults, which wait for a repeat of 24 tokens and then draft 48.
_DRAFTS = ("--spec-type", "ngram-mod", "--spec-ngram-mod-n-match", 8)
_DRAFTS += ("--spec-ngram-mod-n-min", 3, "--spec-ngram-mod-n-max", 7)


@dataclass(frozen=True)
class Bench:
    weights: Weights
    threads: int
    context: int
    llama_server: Path | None
    scratch: Path


@contextmanager
def harness(bench: Bench, arithmetic: str) -> Iterator[Answer]:
    def answer(requests: list[Request]) -> int:
        # The preflight is timed too: it renders prompts and compiles the grammar.
        for request in requests:
            backend.measure(request)
        backend.prepare(requests[:1])
        return sum(generation.output_tokens for _, generation in backend.generate(requests))

    options = RuntimeOptions(threads=bench.threads, arithmetic=arithmetic)
    with closing(LlamaBackend(bench.weights, options)) as backend:
        yield answer


@contextmanager
def ollama(bench: Bench) -> Iterator[Answer]:
    def one(request: Request) -> int:
        options = {"num_ctx": bench.context, "num_predict": request.max_tokens}
        options |= {"num_thread": bench.threads, "temperature": 0, "repeat_penalty": 1}
        body = {"model": "bench", "messages": _messages(request), "format": _schema(request)}
        reply = post("/api/chat", body | {"options": options, "stream": False})
        # Ollama 0.24 gives no count when it abandons a model that repeats one token.
        return reply.get("eval_count", 0)

    with ollama_server(bench.scratch) as server, _client(server) as post:
        server.create("bench", bench.weights.path)
        yield lambda requests: sum(map(one, requests))


@contextmanager
def chat_call(bench: Bench) -> Iterator[Answer]:
    def one(request: Request) -> int:
        schema = _schema(request)
        reply = model.create_chat_completion(
            _messages(request),
            temperature=0,
            max_tokens=request.max_tokens,
            response_format=schema and {"type": "json_object", "schema": schema},
        )
        return reply["usage"]["completion_tokens"]

    settings = {"n_threads": bench.threads, "n_threads_batch": bench.threads, "verbose": False}
    with closing(Llama(str(bench.weights.path), n_ctx=bench.context, **settings)) as model:
        yield lambda requests: sum(map(one, requests))


@contextmanager
def native_server(bench: Bench, slots: int, *extra: object) -> Iterator[Answer]:
    def one(request: Request) -> int:
        # Not the chat endpoint, whose grammar lets the model spend tokens on a code fence.
        body = post("/apply-template", {"messages": _messages(request)})
        body |= {"temperature": 0, "n_predict": request.max_tokens, "cache_prompt": True}
        if schema := _schema(request):
            body["json_schema"] = schema
        return post("/completion", body)["tokens_predicted"]

    arguments = ("-t", bench.threads, "-tb", bench.threads, "-np", slots, *extra)
    arguments += ("-c", slots * bench.context)
    with (
        llama_server(bench.weights.path, *arguments, program=bench.llama_server) as server,
        _client(server) as post,
        ThreadPoolExecutor(slots) as pool,
    ):
        yield lambda requests: sum(pool.map(one, requests))


CONTESTANTS = {
    "harness": lambda bench: harness(bench, "portable"),
    "harness-llama.cpp": lambda bench: harness(bench, "llama.cpp"),
    "ollama": ollama,
    "chat-call": chat_call,
    "server-1": lambda bench: native_server(bench, 1),
    "server-1-drafts": lambda bench: native_server(bench, 1, *_DRAFTS),
    "server-4": lambda bench: native_server(bench, 4),
    "server-4-drafts": lambda bench: native_server(bench, 4, *_DRAFTS),
    "server-4-no-flash": lambda bench: native_server(bench, 4, "-fa", "off"),
    "server-8": lambda bench: native_server(bench, 8),
    "server-16": lambda bench: native_server(bench, 16),
    "server-32": lambda bench: native_server(bench, 32),
}


def prompt_rate(llama_bench: Path, bench: Bench) -> float:
    """Tokens a second on a 512-token prompt: the better of flash attention on and off."""
    command = [llama_bench, "-m", bench.weights.path, "-t", str(bench.threads), "-fa", "0,1"]
    command += ["-p", "512", "-n", "0", "-r", "1", "-o", "json"]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    return max(test["avg_ts"] for test in json.loads(output))


def distinct_prompt_tokens(weights: Weights, requests: list[Request]) -> int:
    """The tokens left to evaluate if every shared prefix is evaluated once."""
    with closing(Llama(str(weights.path), vocab_only=True, verbose=False)) as model:
        render = Jinja2ChatFormatter(model.metadata["tokenizer.chat_template"], "", "")
        trie: dict[tuple[int, int], int] = {}
        for request in requests:
            node = -1
            text = render(messages=_messages(request)).prompt
            for token in model.tokenize(text.encode(), special=True):
                node = trie.setdefault((node, token), len(trie))
    return len(trie)


def _messages(request: Request) -> list[Any]:
    return [message.plain() for message in request.messages]


def _schema(request: Request) -> dict[str, Any] | None:
    """Without the keywords that crash these runtimes' grammars or turn them off."""
    return request.answer_schema and portable(request.answer_schema)[0]


@contextmanager
def _client(server: Server) -> Iterator[Callable[[str, Any], Any]]:
    """One kept-alive client: building one for each request would be charged to the server."""
    with httpx.Client(base_url=server.url, timeout=None, trust_env=False) as client:
        yield lambda path, body: client.post(path, json=body).raise_for_status().json()
