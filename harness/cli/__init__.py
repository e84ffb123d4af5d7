"""The `harness` command. A command imports the product only when it runs, so --help is quick."""

import atexit
import errno
import gc
import sys
from typing import Any

import click

from harness import __version__
from harness.base.errors import BadInput, HarnessError, InfrastructureError, sentence_of
from harness.cli import author, explore, machine, read, run, share, slips
from harness.cli.output import say, saying_the_log

_BAD_PATH = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG)
_VARIABLES = """\b
Environment variables:
  HARNESS_CACHE   Where converted and quantized models are kept. By default
                  that is `harness` in your system's folder for caches.
  HARNESS_KERNEL  A lesser kernel than the processor's best, with the same
                  bits: avx512, avx2-vnni, avx2 or plain.
  HF_HOME         Where downloads from the Hugging Face Hub are kept.
  HF_TOKEN        Your token for gated models.
  LLAMA_CPP_LIB_PATH
                  Another llama.cpp, which has no portable arithmetic.
  OLLAMA_HOST     Ollama's address, unless --host gives one.
  OLLAMA_MODELS   Ollama's folder of models, for ollama-store:NAME.
  OPENAI_API_KEY  A key for openai:NAME, sent only if the server asks.
  http_proxy, https_proxy, no_proxy
                  They apply to every server but one on this machine.
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # as they were added, which is the order of use

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, slips.respelled(args))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with saying_the_log():
                return super().invoke(ctx)
        except click.UsageError as error:
            raise slips.explained(error) from None
        except HarnessError as error:
            say(f"Error: {error}")
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            say("Interrupted. Finished records are kept: continue a run with --resume.")
            ctx.exit(InfrastructureError.exit_status)
        except BrokenPipeError:
            raise  # the reader, such as `head`, has had enough; click ends quietly
        except OSError as error:
            say(f"Error: {sentence_of(error)}")
            ctx.exit((BadInput if error.errno in _BAD_PATH else InfrastructureError).exit_status)


@click.group(
    cls=_Commands, epilog=_VARIABLES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="harness")
def main() -> None:
    """Evaluate local models so that a reader can check every number offline.

    \b
    Start with:  harness run payment-verification
    Exit status: 0 done; 1 a finding, drift or failed gate; 2 bad input;
                 3 infrastructure failure or incomplete run.
    """
    gc.set_threshold(50_000)  # cases and records make many objects and almost no cycles
    atexit.register(gc.freeze)  # spares the last collection, which walks every imported module
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a narrow console encoding must not end in a crash
            stream.reconfigure(errors="backslashreplace")


# Every command that these modules define, in the order in which they do.
for _module in (author, run, read, explore, share, machine):
    for _value in vars(_module).values():
        if isinstance(_value, click.Command):
            _value.short_help = _value.get_short_help_str(limit=200)  # wrapped, and never cut
            main.add_command(_value)
