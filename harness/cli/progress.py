"""A progress bar with the time left, on standard error."""

import time

from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn
from rich.progress import Progress as Bar

from harness.base.progress import Progress
from harness.cli.output import say
from harness.present.escape import printable

_LOG_SECONDS = 30
_ENOUGH_TO_ESTIMATE = 3  # cases; the first pays for the prefix that the others share


class ProgressBar:
    """In a terminal a live bar; in a log a line now and then."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bar = Bar(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[status]}"),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
        )
        self._task: TaskID | None = None
        self._model: str | None = None
        self._started = self._next_line = 0.0  # times
        self._first = self._work = 0.0  # cases done, at the start and now

    def __call__(self, progress: Progress) -> None:
        model, done, total, now = progress.model, progress.done, progress.total, time.monotonic()
        if model != self._model:
            if done == total:
                return
            self._start(model, done, total, now)
        self._work = max(self._work, min(total, done + progress.under_way))
        status = f"{done}/{total}"
        # From the whole average: the engine finishes cases in bursts, which a window would chase.
        gained = self._work - self._first
        if gained >= min(_ENOUGH_TO_ESTIMATE, total / 8) and done < total:
            seconds = round((now - self._started) / gained * (total - self._work))
            status += f", about {seconds // 60}:{seconds % 60:02} left"
        if self._task is not None:
            self._bar.update(self._task, completed=self._work, status=status)
        elif now >= self._next_line or done == total:
            self._next_line = now + _LOG_SECONDS
            say(f"{model}: {status}")
        if done == total:
            self.close()

    def _start(self, model: str, done: int, total: int, now: float) -> None:
        self.close()
        self._model = model
        self._started = self._next_line = now
        self._first = self._work = float(done)
        if self._console.is_terminal:
            self._task = self._bar.add_task(printable(model), total=total, status="")
            self._bar.start()

    def close(self) -> None:
        if self._task is not None:
            self._bar.stop()
            self._bar.remove_task(self._task)
        self._task = self._model = None
