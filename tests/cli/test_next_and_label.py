import io
import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import load
from rankone._tables.edit import open_editor
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table

from samples import clinic

ON_TABLE = ("t.csv", "--target", "outcome")


def partly_labelled(n_labels=20):
    return clinic().assign(outcome=lambda table: table.outcome.where(table.index < n_labels, ""))


@pytest.fixture(autouse=True)
def table(rankone):
    partly_labelled().to_csv("t.csv", index=False)


def cells(path="t.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False).set_axis(range(2, 62))


def picks(rankone, *args):
    return json.loads(rankone("next", *ON_TABLE, "--json", *args).stdout, parse_constant=pytest.fail)["rows"]


def asked(output):
    return [int(row) for row in re.findall(r"Row (\d+) \(", output)]


def test_next_picks_unlabelled_rows_by_spreadsheet_number_and_changes_nothing(rankone):
    before = Path("t.csv").read_bytes()
    chosen = picks(rankone, "-n", 5, "--id", "id", "--out", "todo.csv")
    rows = [pick["row"] for pick in chosen]
    assert cells().outcome[rows].tolist() == [""] * 5
    assert [pick["id"] for pick in chosen] == cells().id[rows].tolist()
    written = pd.read_csv("todo.csv", dtype=str, keep_default_na=False)
    assert written.to_numpy().tolist() == [[str(row), *cells().loc[row]] for row in rows]
    assert chosen[0]["id"] in rankone("next", *ON_TABLE, "--id", "id", "--out", "todo.csv").stdout
    assert Path("t.csv").read_bytes() == before


@pytest.mark.parametrize("n_labels", [0, 1, 2])
def test_next_starts_from_nothing(rankone, n_labels):
    partly_labelled(n_labels).to_csv("t.csv", index=False)
    assert len({pick["row"] for pick in picks(rankone)}) == 10
    assert len(picks(rankone, "-n", 999)) == 60 - n_labels


def test_a_missing_target_column_is_new_unless_it_looks_like_a_slip(rankone):
    assert "no column 'verdict' yet" in rankone("next", "t.csv", "--target", "verdict").stderr
    assert "Did you mean 'outcome'" in rankone("next", "t.csv", "--target", "outcomes", status=2).stderr
    rankone("label", "t.csv", "--target", "verdict", input="good\nq\n")
    assert sorted(cells().verdict)[-2:] == ["", "good"]


def test_rows_unlike_any_labelled_one_are_flagged(rankone):
    table = partly_labelled(45)
    table.loc[47, "age"], table.loc[48, "city"] = 400, "Oslo"
    table.to_csv("t.csv", index=False)
    flags = {pick["row"]: pick["stands_out_in"] for pick in picks(rankone, "-n", 99)}
    assert (flags[49], flags[50]) == ("age", "city")
    assert sum(map(bool, flags.values())) <= 4


def test_a_common_category_is_not_blamed_for_an_unusual_number(rankone):
    ages = [*np.linspace(20, 25, 10), *np.linspace(60, 65, 10), 62]
    table = pd.DataFrame({"sex": list("f" * 10 + "m" * 10 + "f"), "age": ages, "outcome": [*"ab" * 10, ""]})
    table.to_csv("t.csv", index=False)
    assert [pick["stands_out_in"] for pick in picks(rankone)] == ["age"]


def test_a_row_that_holds_the_new_targets_name_is_not_the_header(rankone):
    Path("t.csv").write_text("status,x\nidle,1.5\nidle,2.5\noutcome,3.1\ngone,4.2\n")
    assert sorted(pick["row"] for pick in picks(rankone)) == [2, 3, 4, 5]


def test_picks_that_were_filled_in_are_not_overwritten(rankone):
    for _ in range(2):
        rankone("next", *ON_TABLE, "--out", "todo.csv")
    pd.read_csv("todo.csv").assign(outcome="well").to_csv("todo.csv", index=False)
    assert "would erase" in rankone("next", *ON_TABLE, "--out", "todo.csv", status=2).stderr


def test_a_first_number_takes_the_files_decimal_mark(rankone):
    Path("t.csv").write_text("x;outcome\n1,5;\n2,5;\n3,5;\n")
    assert "7500 or 7,5?" in rankone("label", *ON_TABLE, "-n", 1, input="7.500\n7.5\n").stdout
    assert ";7,5" in Path("t.csv").read_text()


def test_costs_steer_the_picks(rankone):
    first = picks(rankone, "-n", 1)[0]["row"]
    partly_labelled().assign(price=np.where(np.arange(2, 62) == first, 1e4, 1)).to_csv("t.csv", index=False)
    assert first not in [pick["row"] for pick in picks(rankone, "--cost", "price")]


@pytest.mark.slow
def test_a_random_sample_is_marked_labelled_first_and_reported_by_fit(rankone):
    assert "not the whole table's error" in rankone("fit", *ON_TABLE).stdout
    rows = [pick["row"] for pick in picks(rankone, "--random", "-n", 8)]
    marked = cells().query("rankone_state == 'random'")
    assert marked.index[marked.outcome == ""].tolist() == sorted(rows)
    assert len(marked) > 8
    assert "label the rest of the random sample: 8 rows" in rankone("fit", *ON_TABLE).stdout
    assert asked(rankone("label", *ON_TABLE, "-n", 8, input="sick\nwell\n" * 4).stdout) == rows
    record = json.loads(rankone("fit", *ON_TABLE, "--json").stdout)
    assert record["pool_error"]["n_rows"] == len(marked)
    assert "rankone_state" not in record["columns"]


def test_answers_skips_and_undo(rankone):
    before = cells()
    output = rankone("label", *ON_TABLE, input="u\n\nn/a\nWELL\nwel\ny\nu\nsick\ns\n=q\n:q\n").stdout
    first, second, _, again, skipped, last, _ = asked(output)
    assert second == again
    assert "To add it as a new class, type y" in output
    before.loc[[first, second, last], "outcome"] = ["well", "sick", "q"]
    pd.testing.assert_frame_equal(
        cells(), before.assign(rankone_state=np.where(before.index == skipped, "skipped", ""))
    )
    assert skipped not in [pick["row"] for pick in picks(rankone, "-n", 99)]


AWKWARD = 'Title\r\n\r\nx; n ;outcome;z\r\n1,50;"a\r\nb; ""é""";a;1\r\n\r\n 2,5 ;5" disk;b;2\r\n3,0;;{};"3"\r\n4,0;;a'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_other_byte_of_the_file_stays(rankone, encoding):
    Path("t.csv").write_bytes(AWKWARD.format("").encode(encoding))
    rankone("label", *ON_TABLE, *["--encoding", "cp1252"] * (encoding == "cp1252"), input="ö; yes\n")
    assert Path("t.csv").read_bytes() == AWKWARD.format('"ö; yes"').encode(encoding)


def test_undoing_everything_restores_the_file(rankone):
    before = Path("t.csv").read_bytes()
    rankone("label", *ON_TABLE, input="s\nsick\nu\nu\nq\n")
    assert Path("t.csv").read_bytes() == before


def test_an_answer_never_becomes_a_formula(rankone):
    rankone("label", *ON_TABLE, "-n", 1, input="@SUM(A1)\n")
    assert "'@SUM(A1)" in set(cells().outcome)
    assert "@SUM(A1)" in json.loads(rankone("fit", *ON_TABLE, "--json").stdout)["classes"]


def test_a_file_changed_by_another_program_is_not_overwritten():
    editor = open_editor(open_table(Path("t.csv"), ReadOptions()), Path("t.csv").read_bytes())
    Path("t.csv").write_text("edited elsewhere")
    with pytest.raises(ValueError, match="another program"):
        editor.store(editor.content({(30, "outcome"): "well"}))
    assert Path("t.csv").read_text() == "edited elsewhere"


@pytest.mark.slow
def test_label_at_a_real_terminal_loses_nothing_when_killed():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "rankone", "label", *ON_TABLE]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    before, screen, deadline = cells(), b"", time.monotonic() + 120
    try:
        for count, answer in enumerate([b"sick\n", b"well\n", b"sick\n", b"well\n"], 1):
            while screen.count(b")> ") < count:
                assert process.poll() is None and time.monotonic() < deadline, screen
                screen += os.read(ours, 4096) if select.select([ours], [], [], 1)[0] else b""
            os.write(ours, answer)
    finally:
        process.send_signal(signal.SIGKILL)
        process.wait()
        os.close(ours)
        os.close(theirs)
    rows = asked(screen.decode())
    before.loc[rows[:3], "outcome"] = ["sick", "well", "sick"]
    # The last answer raced the kill: it is there whole, or not at all.
    assert cells().outcome[rows[3]] in ("", "well")
    pd.testing.assert_frame_equal(cells().drop(rows[3]), before.drop(rows[3]))


class TestAmounts:
    @pytest.fixture(autouse=True)
    def curve(self, rankone):
        x = np.linspace(2000, 2020, 60)
        y = (x - 2008) ** 2 / 4 + np.random.default_rng(0).normal(size=60) / 100
        pd.DataFrame({"year": x, "outcome": np.where(np.arange(60) < 40, y, np.nan)}).to_csv("t.csv", index=False)

    def test_fit_says_what_it_assumed(self, rankone):
        result = rankone("fit", *ON_TABLE)
        assert "taken as an amount" in result.stderr
        assert "root mean squared error" in result.stdout
        assert "--C is for --model logistic" in rankone("fit", *ON_TABLE, "--C", 1, status=2).stderr

    def test_polynomial_coefficients_are_in_the_tables_units(self, rankone):
        record = json.loads(rankone("fit", *ON_TABLE, "--degree", 2, "--alpha", 0, "--json", "--out", "m").stdout)
        coefficients = {entry["column"]: entry["value"] for entry in record["coefficients"]}
        assert coefficients == pytest.approx({"year^2": 0.25, "year": -1004}, rel=1e-3)
        assert record["loo"]["rmse"] < 0.02
        out = pd.read_csv(io.StringIO(rankone("predict", "m", "t.csv").stdout))
        np.testing.assert_allclose(out.prediction, load("m").predict(out[["year"]]))
        assert out.prediction.iloc[-1] == pytest.approx(36, abs=0.05)

    def test_a_radial_basis(self, rankone):
        assert "8 radial functions" in rankone("fit", *ON_TABLE, "--basis", "radial", "--centers", 8).stdout

    def test_next_goes_where_the_variance_is_and_label_wants_a_number(self, rankone):
        assert picks(rankone, "--strategy", "variance")[0]["row"] == 61
        assert "type a number" in rankone("label", *ON_TABLE, "-n", 1, input="lots\n1,500\n36.5\n").stdout
        assert "36.5" in set(cells().outcome)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_the_first_batch_has_a_column_to_fill_in(rankone, suffix):
    pd.DataFrame({"heat": range(40, 70), "salt": [1, 2, 4] * 10}).to_csv("t.csv", index=False)
    for _ in range(2):
        shown = rankone("next", "t.csv", "--target", "yield", "--maximize", "-n", 3, "--out", f"b.{suffix}").stdout
    batch = open_table(Path(f"b.{suffix}"), ReadOptions()).frame
    assert list(batch) == ["row", "heat", "salt", "yield"] and f"heat {batch['heat'].iloc[0]}, salt" in shown
    batch.assign(**{"yield": [1.5, 9.5, 3.5]}).to_csv("back.csv", index=False)
    assert "Took 3 labels" in rankone("label", "t.csv", "--target", "yield", "--from", "back.csv").stdout
    status = rankone("status", "t.csv", "--target", "yield", "--maximize").stdout
    assert f"with 9.5: heat {batch['heat'].iloc[1]}, salt" in status


def test_y_and_n_are_yes_and_no_where_those_are_the_classes(rankone):
    pd.DataFrame({"x": np.arange(20) / 7}).to_csv("t.csv", index=False)
    rankone("label", "t.csv", "--target", "kept", "--find", "yes", input="y\nN\ny\nq\n")
    assert pd.read_csv("t.csv")["kept"].value_counts().to_dict() == {"yes": 2, "no": 1}


@pytest.mark.slow
def test_status_says_each_thing_about_the_columns_once(rankone):
    clinic().to_csv("t.csv", index=False)
    notes = rankone("status", "t.csv", "--target", "outcome").stderr
    assert notes.count("identifiers") == notes.count("missing number") == 1
