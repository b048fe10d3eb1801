"""Arguments that several commands share. Each dataclass is a group of options, named as the keywords are."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"
    ymd = "ymd"


class Model(StrEnum):
    """The families that come with rankone. Any other that is registered is taken too."""

    logistic = "logistic"
    regression = "regression"
    svm = "svm"
    lda = "lda"
    qda = "qda"
    naive_bayes = "naive-bayes"
    kernel = "kernel"
    l2_svm = "l2-svm"
    vectors = "vectors"
    auto = "auto"


class BasisKind(StrEnum):
    linear = "linear"
    polynomial = "polynomial"
    radial = "radial"


class KernelName(StrEnum):
    linear = "linear"
    poly = "poly"
    rbf = "rbf"
    laplace = "laplace"
    additive = "additive"
    delta = "delta"


class Criterion(StrEnum):
    D = "D"
    A = "A"
    I = "I"  # noqa: E741


class Strategy(StrEnum):
    auto = "auto"
    variance = "variance"
    variance_reduction = "variance_reduction"
    margin = "margin"
    random = "random"


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def _column(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="COL", help=help)


TablePath = Annotated[
    Path, typer.Argument(metavar="TABLE", help="A CSV, xlsx, Parquet or other file, or a folder of images.")
]
TableOrFolder = Annotated[
    Path,
    typer.Argument(
        metavar="TABLE", help="A CSV, xlsx, Parquet or other file, or a folder of images or of Parquet files."
    ),
]
Scheduler = Annotated[str | None, _option("ADDRESS", "For a folder: a running Dask scheduler. Default: this machine.")]
TargetName = Annotated[
    str | None, _column("The column to predict. An empty cell means no label. LIBSVM files need none.", "--target")
]
IdColumn = Annotated[str | None, _column("A column that names each row. It is shown, and not used.", "--id")]
CostColumn = Annotated[str | None, _column("What each row costs to label.", "--cost")]
Count = Annotated[bool, typer.Option("--count", help="Label at random, for the table's shares or its mean.")]
By = Annotated[
    str | None, _column("Also give the figures for each value of this column, or of A,B. A date counts by its month.")
]
Query = Annotated[str | None, _option("WORDS", "With --find: what to look for, until labels say more.")]
StrategyName = Annotated[str, typer.Option(metavar=f"[{'|'.join(Strategy)}]", help="How rows are chosen.")]
Annotator = Annotated[str | None, _option("NAME", "Who you are. Default: the page asks; else your user name.")]
Guide = Annotated[Path | None, _option("FILE", "Instructions for whoever labels, as text or Markdown. They are saved.")]
Seed = Annotated[
    int, typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Seeds whatever is drawn at random.")
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, from `rankone fit --out`.")]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="Predict the positive class, or each of several labels, above this probability."),
]
Coverage = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="Add an interval, or the possible classes, that hold for this share of rows."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that is not an earlier output like this one.")]
Report = Annotated[Path | None, _option("HTML", "Also write the result as one page, with figures.")]


@dataclass(frozen=True)
class Printing:
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False


@dataclass(frozen=True)
class Scoring:
    balanced: Annotated[bool, typer.Option("--balanced", help="Give every class the same total weight.")] = False
    group: Annotated[str | None, _column("Rows that share a value here are left out together. With '', none are.")] = (
        None
    )
    weight: Annotated[str | None, _column("Each row's weight.")] = None
    measure: Annotated[
        str | None,
        _option(
            "NAME", "Tune and rank by log-loss, error, balanced-error, auc, average-precision, brier, rmse or mae."
        ),
    ] = None
    positive: Annotated[
        str | None, _option("CLASS", "Of two classes, the one that is sought. Default: the second.")
    ] = None
    id: IdColumn = None


@dataclass(frozen=True)
class Deciding:
    recall: Annotated[
        float | None, _option("SHARE", "Set the threshold to catch this share of the positive class.")
    ] = None
    miss_cost: Annotated[float | None, _option("X", "Set the threshold for a miss that costs X false alarms.")] = None


@dataclass(frozen=True)
class Reading:
    sheet: Annotated[str | None, _option("NAME", "The workbook's sheet that holds the table.")] = None
    labels: Annotated[Path | None, _option("FILE", "A second file, with each row's label on a line.")] = None
    sep: Annotated[str | None, _option("CHAR", "The separator, if it is not found.")] = None
    encoding: Annotated[str | None, _option("NAME", "The file's encoding, such as windows-1252. Default: utf-8.")] = (
        None
    )
    decimal: Annotated[str | None, _option("CHAR", "The decimal mark, if 1,234 leaves it open.")] = None
    dates: Annotated[
        DateOrder | None, typer.Option(help="The order of day and month, if 01/02/2024 leaves it open.")
    ] = None
    years_from: Annotated[int | None, _option("YEAR", "Read two-digit years into the hundred from this one.")] = None
    times: Annotated[str | None, _option("[h:mm|m:ss]", "What a time such as 13:45 is.")] = None
    missing: Annotated[
        list[str] | None, _option("CODE", "A code for a gap, or COL=CODE. With '', NA is a category.")
    ] = None
    spellings: Annotated[str | None, _option("[merge|keep]", "For categories that differ only by case or padding.")] = (
        None
    )
    skip_rows: Annotated[int | None, _option("N", "The number of rows above the header.")] = None
    header_rows: Annotated[int | None, _option("N", "The header's number of rows. The first has the names.")] = None
    no_header: Annotated[bool, typer.Option("--no-header", help="The columns have no names: call them x1, x2...")] = (
        False
    )
    all_rows: Annotated[bool, typer.Option("--all-rows", help="Read rows that look like totals or headers too.")] = (
        False
    )


@dataclass(frozen=True)
class Columns:
    kind: Annotated[
        str | None, _option("[classes|amounts|multilabel]", "What the target holds, if its labels leave that open.")
    ] = None
    drop: Annotated[list[str] | None, _column("Leave this column out. May be repeated.")] = None
    keep: Annotated[list[str] | None, _column("Use this column, though it looks like an identifier.")] = None
    categorical: Annotated[list[str] | None, _column("Read this column as categories, even if it holds numbers.")] = (
        None
    )
    text: Annotated[list[str] | None, _column("Read this column as text, even if it is short or repeats.")] = None
    new_setup: Annotated[
        bool,
        typer.Option("--new-setup", help="Do not use the aim, classes and choices that are saved for this target."),
    ] = False


@dataclass(frozen=True)
class Embedding:
    embed: Annotated[
        str | None,
        _option(
            "MODEL", "A model to embed text or images: a Hugging Face name, or a folder. Or a .npy file of vectors."
        ),
    ] = None


@dataclass(frozen=True)
class Guessing:
    guess: Annotated[
        list[str] | None, _column("Another model's class, probability or score for each row. May be repeated.")
    ] = None


@dataclass(frozen=True)
class Modelling:
    model: Annotated[
        str | None,
        typer.Option(
            metavar=f"[{'|'.join(Model)}]",
            help="The kind of model. Default: auto to choose rows; else logistic, regression, l2-svm or vectors.",
        ),
    ] = None
    C: Annotated[
        float | None, typer.Option("--C", metavar="X", help="The penalty's inverse strength; inf for none.")
    ] = None
    l1_ratio: Annotated[float | None, _option("X", "Logistic: the penalty's share of L1, which drops columns.")] = None
    firth: Annotated[
        bool, typer.Option("--firth", help="Logistic: Firth's correction, for few events or separated classes.")
    ] = False
    kernel: Annotated[KernelName | None, typer.Option(help="SVM and kernel models: the kernel. Default: rbf.")] = None
    gamma: Annotated[float | None, _option("X", "The kernel's scale, on standardised columns.")] = None
    landmarks: Annotated[int | None, _option("N", "Kernel models: the most rows that the function is built on.")] = None
    shrinkage: Annotated[float | None, _option("X", "LDA, QDA, naive Bayes: the covariance's shrinkage.")] = None
    alpha: Annotated[float | None, _option("X", "Regression: the ridge penalty; 0 for none.")] = None
    basis: Annotated[BasisKind | None, typer.Option(help="Regression: the features made from the columns.")] = None
    degree: Annotated[int | None, _option("N", "The degree of a polynomial basis or kernel.")] = None
    centers: Annotated[int | None, _option("N", "The number of radial functions.")] = None
    spread: Annotated[float | None, _option("X", "Their width, in standard deviations.")] = None


@dataclass(frozen=True)
class Finding:
    find: Annotated[str | None, _option("CLASS", "Seek every row of this class, and say when to stop.")] = None
    recall: Annotated[
        float | None, _option("SHARE", "With --find: the share of them that is enough. Default: 0.95.")
    ] = None


def with_classes(given: dict[str, Any]) -> dict[str, Any]:
    """Turn the flag `--classes` into its keyword. Given only once, it is a list with commas, or a file."""
    classes = given["classes"]
    return given | {"classes": classes[0] if classes and len(classes) == 1 else classes}


Goals = Annotated[
    list[str] | None,
    typer.Option(
        "--goal",
        metavar="COL=WISH",
        help="A result and what is wanted of it: max, min, a value to hit, or a limit such as 6..8. May be repeated.",
    ),
]
SpaceFile = Annotated[
    Path | None, typer.Option("--space", metavar="TOML", help="The factors' ranges. New runs are added to the table.")
]


@dataclass(frozen=True)
class Experimenting:
    goals: Goals = None
    bounds: Annotated[
        list[str] | None, _option("COL=LOW..HIGH", "The range that a result cannot leave. May be repeated.")
    ] = None
    descriptors: Annotated[
        list[Path] | None, _option("TABLE", "A category's levels, with numbers that describe them. May be repeated.")
    ] = None


@dataclass(frozen=True)
class Naming:
    classes: Annotated[
        list[str] | None,
        _option("A,B", "The classes, or a file with one on each line. A model of text starts from their names."),
    ] = None
    from_folders: Annotated[
        bool, typer.Option("--from-folders", help="For a folder of images: label each by the subfolder that it is in.")
    ] = False


@dataclass(frozen=True)
class Choosing:
    query: Query = None
    check: Annotated[bool, typer.Option("--check", help="With --find: start the random check now.")] = False
    count: Count = False
    by: By = None
    width: Annotated[
        float | None, _option("W", "With --count: stop once every interval is this narrow. 0.1 is about ±5 points.")
    ] = None
    hide: Annotated[
        list[str] | None, _column("Keep this column from whoever labels a random row, as a guess is. May be repeated.")
    ] = None
    id: IdColumn = None
    cost: CostColumn = None
    maximize: Annotated[bool, typer.Option("--maximize", help="Choose the rows that promise the highest target.")] = (
        False
    )
    minimize: Annotated[bool, typer.Option("--minimize", help="Choose the rows that promise the lowest target.")] = (
        False
    )
    space: SpaceFile = None
    strategy: StrategyName = "auto"
    random_state: Seed = 0


@dataclass(frozen=True)
class Team:
    annotator: Annotator = None
    guide: Guide = None
    highlight: Annotated[
        str | None, _option("A,B", "Words to mark on the page. statin* takes any ending, and -mice is red.")
    ] = None
    double: Annotated[
        float | None, _option("SHARE", "Have this share of the rows labelled by a second person, blind.")
    ] = None


@dataclass(frozen=True)
class Serving:
    web: Annotated[bool, typer.Option("--web", help="Label in a browser.")] = False
    host: Annotated[str | None, _option("ADDRESS", "Listen here, for a team. Default: this machine only.")] = None
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: the table's usual one.")] = (
        None
    )
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False
