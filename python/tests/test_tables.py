"""Tables as other programs write them, read by the command line."""

import datetime
import decimal
import subprocess
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 60
SIDE = np.arange(ROWS) % 2
X = np.round(1000 + 500 * SIDE + np.random.default_rng(0).random(ROWS) * 200, 1)
Z = np.round(np.random.default_rng(1).normal(size=ROWS), 3)
WORDS = np.where(SIDE, "yes", "no")


@pytest.fixture
def write(tmp_path):
    def write(lines, name="t"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")

    return write


@pytest.fixture
def said(binary, tmp_path):
    """All that a command prints, whether or not it fails."""

    def run(arguments):
        done = subprocess.run(
            [binary, *arguments.split()], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        return done.stdout + done.stderr

    return run


@pytest.fixture
def model(command, tmp_path):
    """The bytes of the model that a file gives."""

    def train(name="t", flags=""):
        command(f"train {name} -o m {flags}")
        return (tmp_path / "m").read_bytes()

    return train


@pytest.fixture
def plain(write, model):
    write(
        ["x,z,label", *(f"{x},{z},{word}" for x, z, word in zip(X, Z, WORDS, strict=True))], "plain"
    )
    return model("plain")


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets:
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def sheet_rows(*more):
    columns = [X.tolist(), Z.tolist(), WORDS.tolist(), *(values for _, values in more)]
    return [
        ["x", "z", "label", *(name for name, _ in more)],
        *map(list, zip(*columns, strict=True)),
    ]


def test_quoted_labels_come_back_as_written(write, command):
    write(["x,label", *(f"{x},'{2 * side - 1}'" for x, side in zip(X, SIDE, strict=True))])
    assert command("train t -o m")["classes"] == ["'-1'", "'1'"]


@pytest.mark.parametrize(("group", "mark"), [",.", ".,", "\xa0,", "\u202f.", "'."])
def test_thousands_may_be_set_apart(write, model, plain, group, mark):
    def spelled(value):
        return '"' + f"{value:,}".translate({44: group, 46: mark}) + '"'

    write(
        [
            "x,z,label",
            *(f"{spelled(x)},{spelled(z)},{w}" for x, z, w in zip(X, Z, WORDS, strict=True)),
        ]
    )
    assert model() == plain


def test_an_ambiguous_number_is_refused(write, said):
    write(["x,label", *(f'"{int(x):,}",{word}' for x, word in zip(X, WORDS, strict=True))])
    assert "--decimal" in said("train t -o m")
    assert "error" not in said("train t -o m --decimal point")


def test_a_sheet_of_notes_is_passed_over(tmp_path, model, plain):
    notes = [["About this file"], ["Version", 2], ["x", "a length"], ["label", "the outcome"]]
    workbook(tmp_path / "t", ("Read me", notes), ("Data", sheet_rows()))
    assert model() == plain


@pytest.mark.parametrize(
    "below", [["km,m/s,"], ["[km],,"], ["km,m/s,", "---,---,---"], ["--,--,--"]]
)
def test_units_are_skipped(write, model, plain, said, below):
    write(
        ["x,z,label", *below, *(f"{x},{z},{word}" for x, z, word in zip(X, Z, WORDS, strict=True))]
    )
    assert model() == plain
    assert "line 2 skipped" in said("train t -o m")


def test_row_names_have_no_cell_in_the_header(write, model, plain, command):
    rows = (
        f'"r{at // 6}" {x} {z} "{w}"' for at, (x, z, w) in enumerate(zip(X, Z, WORDS, strict=True))
    )
    write(['"x" "z" "label"', *rows])
    assert model() == plain
    assert command("cv t --group column1")


@pytest.mark.parametrize("row", ["{},{},{}", "{{0 {}, 1 {}, 2 {}}}"])
def test_arff(write, model, plain, row):
    head = ["% note", "@RELATION t", "@attribute x REAL", "@attribute 'z' numeric"]
    write([*head, "@attribute label {no,yes}", "@data", *map(row.format, X, Z, WORDS)])
    assert model() == plain


def test_arff_declares_its_types(write, command, tmp_path):
    head = ["@relation t", "@attribute code {1,2,3}", "@attribute x real", "@attribute class {a,b}"]
    rows = [f"{{0 {at % 3 + 1}, 1 {X[at]}{', 2 b' * (at % 2)}}}" for at in range(ROWS)]
    write([*head, "@data", *rows])
    assert command("train t --label class -o m")["classes"] == ["a", "b"]
    assert b'categories\\":[[0,' in (tmp_path / "m").read_bytes()


def test_a_label_is_one_class_in_either_unicode_form(write, command):
    forms = [
        "tea",
        unicodedata.normalize("NFC", "café"),
        "tea",
        unicodedata.normalize("NFD", "café"),
    ]
    write(["x,label", *(f"{x},{forms[at % 4]}" for at, x in enumerate(X))])
    assert command("train t -o m")["classes"] == ["café", "tea"]


@pytest.mark.parametrize("unit", ["ns", "us", "ms"])
def test_an_index_is_left_out_and_a_timestamp_is_a_date(tmp_path, model, plain, said, unit):
    seen = pd.date_range("2024-01-01", periods=ROWS, freq="37min").astype(f"datetime64[{unit}]")
    index = pd.Index(np.random.default_rng(2).permutation(ROWS) * 7, name="key")
    frame = pd.DataFrame({"x": X, "seen": seen, "z": Z, "label": WORDS}, index=index)
    frame.to_parquet(tmp_path / "t")
    assert model(flags="--ignore seen") == plain
    assert "seen: as a time" in said("train t -o m")


def test_truth_is_the_same_in_every_format(tmp_path, command):
    frame = pd.DataFrame({"x": X, "flag": Z > 0, "label": SIDE == 1})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    names = ["t.csv", "t.parquet", "t.xlsx"]
    for trained in names:
        command(f"train {trained} -o m")
        assert [command(f"predict m {name}")["accuracy"] for name in names] == [1, 1, 1]


def test_parquet_declares_its_types(tmp_path, command, said):
    def write(**columns):
        pq.write_table(pa.table({"x": X, "label": WORDS} | columns), tmp_path / "t")

    write(label=[None, *WORDS[1:]])
    assert "label is missing" in said("train t -o m")
    write(region=["NA", "EU", "AS"] * 20, zip=["02134", "10001", "94105"] * 20)
    command("train t -o m")
    assert all(text in (tmp_path / "m").read_bytes() for text in [b'"NA\\"', b'"02134\\"'])
    write(label=pa.array([decimal.Decimal(int(side)) for side in SIDE], pa.decimal128(38, 0)))
    assert command("train t -o m")["classes"] == [0, 1]


@pytest.mark.parametrize("form", ["Octane 9{}", "Marketing {}", "Junior {}", "16:{}", "2.0.{}"])
def test_categories_are_not_dates(write, command, form):
    write(
        ["x,kind,label", *(f"{X[at]},{form.format(at % 3 + 7)},{WORDS[at]}" for at in range(ROWS))]
    )
    assert command("train t -o m")["feature_names"] == ["x", "kind"]


@pytest.mark.parametrize("column", [0, 2])
@pytest.mark.parametrize("fault", ["#DIV/0!", "#REF!"])
def test_a_faulty_cell_is_no_value(tmp_path, said, column, fault):
    rows = sheet_rows()
    rows[5][column] = rows[7][column] = fault
    workbook(tmp_path / "t", ("Data", rows))
    assert all(part in said("train t -o m --missing error") for part in ["error", "row 6"])


def test_durations_are_numbers_and_merged_cells_share_a_value(tmp_path, command):
    spans = [datetime.timedelta(hours=20 + at % 7) for at in range(ROWS)]
    book = workbook(
        tmp_path / "t", ("Data", sheet_rows(("span", spans), ("site", ["a", "b"] * 30)))
    )
    book["Data"].merge_cells("E2:E9")
    book.save(tmp_path / "t")
    assert command("train t -o m")["feature_names"] == ["x", "z", "span", "site"]


def test_a_formula_without_a_value_is_named(tmp_path, said):
    workbook(tmp_path / "t", ("Data", sheet_rows(("twice", ["=A2*2"] * ROWS))))
    assert "formula" in said("train t -o m")


def test_precomputed_rows_to_predict_need_no_serial(write, command):
    write(["0 0:1 1:1 2:0", "1 0:2 1:0 2:1"])
    write(["0 0:? 1:1 2:0", "1 0:? 1:0 2:1"], "q")
    command("train t --kernel precomputed -o m")
    assert command("predict m q")["accuracy"] == 1


def test_decimals_keep_their_digits(tmp_path, command):
    labels = pa.array([decimal.Decimal(int(side)) / 10 for side in SIDE], pa.decimal128(30, 20))
    pq.write_table(pa.table({"x": X, "label": labels}), tmp_path / "t")
    assert command("train t -o m")["classes"] == ["0." + "0" * 20, "0.1" + "0" * 19]


def test_long_whole_numbers_stay_apart(command, tmp_path):
    rows = [f"{2**53 + row % 4},{row},{row % 3 // 2}" for row in range(48)]
    (tmp_path / "t.csv").write_text("\n".join(["id,x,label", *rows]))
    assert command(f"train t.csv --where id={2**53 + 1} -o m")["rows"] == 12
    assert command(f"train t.csv --where id!={2**53} --ignore id -o m")["rows"] == 36
    assert len(command("folds t.csv --stratify id")["strata"][0]["levels"]) == 4
