"""The commands: flags in, one call to the workflow, and its result out. Each imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rankone._ui.cli import options
from rankone._ui.cli.options import (
    Choosing,
    Columns,
    Deciding,
    Embedding,
    Experimenting,
    Finding,
    Guessing,
    Modelling,
    Naming,
    Printing,
    Reading,
    Scoring,
    Serving,
    Team,
)
from rankone._ui.cli.shared import command


@command(Printing, Scoring, Deciding, Naming, Guessing, Modelling, Columns, Embedding, Reading)
def fit(
    table: options.TableOrFolder,
    target: options.TargetName = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model to this file.")] = None,
    report: options.Report = None,
    force: options.Force = False,
    scheduler: options.Scheduler = None,
    **given: Any,
) -> Any:
    """Fit a model to the labelled rows, prove it optimal, and score it by leave-one-out.

    Any penalty that is not given is chosen by leave-one-out.
    """
    from rankone._jobs.fit import fit

    return fit(table, target, out=out, report=report, force=force, scheduler=scheduler, **options.with_classes(given))


@command(Reading)
def predict(
    model: options.ModelPath,
    table: options.TableOrFolder,
    out: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Write here, and not to stdout. A folder may go to a new folder."),
    ] = None,
    threshold: options.Threshold = None,
    coverage: options.Coverage = None,
    embed: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Where to get the model's embeddings, or these rows' .npy file.")
    ] = None,
    force: options.Force = False,
    scheduler: options.Scheduler = None,
    **given: Any,
) -> None:
    """Print the table with a prediction, and each class's probability, added to every row."""
    from rankone._jobs.predict import predict
    from rankone._ui.cli.terminal import binary_stdout

    predict(
        model,
        table,
        out or binary_stdout(),
        threshold=threshold,
        coverage=coverage,
        embed=embed,
        force=force,
        scheduler=scheduler,
        **given,
    )


@command(Printing, Finding, Choosing, Experimenting, Naming, Guessing, Modelling, Columns, Embedding, Reading)
def next_rows(
    table: options.TableOrFolder,
    target: options.TargetName = None,
    n: Annotated[int, typer.Option("-n", min=1, metavar="N", help="How many rows to choose.")] = 10,
    at_random: Annotated[
        bool, typer.Option("--random", help="Draw a sample that measures the error, and mark it in the table.")
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="TABLE", help="Also write the chosen rows here.")] = None,
    force: options.Force = False,
    scheduler: options.Scheduler = None,
    annotator: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who will label them. Any second readings that they owe come first."),
    ] = None,
    **given: Any,
) -> Any:
    """Say which of the unlabelled rows are most worth labelling."""
    from rankone._jobs.next_rows import next_rows

    keywords: dict[str, Any] = {**options.with_classes(given), "annotator": annotator}
    return next_rows(table, target, n=n, random=at_random, out=out, force=force, scheduler=scheduler, **keywords)


@command(
    Printing, Serving, Team, Finding, Choosing, Experimenting, Naming, Guessing, Modelling, Columns, Embedding, Reading
)
def label(
    table: options.TablePath,
    target: options.TargetName = None,
    n: Annotated[int | None, typer.Option("-n", min=1, metavar="N", help="Stop after this many labels.")] = None,
    batch: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Take back the labels in a batch from `next --out`.")
    ] = None,
    **given: Any,
) -> Any:
    """Label the most useful rows one at a time, here or in a browser. Each answer is saved at once."""
    from rankone._ui.cli.label import label

    return label(table, target, n=n, batch=batch, **options.with_classes(given))


@command(Printing, Finding, Experimenting, Guessing, Modelling, Columns, Embedding, Reading)
def status(
    table: options.TablePath,
    target: options.TargetName = None,
    id: options.IdColumn = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Show the setting with the highest results.")] = False,
    minimize: Annotated[bool, typer.Option("--minimize", help="Show the setting with the lowest results.")] = False,
    space: options.SpaceFile = None,
    count: options.Count = False,
    by: options.By = None,
    cost: options.CostColumn = None,
    out: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="With --find: write the rows found here, as RIS or a table.")
    ] = None,
    report: options.Report = None,
    force: options.Force = False,
    **given: Any,
) -> Any:
    """Say how far the labelling has got, and what can be said of the whole table. It changes no file."""
    from rankone._jobs.status import status

    return status(
        table,
        target,
        id=id,
        cost=cost,
        maximize=maximize,
        minimize=minimize,
        space=space,
        count=count,
        by=by,
        out=out,
        report=report,
        force=force,
        **given,
    )


@command(Printing, Reading)
def review(
    table: options.TablePath,
    target: options.TargetName = None,
    restores: Annotated[bool, typer.Option("--restore", help="Put back the answers that the table has lost.")] = False,
    likely: Annotated[
        bool,
        typer.Option("--likely", help="With --restore: also give answers whose rows are gone to their likely rows."),
    ] = False,
    dismisses: Annotated[
        bool, typer.Option("--dismiss", help="Give up the answers that are not in the table.")
    ] = False,
    numbers: Annotated[
        list[int] | None, typer.Option("--row", metavar="N", help="Decide only this row. May be repeated.")
    ] = None,
    label: Annotated[str | None, typer.Option("--label", metavar="LABEL", help="With --row: settle it so.")] = None,
    cancel_sample: Annotated[
        bool, typer.Option("--cancel-sample", help="Take the unlabelled end off the latest random sample.")
    ] = False,
    cancel_batch: Annotated[
        str | None, typer.Option(metavar="FILE", help="Free the rows of a batch that will not come back.")
    ] = None,
    annotator: options.Annotator = None,
    **given: Any,
) -> Any:
    """List the rows on which people disagree, and the answers that are not in the table; or settle them."""
    from rankone._jobs.review import review

    decisions: dict[str, Any] = {"restores": restores, "likely": likely, "dismisses": dismisses, "label": label}
    decisions |= {"cancel_sample": cancel_sample, "cancel_batch": cancel_batch}
    return review(table, target, numbers=numbers, annotator=annotator, **decisions, **given)


@command(Printing, Reading)
def classes(
    table: options.TablePath,
    target: options.TargetName = None,
    add: Annotated[str | None, typer.Option(metavar="NAME", help="Add a class.")] = None,
    describe: Annotated[
        tuple[str, str] | None, typer.Option(metavar="NAME TEXT", help="Say what belongs in a class.")
    ] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename a class, in the table too.")
    ] = None,
    merge: Annotated[
        tuple[str, str] | None, typer.Option(metavar="NAME INTO", help="Give one class's rows to another.")
    ] = None,
    remove: Annotated[str | None, typer.Option(metavar="NAME", help="Remove a class that no row has.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest of those changes.")] = False,
    guide: options.Guide = None,
    annotator: options.Annotator = None,
    **given: Any,
) -> Any:
    """List the classes; or add, describe, rename, merge or remove one."""
    from rankone._jobs.classes import classes
    from rankone._labelling.classes import ClassEdit

    edits = [ClassEdit(verb, name) for verb, name in {"add": add, "remove": remove}.items() if name is not None]
    pairs = {"describe": describe, "rename": rename, "merge": merge}
    edits += [ClassEdit(verb, *pair) for verb, pair in pairs.items() if pair]
    return classes(table, target, edits=edits, undo=undo, guide=guide, annotator=annotator, **given)


@command(Printing, Columns, Reading)
def design(
    table: options.TablePath,
    count: Annotated[int, typer.Option("-n", min=1, metavar="N", help="How many runs to choose.")],
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The results so far. The new runs extend the rows that have one.")
    ] = None,
    degree: Annotated[
        int, typer.Option(min=1, metavar="N", help="The polynomial's degree. 2 adds curves and interactions.")
    ] = 1,
    criterion: Annotated[
        options.Criterion,
        typer.Option(help="Make the coefficients tightest jointly (D) or on average (A), or the predictions (I)."),
    ] = options.Criterion.D,
    no_repeats: Annotated[bool, typer.Option("--no-repeats", help="Run no row more than once.")] = False,
    space: options.SpaceFile = None,
    out: Annotated[Path | None, typer.Option(metavar="TABLE", help="Also write the runs here.")] = None,
    id: options.IdColumn = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    **given: Any,
) -> Any:
    """Choose all the runs of an experiment at once, from a table of the settings that could be run, or a space."""
    from rankone._core.messages import OptionError
    from rankone._jobs.design import design
    from rankone._jobs.design_space import design_in_space

    choices: dict[str, Any] = {
        "degree": degree,
        "criterion": criterion,
        "repeats": not no_repeats,
        "seed": seed,
    }
    if space is None:
        return design(table, target, n=count, id=id, out=out, force=force, **choices, **given)
    if out:
        raise OptionError("out", "with {space=}, the runs are added to the table itself, so leave {option} out.")
    return design_in_space(table, space, target, n=count, **choices, **given)


@command(Printing, Scoring, Guessing, Modelling, Columns, Embedding, Reading)
def audit(
    table: options.TablePath,
    target: options.TargetName = None,
    count: Annotated[
        int | None, typer.Option("-n", min=1, metavar="N", help="List the N worst rows, whether they stand out or not.")
    ] = None,
    **given: Any,
) -> Any:
    """List the labels that the other rows contradict, and the rows that move the fit most."""
    from rankone._jobs.audit import audit

    return audit(table, target, n=count, **given)


@command(Printing, Scoring, Columns, Embedding, Reading)
def compare(
    table: options.TablePath,
    target: options.TargetName = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="MODEL", help="Compare only these, such as logistic,auto.")
    ] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="Leave these out, such as svm.")] = None,
    report: options.Report = None,
    force: options.Force = False,
    **given: Any,
) -> Any:
    """Tune every family of models by leave-one-out, rank them, and say which of them tie."""
    from rankone._jobs.compare import compare

    return compare(table, target, only=only, skip=skip, report=report, force=force, **given)


@command(Printing, Columns, Reading)
def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table, or a model file.")],
    target: options.TargetName = None,
    id: options.IdColumn = None,
    **given: Any,
) -> Any:
    """Show how a table is read, before anything is fitted; or what a model needs and predicts."""
    from rankone._jobs.inspect import inspect

    return inspect(file, target, id=id, **given)
