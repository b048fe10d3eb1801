"""The three ways of `rankone label`: at the terminal, in a browser, or from a batch."""

from pathlib import Path
from typing import Any

from rankone._core.messages import Option, OptionError, naming
from rankone._jobs.team.project import Project
from rankone._labelling.leases import Seat, person_named


def label(
    table: Path,
    target: str | None,
    *,
    n: int | None,
    batch: Path | None,
    check: bool,
    annotator: str | None,
    web: bool,
    host: str | None,
    port: int | None,
    no_browser: bool,
    **options: Any,
) -> Any:
    """Label a table at the terminal, in a browser or from a batch. `options` are a Campaign's."""
    modes = [name for name, value in {"web": web, "from": batch, "n": n}.items() if value]
    if len(modes) > 1:
        raise OptionError(modes[0], "{option} does not go with {other}.", other=Option(modes[1]))
    serving = [name for name, value in {"host": host, "port": port, "no_browser": no_browser}.items() if value]
    if serving and not web:
        raise OptionError(serving[0], "{option} goes with {web=}.")

    project = Project(table, target, options, waits=False)
    if check:
        with naming(table):
            project.start_check(Seat(person_named(annotator), "label"))
    if batch:
        from rankone._jobs.batches import take_back

        return take_back(project, batch, person_named(annotator or batch.name))
    if web:
        from rankone._ui.web.serve import serve

        return serve(project, host or "127.0.0.1", port, annotator, opens_browser=not no_browser)
    from rankone._ui.cli.prompt import Prompt

    return Prompt(project, person_named(annotator)).run(n)
