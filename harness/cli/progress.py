"""A progress bar with the time left, on standard error."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from harness.cli.output import say
from harness.report.escape import printable
from harness.runner.attempt import Observer

_LOG_SECONDS = 30


class ProgressBar(Observer):
    """In a terminal a live bar; in a log a line now and then."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
        )
        self._task: TaskID | None = None
        self._model: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def notify(self, message: str) -> None:
        say(message)

    def advance(self, model: str, done: int, total: int) -> None:
        now = time.monotonic()
        if model != self._model:
            self.stop()
            self._model, self._started, self._first, self._logged = model, now, done, 0.0
            if self._console.is_terminal:
                self._task = self._bar.add_task(printable(model), total=total, left="")
                self._bar.start()
        # From the whole average: the engine finishes cases in bursts, which a window would chase.
        left = ""
        if self._first < done < total:
            seconds = round((now - self._started) / (done - self._first) * (total - done))
            left = f"about {seconds // 60}:{seconds % 60:02} left"
        if self._task is not None:
            self._bar.update(self._task, completed=done, left=left)
        elif not self._logged or now - self._logged > _LOG_SECONDS or done == total:
            self._logged = now
            say(f"{model}: {done}/{total} {left}".rstrip())
        if done == total:
            self.stop()

    def stop(self) -> None:
        if self._task is not None:
            self._bar.stop()
            self._bar.remove_task(self._task)
        self._task = self._model = None
