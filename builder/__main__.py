"""Set a clone up with only Python, and work in it. Run it as `python -m builder COMMAND`.

demo      install into .venv, run payment-verification on a small model, and verify the run
test      install the test tools too, and run the quick tests; further arguments go to pytest
install   install the test tools too, and stop there
engine    build the engine again, after an edit to its C
wheel     put this system's wheel into dist/
wheels    put the source archive and every system's wheel there, or those of the systems named
"""

import subprocess
import sys
import time

if sys.version_info < (3, 11):  # noqa: UP036 (before the imports, which need it)
    sys.exit("The harness needs Python 3.11 or later.")

from builder import ROOT, BuildError, engine, environment, targets
from builder.environment import python


def demo() -> None:
    print(
        "The first time, this downloads about 250 MB of packages and a 726 MB model, and compiles "
        "llama.cpp for a minute or two.",
        flush=True,
    )
    environment.set_up(environment.FOR_USE, fetch_model=True)
    run = time.strftime("results/payment-verification/demo-%Y%m%d-%H%M%S", time.gmtime())
    python("-m", "harness", "run", "payment-verification", "--out", run)
    python("-m", "harness", "verify", run)


def wheels(names: list[str]) -> None:
    if unknown := set(names) - set(targets.WHEELS):
        raise BuildError(f"There is no wheel for {unknown.pop()}: {', '.join(targets.WHEELS)}.")
    environment.set_up_for_wheels()
    for name in names:
        python("-m", "hatchling", "build", "--target", "wheel", HARNESS_BUILD=name)


def main(arguments: list[str]) -> None:
    match arguments:
        case ["demo"]:
            demo()
        case ["test", *for_pytest]:
            environment.set_up(environment.FOR_WORK)
            python("-m", "pytest", "--numprocesses", "auto", "-m", "not slow", *for_pytest)
        case ["install"]:
            environment.set_up(environment.FOR_WORK)
        case ["engine"]:
            engine.build(targets.this_machine(), ROOT / engine.PLACE)
        case ["wheel"]:
            wheels([targets.wheel_for_this_machine()])
        case ["wheels"]:
            wheels(list(targets.WHEELS))
            python("-m", "hatchling", "build", "--target", "sdist")
        case ["wheels", *names]:
            wheels(names)
        case _:
            raise BuildError(__doc__)


try:
    main(sys.argv[1:])
except BuildError as error:
    sys.exit(str(error))
except subprocess.CalledProcessError as error:  # it has said why
    sys.exit(error.returncode)
