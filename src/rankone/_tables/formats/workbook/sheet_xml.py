"""What a sheet's XML says beyond its values. Rows are numbered from 1, and columns are placed from 0."""

import posixpath
import re
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

from lxml import etree

# A formula that sums up the column whose letters are put in for {0}.
_TOTAL = r"SUBTOTAL\(|(?:SUM|AVERAGE|COUNTA?)\(\$?{0}\$?\d+:\$?{0}\$?\d+\)$"
_BUILT_IN_PERCENTAGES = {"9": "0%", "10": "0.00%"}

# Row and column; and for a range, those of its first and last cells.
Cell = tuple[int, int]
Range = tuple[int, int, int, int]


def parse_xml(content: bytes) -> Any:
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False))


def letters(place: int) -> str:
    """Spell a column as a spreadsheet does: 0 is A, and 26 is AA."""
    return (letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def address(row: int, place: int) -> str:
    return f"{letters(place)}{row}"


def cell_at(text: str) -> Cell:
    """Turn an address such as B3 or $B$3 into its row and column."""
    column, row = re.findall(r"([A-Z]+)\$?(\d+)", text)[0]
    place = 0
    for letter in column:
        place = 26 * place + ord(letter) - ord("A") + 1
    return int(row), place - 1


def range_at(text: str) -> Range:
    """Turn a range such as A1:C9 into its top row, left column, bottom row and right column."""
    return (*cell_at(text), *cell_at(text.rpartition(":")[2]))


def linked(archive: zipfile.ZipFile, member: str, kind: str) -> dict[str, str]:
    """List the members of one kind that a member links to, by each link's id. The package itself is the member ""."""
    folder, name = posixpath.split(member)
    links = posixpath.join(folder, "_rels", f"{name}.rels")
    if links not in archive.namelist():
        return {}
    return {
        link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
        for link in parse_xml(archive.read(links))
        if link.get("Type", "").endswith(f"/{kind}")
    }


def members(archive: zipfile.ZipFile, title: str) -> tuple[str, str]:
    """Give the names, in the archive, of the workbook and of its sheet with this title."""
    book = list(linked(archive, "", "officeDocument").values())[0]  # noqa: RUF015
    sheets = {sheet.get("name"): sheet for sheet in parse_xml(archive.read(book)).iterfind("{*}sheets/{*}sheet")}
    attributes = {etree.QName(name).localname: value for name, value in sheets[title].items()}
    return book, linked(archive, book, "worksheet")[attributes["id"]]


@dataclass
class SheetFacts:
    """What a sheet's XML says that its values do not show.

    `uncomputed` is a cell whose formula was written by a program, without its result.

    `total_rows` have formulas that sum up their own columns. The last value is at `n_rows` and `width`.
    `formula_counts` gives the number of formulas in each column.
    """

    n_rows: int = 0
    width: int = 0
    n_cells: int = 0
    uncomputed: Cell | None = None
    merges: list[Range] = field(default_factory=list)
    total_rows: set[int] = field(default_factory=set)
    errors: dict[Cell, str] = field(default_factory=dict)
    percentages: list[Cell] = field(default_factory=list)
    formula_counts: Counter[int] = field(default_factory=Counter)

    @classmethod
    def of(cls, archive: zipfile.ZipFile, title: str) -> Self:
        """Gather the facts of one sheet, in one pass over its XML."""
        facts = cls()
        book, sheet = members(archive, title)
        number = 0
        styles = _percentage_styles(archive, book)
        tests = ["@t='e'", "*[local-name()='f']", *(f"@s='{style}'" for style in styles)]
        # The cells of a row that say more than their values, and its last with a value.
        cells_to_note: Any = etree.XPath(f"*[*][{' or '.join(tests)} or position()=last()]")
        formula_results: dict[Cell, str | None] = {}
        with archive.open(sheet) as stream:
            for _, element in etree.iterparse(stream, tag=("{*}row", "{*}mergeCell"), resolve_entities=False):
                if element.tag.endswith("mergeCell"):
                    facts.merges.append(range_at(element.get("ref")))
                    continue
                number = int(element.get("r", number + 1))
                facts.n_cells += len(element)
                for cell in cells_to_note(element):
                    place = cell_at(cell.get("r"))[1] if cell.get("r") else element.index(cell)
                    facts._note(cell, (number, place), styles, formula_results)
                element.clear()
        missing = [cell for cell, result in formula_results.items() if not result]
        # Some programs write 0 for every result, and ask for the workbook to be recalculated.
        are_all_zero = len(formula_results) > 2 and set(formula_results.values()) == {"0"}
        is_stale = are_all_zero and b'fullCalcOnLoad="1"' in archive.read(book)
        facts.formula_counts = Counter(place for _, place in formula_results)
        facts.uncomputed = next(iter(formula_results if is_stale else missing), None)
        return facts

    def _note(self, cell: Any, at: Cell, percentage_styles: list[str], formula_results: dict[Cell, str | None]) -> None:
        """Take in one cell. If it has a formula, add its saved result, or None, to `formula_results`."""
        row, column = at
        self.n_rows = max(self.n_rows, row)
        self.width = max(self.width, column + 1)
        value = cell.findtext("{*}v")
        if cell.get("t") == "e" and value:
            self.errors[at] = value
        elif cell.get("s") in percentage_styles and value:
            self.percentages.append(at)
        formula = cell.findtext("{*}f")
        if formula is not None:
            # Empty text is a result.
            formula_results[at] = value or ("text" if cell.get("t") == "str" else None)
            if re.match(_TOTAL.format(letters(column)), formula):
                self.total_rows.add(row)


def _percentage_styles(archive: zipfile.ZipFile, book: str) -> list[str]:
    """List the numbers of the cell styles that show a value as a percentage."""
    for member in linked(archive, book, "styles").values():
        styles = parse_xml(archive.read(member))
        custom = {form.get("numFmtId"): form.get("formatCode", "") for form in styles.iterfind("{*}numFmts/{*}numFmt")}
        formats = [
            (_BUILT_IN_PERCENTAGES | custom).get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*")
        ]
        return [str(place) for place, form in enumerate(formats) if form.endswith("%")]
    return []
