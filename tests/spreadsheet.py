"""A CSV file as people treat it in a spreadsheet. Only this knows for certain which row is which."""

import csv
import random
from pathlib import Path

WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "inlet", "jetty", "knoll", "lotus"]


class Spreadsheet:
    """`order` has a lasting number for each of the file's rows. rankone never moves a row, and never sees these."""

    def __init__(self, path, n_rows):
        self.path = Path(path)
        self.lock = self.path.with_name(f"~${self.path.name}")
        self._random = random.Random(0)
        self.order = list(range(n_rows))
        self._n_made = n_rows
        self.save([self._new_row(number) for number in self.order])

    def _new_row(self, number):
        name = "-".join(self._random.sample(WORDS, 2)) + f"-{number}"
        size, year = f"{self._random.uniform(0, 50):.4f}", str(self._random.randrange(2020, 2024))
        return {"name": name, "size": size, "year": year, "total": f"{self._random.uniform(0, 9):.2f}", "y": ""}

    def rows(self, path=None):
        with (path or self.path).open(newline="") as file:
            return list(csv.DictReader(file))

    def save(self, rows, path=None):
        with (path or self.path).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), restval="")
            writer.writeheader()
            writer.writerows(rows)

    def labels(self):
        return {number: row["y"] for number, row in zip(self.order, self.rows(), strict=True)}

    def number_of(self, name):
        return self.order[[row["name"] for row in self.rows()].index(name)]

    def copy(self):
        return self.path.read_bytes(), list(self.order)

    def save_over(self, copy):
        self.path.write_bytes(copy[0])
        self.order = list(copy[1])

    def sort(self, column, *, descending):
        pairs = sorted(zip(self.order, self.rows(), strict=True), key=lambda pair: pair[1][column], reverse=descending)
        self.order = [number for number, _ in pairs]
        self.save([row for _, row in pairs])

    def set_column(self, column, cell_for):
        self.save([row | {column: cell_for(row)} for row in self.rows()])

    def set_cell(self, place, column, cell_for):
        rows = self.rows()
        rows[place][column] = cell_for(rows[place])
        self.save(rows)

    def round_sizes(self, digits):
        self.set_column("size", lambda row: f"{float(row['size']):.{digits}f}")

    def recalculate(self):
        self.set_column("total", lambda row: f"{self._random.uniform(0, 9):.2f}")

    def insert_row(self, place):
        rows = self.rows()
        rows.insert(place, dict.fromkeys(rows[0], "") | self._new_row(self._n_made))
        self.order.insert(place, self._n_made)
        self._n_made += 1
        self.save(rows)

    def delete_row(self, place):
        rows = self.rows()
        del rows[place], self.order[place]
        self.save(rows)
