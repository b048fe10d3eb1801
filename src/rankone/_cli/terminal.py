"""Results go to stdout; notes, progress and errors go to stderr."""

import io
import json
import math
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
from rich.console import Console, RenderableType
from rich.progress import Progress

from rankone import _progress
from rankone._report.text import plain

BAD_INPUT = 2
# Work that ends sooner than this shows no progress.
QUIET_SECONDS = 1.0


class Notes:
    """Things that the user should know, printed as they arise and kept for the JSON."""

    def __init__(self) -> None:
        self.said: list[str] = []
        # For a command whose flags have other names than those that a note gives.
        self.rewording: dict[str, str] = {}

    def add(self, notes: Iterable[str]) -> None:
        for note in notes:
            for usual, own in self.rewording.items():
                note = note.replace(usual, own)
            if note not in self.said:
                self.said.append(note)
                Console(stderr=True).print(plain(f"Note: {note}", "yellow"), soft_wrap=True)


@contextmanager
def running() -> Iterator[Notes]:
    """Turn warnings into notes, and bad input into a message and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe gets UTF-8 whatever the locale, and a terminal never fails on a character.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    notes = Notes()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *args, **kwargs: notes.add([str(message)])
            yield notes
    except BrokenPipeError:
        raise
    except (ValueError, OSError, MemoryError) as error:
        message = " ".join(str(error).splitlines()) or "out of memory."
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        Console(stderr=True).print(plain(f"Error: {message}", "red"), soft_wrap=True)
        raise typer.Exit(BAD_INPUT) from None


@contextmanager
def progress(description: str) -> Iterator[None]:
    """A bar on a terminal; elsewhere, a line every ten seconds."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(description, total=1.0)
    last_line = time.monotonic()

    def advance(share: float) -> None:
        nonlocal last_line
        bar.advance(task, share)
        if not console.is_terminal and time.monotonic() > last_line + 10:
            last_line = time.monotonic()
            console.print(plain(f"{description}: {bar.tasks[0].percentage:.0f}%"))

    delay = threading.Timer(QUIET_SECONDS, bar.start)
    delay.start()
    try:
        with _progress.listening(advance):
            yield
    finally:
        delay.cancel()
        delay.join()
        if bar.live.is_started:
            bar.stop()


def show(parts: Iterable[RenderableType]) -> None:
    console = Console(width=None if sys.stdout.isatty() else 120)
    for part in parts:
        console.print(part)


def show_json(record: dict[str, Any]) -> None:
    print(json.dumps(_finite(record), indent=2, allow_nan=False, ensure_ascii=False))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def check_output(out: Path | None, *inputs: Path | None, may_be_folder: bool = False) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input."""
    if out is None:
        return
    if may_be_folder and out.is_dir() and any(out.iterdir()):
        raise ValueError(f"{out}: this folder is not empty. Remove it, or choose another name.")
    if out.suffix.lower() in ("", ".parquet", ".pq", ".parq") and any(
        source and source.resolve() in out.resolve().parents for source in inputs
    ):
        raise ValueError(f"{out}: written here, it would be read as part of the folder. Choose a place outside it.")
    if (out.is_dir() and not may_be_folder) or not out.absolute().parent.is_dir():
        raise ValueError(f"{out}: {'this is a folder' if out.is_dir() else 'its folder does not exist'}.")
    if out.exists() and any(source and source.exists() and out.samefile(source) for source in inputs):
        raise ValueError(f"{out}: writing here would replace the input. Choose another name.")
