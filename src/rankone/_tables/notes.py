"""What is said about a table as it is read and encoded. Rows are numbered as a `Table` numbers them."""

from pathlib import Path

from rankone._core.messages import Note, Option


class SheetChosen(Note):
    sheet: str
    template = "Reading the sheet {sheet!r}."


class FilesPassedOver(Note):
    files: list[str]
    template = "Only Parquet files are read, and not {files:list}."


class DecisionsDiffer(Note):
    rows: list[int]
    template = "ASReview's decision differs from rankone's note in {rows:rows}. rankone's is used."


class DecisionsNotRead(Note):
    count: int
    template = (
        "The table has {count:#decision} from another program, and they are not labels here. "
        "To keep them, export it as RIS, or pass it through rankone merge."
    )


class PartialDates(Note):
    column: str
    template = "{column!r} is read as categories, since its cells are not all full dates in one known order."


class TitleRowsSkipped(Note):
    header_row: int
    template = "The column names are in row {header_row}; the rows above it are not read. {skip_rows=} overrules this."


class NumericHeader(Note):
    header_row: int
    template = (
        "Row {header_row} is read as the column names, though it holds numbers. If it is data, give {no_header=}."
    )


class RowSkipped(Note):
    row: int
    reason: str
    template = "Row {row} {reason}, and is not read. {all_rows=} overrules this."


class SecondHeaderSkipped(Note):
    rows: list[int]
    template = "The header seems to go on in {rows:rows}, which is not read. {header_rows=:1} overrules this."


class ColumnsRenamed(Note):
    column: str
    names: list[str]
    template = "More than one column is named {column!r}. They are read as {names:list}."


class ShortRows(Note):
    rows: list[int]
    template = (
        "The header has more cells than {rows:rows}. If one is missing from the middle, the rest are shifted left."
    )


class SuspectQuotes(Note):
    column: str
    rows: list[int]
    template = (
        "In {rows:rows}, a cell of {column!r} has lines that look like rows. If they are, remove its stray quotes."
    )


class ColumnsLeftOut(Note):
    columns: list[str]
    reason: str
    template = "Left out as {reason}: {columns:list}."


class IdentifiersLeftOut(ColumnsLeftOut):
    template = ColumnsLeftOut.template + " {keep=} overrules this, and {text=} reads phrases as text."


class LocatorsLeftOut(ColumnsLeftOut):
    template = ColumnsLeftOut.template + " {keep=} overrules this."


class TextLeftOut(ColumnsLeftOut):
    template = "Text is left out, since {reason}: {columns:list}."


class AbsentText(Note):
    columns: list[str]
    template = "The table lacks the text {columns:columns}, which the model reads as empty."


class ColumnsConverted(Note):
    columns: list[str]
    conversion: str
    template = "{conversion}: {columns:list}."


class ReadingGuessed(ColumnsConverted):
    option: Option
    template = ColumnsConverted.template + " {option} overrules this."


class ReadAsCodes(Note):
    column: str
    code: str
    template = "{column!r} is read as codes, since it has {code!r}. If it is a measurement, correct that cell."


class UnreadableLeftOut(ColumnsLeftOut):
    template = "The search goes by the text, and leaves out the columns that {reason}: {columns:list}."


class LikelyMissingCode(Note):
    column: str
    code: str
    count: int
    is_usual: bool
    template = (
        "In {column!r}, {code} stands far from the rest, in {count:#row}. If it marks a gap, give {missing=:{code}}."
    )


class FarValue(Note):
    column: str
    row: int
    value: str
    template = "In {column!r}, {value} in {row:row} is far from every other value, and sways the fit. Is it a typo?"


class CodeReadAsMissing(LikelyMissingCode):
    template = (
        "In {column!r}, {code} stands far from the rest, in {count:#row}, and is read as a gap. "
        "{missing=:''} overrules this."
    )


class FilledWithLabels(ColumnsLeftOut):
    template = "Left out as {reason}, since they may come of the label: {columns:list}. {keep=} overrules this."

    @classmethod
    def of(cls, columns: list[str]) -> "FilledWithLabels":
        return cls(columns, "empty in every unlabelled row")


class FarFromTraining(Note):
    column: str
    rows: list[int]
    count: int
    template = "Distrust {count:#prediction} where {column!r} is far outside its training range, as in {rows:rows}."


class CellsFilled(Note):
    """Missing cells, each of which is a `noun`, and what becomes of them."""

    columns: list[str]
    count: int
    noun: str
    fate: str
    template = "{count:#missing {noun}} in {columns:list}: {fate}."


class UnseenCategories(Note):
    column: str
    count: int
    categories: list[str]
    template = (
        "Column {column!r} has categories that the model never saw, in {count:#row}: {categories:list}. "
        "They count as the average category."
    )


class TakenAsAmounts(Note):
    target: str
    template = "{target!r} is taken as an amount, for regression. If it names classes, give {kind=:classes}."


class TakenAsClasses(Note):
    target: str
    template = "The numbers in {target!r} are taken as classes. If they are amounts, give {kind=:amounts}."


class AmountsAsClasses(TakenAsClasses):
    template = "{target!r} looks like an amount, but each value is taken as a class. Try {model=:regression}."


class ClassesAsAmounts(TakenAsClasses):
    template = (
        "{target!r} looks like numbered classes, but these options are for regression, so it is taken as an amount."
    )


class SpellingsMerged(Note):
    column: str
    spellings: list[str]
    template = "In {column!r}, {spellings:list} count as one. {spellings=:keep} overrules this."


class SpellingsKeptApart(SpellingsMerged):
    template = "In {column!r}, {spellings:list} are each common, so they stay apart. {spellings=:merge} overrules this."


class ReadAsMissing(Note):
    column: str
    spellings: list[str]
    template = "In {column!r}, {spellings:list} counts as missing. If it is a category, give {missing=:''}."


class ReadAsNoLabel(ReadAsMissing):
    template = "In {column!r}, {spellings:list} counts as no label. If it is a class, give {missing=:''}."


class AmountReadAsNoLabel(ReadAsMissing):
    template = "In {column!r}, {spellings:list} counts as no label."


class UnlabelledRowsLeftOut(Note):
    target: str
    count: int
    template = "Left out for having no label in {target!r}: {count:#row}."


class Leakage(Note):
    """Columns each of which predicts the target almost perfectly."""

    target: str
    columns: list[str]
    template = (
        "On its own, {columns:list} gives {target!r} away. "
        "If it is not known until the label is, the scores mean nothing: {drop=} it."
    )


class WritingToCopy(Note):
    path: Path
    reason: str
    copy: Path
    template = "{path} is left as it is: {reason}. Changes go to a copy, {copy}; use that from now on."


class SampleStopsShort(Note):
    row: int
    template = (
        "The random sample has no row after {row:row}. If those were added since it was drawn, it does not speak for "
        "them: draw more with {sample_call}."
    )


class BalancedProbabilities(Note):
    template = "The model weighted its classes equally, so its probabilities overstate the chance of a rare class."


class NewTarget(Note):
    target: str
    template = "There is no column {target!r} yet, so no row has an answer in it."
