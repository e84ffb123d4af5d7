"""One contestant of benchmarks/decoding.py, in a process of its own. It prints seconds by work.

ik_llama.cpp runs it in its own environment, so the harness is imported only where it is used.
"""

import json
import random
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

BATCH = 512
SERVERS = ExitStack()  # stops them when the timing is over


class Work(NamedTuple):
    prompts: int
    read: int  # tokens of each prompt
    written: int  # tokens of each answer. Of a lone answer, only these are timed


WORK = {
    "read-500": Work(1, 500, 0),
    "read-3000": Work(1, 3000, 0),
    "write-32": Work(1, 16, 32),
    "answer-32": Work(32, 16, 24),
}


def portable(gguf, threads, cells, sequences):
    from harness.backends.llama.arithmetic.portable import load
    from harness.backends.llama.arithmetic.sampling import PortableSampling
    from harness.backends.llama.binding.context import Context
    from harness.backends.llama.binding.model import silence, tensors_of
    from harness.backends.llama.schedule.scheduler import SPARE_CELLS, Scheduler
    from harness.backends.llama.schedule.shapes import SEQUENCES
    from harness.backends.llama.schedule.stake import Stake

    class Job:
        """Takes given tokens, with their log-probabilities, and offers no drafts."""

        def __init__(self, prompt, answer):
            self.prompt, self.answer, self.tokens = prompt, [*answer, 0], []
            self.limit, self.done = len(self.answer), False

        def advance(self, logits):
            sampling.log_probabilities(logits)
            self.tokens.append(self.answer[len(self.tokens)])
            self.done = len(self.tokens) == self.limit

        def guesses(self):
            return iter(())

    def run(prompts, answers):
        context.clear()
        jobs = list(map(Job, prompts, answers))
        scheduler, stake = Scheduler(context, 1, tiled=False, joint=True), Stake(len(jobs))
        for _ in stake.watch(scheduler.run(jobs, stake.at_once)):
            if jobs[0].tokens:
                yield

    silence()
    model, sampling = tensors_of(Path(gguf), 0, portable=True), PortableSampling(load())
    context = Context(model, cells + 2 * SPARE_CELLS, SEQUENCES, threads, load())
    return run


def llama_cpp(gguf, threads, cells, sequences, flash, repack):
    from harness.backends.llama.binding import LLAMA
    from harness.backends.llama.binding.model import LlamaModel, silence
    from harness.backends.llama.binding.threads import Pool

    silence()
    calls, model = LLAMA.bindings, LlamaModel(Path(gguf), use_extra_bufts=repack)
    params = calls.llama_context_default_params()
    params.n_ctx, params.n_seq_max, params.flash_attn_type = cells, sequences, int(flash)
    params.n_threads = params.n_threads_batch = threads
    context = calls.llama_init_from_model(model.handle, params)
    Pool(context, threads)
    memory = calls.llama_get_memory(context)
    return _bare(calls, context, lambda: calls.llama_memory_clear(memory, False))


def ik(gguf, threads, cells, sequences, flash, repack):
    from ik_llama_cpp import _ctypes_api as calls

    calls.llama_backend_init()
    params = calls.llama_model_default_params()
    params.repack_tensors, params.use_mmap, params.flash_attn = repack, not repack, flash
    model = calls.llama_model_load_from_file(gguf.encode(), params)
    params = calls.llama_context_default_params()
    params.n_ctx, params.n_seq_max, params.flash_attn = cells, sequences, flash
    params.n_threads = params.n_threads_batch = threads
    context = calls.llama_init_from_model(model, params)
    return _bare(calls, context, lambda: calls.llama_kv_cache_clear(context))


def server(gguf, threads, cells, sequences, flash, repack, unified, program=None):
    """One request holds all the prompts. The server picks its own tokens, greedily."""
    import httpx

    from tests.support.servers import llama_server

    def run(prompts, answers):
        count = len(answers[0]) + 1
        body = {"prompt": prompts, "n_predict": count, "ignore_eos": True, "cache_prompt": False}
        body |= {"temperature": 0, "samplers": ["top_k"], "top_k": 1}
        reply = client.post("/completion", json=body).raise_for_status().json()
        counts = [each["tokens_predicted"] for each in (reply if len(prompts) > 1 else [reply])]
        if counts != [count] * len(prompts):
            raise RuntimeError(f"llama-server wrote {counts} tokens, and not {count} each")
        yield

    options = ["-t", threads, "-tb", threads, "-c", cells, "-np", sequences, "--cache-ram", 0]
    options += ["-fa", "on" if flash else "off", "--repack" if repack else "--no-repack"]
    options += ["--kv-unified" if unified else "--no-kv-unified"]
    url = SERVERS.enter_context(llama_server(gguf, *options, program=program)).url
    client = SERVERS.enter_context(httpx.Client(base_url=url, timeout=None, trust_env=False))
    return run


def _bare(calls, context, clear):
    """All prompts in full batches, and then all answers together. Nothing reads the logits."""

    def decode(rows):
        for row, (sequence, position, token, logits) in enumerate(rows):
            batch.token[row], batch.pos[row], batch.logits[row] = token, position, logits
            batch.n_seq_id[row], batch.seq_id[row][0] = 1, sequence
        batch.n_tokens = len(rows)
        if status := calls.llama_decode(context, batch):
            raise RuntimeError(f"llama_decode gave the status {status}")

    def run(prompts, answers):
        clear()
        length = len(prompts[0])
        rows = [
            (sequence, position, token, position == length - 1)
            for sequence, prompt in enumerate(prompts)
            for position, token in enumerate(prompt)
        ]
        for start in range(0, len(rows), BATCH):
            decode(rows[start : start + BATCH])
        yield
        for position, tokens in enumerate(zip(*answers, strict=True), length):
            decode([(sequence, position, token, True) for sequence, token in enumerate(tokens)])
            yield

    batch = calls.llama_batch_init(BATCH, 0, 1)
    return run


def seconds(run, work):
    """`run` yields after each step, from the one that gives the first answer's first logits."""
    draw = random.Random(0).choices
    prompts, answers = (
        [draw(range(100, 30_000), k=length) for _ in range(work.prompts)]
        for length in (work.read, work.written)
    )
    steps = run(prompts, answers)
    if work.prompts == 1 and work.written:
        next(steps)
    started = time.perf_counter()
    for _ in steps:
        pass
    return time.perf_counter() - started


def main(runtime, settings, gguf, threads, names):
    """The works must have equally many prompts, since llama.cpp divides its cache among them."""
    works = [WORK[name] for name in names]
    cells = -(-max(w.prompts * (w.read + w.written + 1) for w in works) // BATCH) * BATCH
    start = {"portable": portable, "llama.cpp": llama_cpp, "ik": ik, "server": server}[runtime]
    with SERVERS:
        run = start(gguf, threads, cells, works[0].prompts, **settings)
        seconds(run, Work(1, 8, 1))  # pages the weights in, and lets the runtime rearrange them
        print("\n" + json.dumps({name: round(seconds(run, WORK[name]), 3) for name in names}))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
