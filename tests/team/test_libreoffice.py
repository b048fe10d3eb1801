"""A real spreadsheet has the workbook open while answers are given."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from rankone import Campaign, Note

from samples import messages

SYSTEM_PYTHON = "/usr/bin/python3"
N_ROWS = 40


def has_libreoffice():
    is_there = shutil.which("soffice") and shutil.which(SYSTEM_PYTHON)
    return is_there and subprocess.run([SYSTEM_PYTHON, "-c", "import uno"], check=False).returncode == 0


@pytest.mark.slow
def test_answers_arrive_after_libreoffice_has_recalculated_edited_and_saved(rankone):
    if not has_libreoffice():
        pytest.skip("it needs LibreOffice Calc and python3-uno")
    texts = [f"teh {text}" for text in messages(N_ROWS)["message"]]
    sizes = np.random.default_rng(0).uniform(0, 10, N_ROWS)
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "size", "days", "lot", "y"])
        for row, (text, size) in enumerate(zip(texts, sizes, strict=True), 1):
            sheet.write_row(row, 0, [text, size])
            sheet.write_formula(row, 2, f"=TODAY()-40000-B{row + 1}", None, 1 + size)
            sheet.write_formula(row, 3, "=RAND()", None, row / 50)
    campaign = Campaign("t.xlsx", "y", annotator="Ann")
    campaign.tell([0, 1], ["p", "q"])

    command = [SYSTEM_PYTHON, Path(__file__).with_name("in_libreoffice.py"), "t.xlsx", str(N_ROWS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as office:
        for stage, rows in (("open", range(2, 10)), ("saved", range(10, 16))):
            assert office.stdout.readline().strip() == stage
            with pytest.warns(Note, match="a spreadsheet has it open"):
                campaign.tell(rows, ["pq"[row % 2] for row in rows])
            print(file=office.stdin, flush=True)
    assert office.returncode == 0 and "14 waiting" in rankone("status", "t.xlsx", "--target", "y").stdout

    assert not Campaign("t.xlsx", "y").conflicts()
    saved = pd.read_excel("t.xlsx", engine="openpyxl")
    assert saved["size"].is_monotonic_decreasing and len(saved) == N_ROWS + 1 and saved["remark"].count() == 1
    expected = {texts[row].replace("teh ", "the "): "pq"[row % 2] for row in range(16)}
    assert saved.set_index("text")["y"].dropna().to_dict() == expected
