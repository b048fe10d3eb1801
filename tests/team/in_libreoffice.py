"""Open a workbook in LibreOffice, wait for a line on stdin, then edit and save it. The system's Python runs this."""

import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import uno
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException
from com.sun.star.lang import DisposedException
from com.sun.star.table import TableSortField


def connect(pipe):
    local = uno.getComponentContext()
    resolver = local.ServiceManager.createInstanceWithContext("com.sun.star.bridge.UnoUrlResolver", local)
    for _ in range(600):
        with suppress(NoConnectException):
            context = resolver.resolve(f"uno:pipe,name={pipe};urp;StarOffice.ComponentContext")
            return context.ServiceManager.createInstanceWithContext("com.sun.star.frame.Desktop", context)
        time.sleep(0.1)
    raise TimeoutError("LibreOffice did not start.")


def edit(document, n_rows):
    """Correct a word, round the sizes, add a row and a column, sort, and recalculate."""
    sheet = document.Sheets.getByIndex(0)
    for row in range(1, n_rows + 1):
        text, size = sheet.getCellByPosition(0, row), sheet.getCellByPosition(1, row)
        text.String = text.String.replace("teh ", "the ")
        size.Value = round(size.Value, 1)
    sheet.Rows.insertByIndex(3, 1)
    sheet.getCellByPosition(0, 3).String = "a row that was added by hand"
    sheet.getCellByPosition(1, 3).Value = 5.5
    sheet.getCellByPosition(5, 0).String = "remark"
    sheet.getCellByPosition(5, 2).String = "look again"
    fields = uno.Any("[]com.sun.star.table.TableSortField", (TableSortField(Field=1, IsAscending=False),))
    sheet.getCellRangeByPosition(0, 1, 5, n_rows + 1).sort([PropertyValue(Name="SortFields", Value=fields)])
    document.calculateAll()


if __name__ == "__main__":
    path, pipe = Path(sys.argv[1]).resolve(), uuid.uuid4().hex
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    office = subprocess.Popen(["soffice", profile, "--headless", "--norestore", f"--accept=pipe,name={pipe};urp;"])
    try:
        desktop = connect(pipe)
        document = desktop.loadComponentFromURL(path.as_uri(), "_blank", 0, [PropertyValue(Name="Hidden", Value=True)])
        print("open", flush=True)
        input()
        edit(document, int(sys.argv[2]))
        document.store()
        print("saved", flush=True)
        input()
        document.close(True)
        with suppress(DisposedException):
            desktop.terminate()
        office.wait(60)
    finally:
        office.kill()
