"""Hold importance matrices, KL and perplexity against llama.cpp's own programs.

    python -m benchmarks.quantizing imatrix MODEL CALIBRATION.txt TEST.txt --programs FOLDER
    python -m benchmarks.quantizing caches MODEL TEST.txt --programs FOLDER
    python -m benchmarks.quantizing speed MODEL TEST.txt --programs FOLDER

MODEL is hf:ORG/REPO or a folder of safetensors. FOLDER has llama-imatrix, llama-quantize and
llama-perplexity. Both sides measure at the same tokens: the second half of each chunk of 512.
llama.cpp's programs want at least 1,024 tokens of each text.
"""

import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from harness import api
from harness.backends import open_backend
from harness.base.generation import RuntimeOptions
from harness.legacy.quirks import Quirks
from harness.sweep.divergence import reference_of
from harness.sweep.openings import kl_divergence
from harness.weights import ModelSpec, resolve_weights, with_imatrix

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EVERY_TOKEN = 2**40


@dataclass
class Bench:
    model: str
    text: Path
    programs: Path
    threads: int
    scratch: Path

    def file(self, level):
        return resolve_weights(ModelSpec.parse(f"{self.model}:{level}")).path

    def call(self, program, *arguments):
        command = [self.programs / program, *map(str, arguments)]
        said = subprocess.run(command, check=True, capture_output=True)
        return (said.stdout + said.stderr).decode(errors="replace")

    def theirs(self, file, *options):
        """With no options it records the reference."""
        base = "--kl-divergence-base", self.scratch / "logits"
        common = "-m", file, "-f", self.text, "-t", self.threads, "-fa", "on", "--no-warmup"
        return self.call("llama-perplexity", *common, *base, *options)

    def their_kl(self, file, cache="f16"):
        said = self.theirs(file, "--kl-divergence", "-ctk", cache, "-ctv", cache)
        return _figure(r"Mean\s+KLD:\s+(\S+)", said)

    def opened(self, spec, **options):
        spec = spec if isinstance(spec, ModelSpec) else ModelSpec.parse(str(spec))
        return closing(open_backend(spec, RuntimeOptions(threads=self.threads, **options)))

    def run(self):
        suite = api.load_suite("perplexity", cases=self.text, variant="llama-perplexity")
        return api.run(suite, self.file("F16"), out=self.scratch / "run", threads=self.threads)

    @contextmanager
    def reference(self, run):
        with (
            tempfile.TemporaryDirectory(dir=self.scratch) as empty,
            reference_of(run, Path(empty), Quirks(), EVERY_TOKEN) as reference,
        ):
            with self.opened(self.file("F16")) as backend:
                reference.record(backend)
            yield reference

    def our_kl(self, reference, spec, **options):
        with self.opened(spec, **options) as backend:
            return reference.divergence(backend).kl_mean


def _figure(pattern, said):
    if not (found := re.search(pattern, said)):  # it ends with status 0 all the same
        raise click.ClickException(f"llama-perplexity gave no figure:\n{said[-500:]}")
    return float(found[1])


@click.group(help=__doc__)
def main():
    pass


def command(*arguments):
    def decorate(function):
        def run(model, text, programs, threads, **others):
            with tempfile.TemporaryDirectory() as scratch:
                function(Bench(model, text, programs, threads, Path(scratch)), **others)

        programs = click.option("--programs", type=Path, required=True)
        shared = click.argument("text", type=FILE), programs, click.option("--threads", default=1)
        for each in reversed([click.argument("model"), *arguments, *shared]):
            run = each(run)
        return main.command(function.__name__, help=function.__doc__)(run)

    return decorate


@command(
    click.argument("calibration", type=FILE),
    click.option("--quant", "levels", default="Q4_K_M"),
    click.option("--whole", is_flag=True, help="Also measure KL on the whole distributions."),
)
def imatrix(bench, calibration, levels, whole):
    """Our KL of our levels, and of those from llama-imatrix and llama-quantize."""
    source, matrix, run = bench.file("F16"), bench.scratch / "imatrix.gguf", bench.run()
    reading = "-m", source, "-f", calibration, "-t", bench.threads, "--no-ppl"
    bench.call("llama-imatrix", *reading, "-o", matrix)
    with bench.reference(run) as reference:
        for level in levels.split(","):
            made = bench.scratch / f"{level}.gguf"
            bench.call("llama-quantize", "--imatrix", matrix, source, made, level, bench.threads)
            (spec,) = with_imatrix([ModelSpec.parse(f"{bench.model}:{level}")], calibration)
            ours, theirs = (bench.our_kl(reference, each) for each in (spec, made))
            click.echo(f"{level}: ours {ours}, llama.cpp's {theirs}: {ours / theirs - 1:+.1%}")
            if whole:
                click.echo(f"  ours, on whole distributions: {_exact_kl(bench, run, spec):.6f}")


def _exact_kl(bench, run, spec):
    request = next(run.records()).request
    with bench.opened(bench.file("F16")) as reference, bench.opened(spec) as level:
        rows = (each.scored_distributions(request, EVERY_TOKEN) for each in (reference, level))
        return statistics.fmean(map(kl_divergence, *rows))


@command(click.option("--quant", "level", default="F16"))
def caches(bench, level):
    """Perplexity at F16, and the KL of one level with each type of cache."""
    run, said = bench.run(), bench.theirs(bench.file("F16"))
    ours, theirs = run.headline.value, _figure(r"PPL = ([\d.]+)", said)
    click.echo(f"perplexity: ours {ours}, llama-perplexity's {theirs}: {ours / theirs - 1:+.2%}")
    with bench.reference(run) as reference:
        for cache in ("f16", "q8_0", "q4_0"):
            ours = bench.our_kl(reference, bench.file(level), cache_type=cache)
            theirs = bench.their_kl(bench.file(level), cache)
            click.echo(f"{level}, {cache} cache: ours {ours}, llama-perplexity's {theirs}")


@command(
    click.option("--quant", "levels", default="Q8_0,Q4_K_M,Q4_0"),
    click.option("--rounds", default=3),
)
def speed(bench, levels, rounds):
    """The seconds to record a reference and to measure each level. The sides take turns at each."""
    files, run = {level: bench.file(level) for level in levels.split(",")}, bench.run()
    source, ours, theirs = bench.file("F16"), [], []
    for _ in range(rounds):
        with ExitStack() as stack:
            with _timed(theirs):
                bench.theirs(source)
            with _timed(ours):
                reference = stack.enter_context(bench.reference(run))
            click.echo(f"F16: ours {ours[-1]:.1f} s, llama-perplexity's {theirs[-1]:.1f} s")
            for level, file in files.items():
                with _timed(theirs):
                    their_kl = bench.their_kl(file)
                with _timed(ours):
                    our_kl = bench.our_kl(reference, file)
                click.echo(
                    f"{level}: ours {ours[-1]:.1f} s for {our_kl}, "
                    f"llama-perplexity's {theirs[-1]:.1f} s for {their_kl}"
                )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak /= 2**20 if sys.platform == "darwin" else 2**10
    click.echo(
        f"{run.totals.perplexity.tokens:,} tokens: {sum(theirs) / sum(ours):.2f} times as fast, "
        f"in at most {peak:.0f} MiB"
    )


@contextmanager
def _timed(seconds):
    started = time.perf_counter()
    yield
    seconds.append(time.perf_counter() - started)


if __name__ == "__main__":
    main()
