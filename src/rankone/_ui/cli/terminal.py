"""Results go to stdout; notes, progress and errors go to stderr."""

import io
import json
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn
from rich.text import Text

from rankone._core import progress
from rankone._core.messages import Flags, Message
from rankone._ui.views import screen_of
from rankone._ui.views.blocks import print_blocks, printable

BAD_INPUT = 2
# Work that ends sooner than this shows no progress. Away from a terminal, a line is then printed now and again.
QUIET_SECONDS = 1.5
LINE_SECONDS = 10.0


def in_words(message: object) -> str:
    return Flags().say(message) if isinstance(message, Message) else str(message)


class Terminal(progress.Observer):
    wording = Flags
    _bar: Progress | None = None

    def restart(self, description: str) -> None:
        """Give the bar a new name, and start it from 0, as when a download begins inside a stage."""
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], description=printable(description), completed=0)

    def note(self, note: object) -> None:
        _warn(f"Note: {in_words(note)}", "yellow")

    def announce(self, note: object) -> None:
        self.note(note)

    @contextmanager
    def stage(self, description: str) -> Iterator[None]:
        """Show a bar on a terminal; elsewhere, lines. A stage inside another counts as part of it."""
        if self._bar is not None:
            yield
            return
        console = Console(stderr=True)
        is_over = threading.Event()
        columns = SpinnerColumn(), *Progress.get_default_columns()[:3], TimeElapsedColumn()
        bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        task = bar.add_task(description, total=1.0)

        def watch() -> None:
            seconds = QUIET_SECONDS
            while not is_over.wait(seconds):
                if console.is_terminal:
                    bar.start()
                    return
                state = bar.tasks[0]
                seconds = LINE_SECONDS
                console.print(Text(f"{state.description}: {state.percentage:.0f}% after {state.elapsed:.0f} s"))

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        self._bar = bar
        try:
            with progress.listening(partial(bar.advance, task)):
                yield
        finally:
            self._bar = None
            is_over.set()
            watcher.join()
            if bar.live.is_started:
                bar.stop()


@contextmanager
def running() -> Iterator[None]:
    """Show notes, warnings and progress as they arise, and turn bad input into a message and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe gets UTF-8 whatever the locale, and a terminal never fails on a character.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    # Asked to stop, it unwinds as it does for Ctrl-C, and so leaves no half-written file or lock.
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    handled = [stop for stop in stops if is_main and signal.getsignal(stop) == signal.SIG_DFL]
    for caught in handled:
        signal.signal(caught, lambda number, frame: sys.exit(128 + number))
    terminal = Terminal()
    token = progress.observer.set(terminal)
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *args, **kwargs: terminal.note(message)
            yield
    except BrokenPipeError:
        raise
    except (ValueError, OSError, MemoryError) as error:
        message = in_words(error) or "out of memory."
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        # The line breaks in another library's message are accidents of its layout.
        lines = f"Error: {message}".splitlines()
        for line in lines if isinstance(error, Message) else [" ".join(lines)]:
            _warn(line, "red")
        raise typer.Exit(BAD_INPUT) from None
    finally:
        progress.observer.reset(token)
        for caught in handled:
            signal.signal(caught, signal.SIG_DFL)


class _Harmless:
    """A terminal as a binary stream, on which control codes are spelled out and not obeyed."""

    def write(self, content: bytes) -> None:
        lines = re.split(r"\r?\n", content.decode())
        print(*map(printable, lines), sep="\n", end="")


def binary_stdout() -> Any:
    return _Harmless() if sys.stdout.isatty() else sys.stdout.buffer


def show(result: Any, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False, ensure_ascii=False))
    else:
        print_blocks(screen_of(result, Flags()), Console(width=None if sys.stdout.isatty() else 120))


def _warn(text: str, colour: str) -> None:
    Console(stderr=True).print(Text(printable(text), style=colour), soft_wrap=True)
