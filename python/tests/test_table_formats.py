"""The example table as pandas, NumPy and their libraries save it."""

import json
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest

from margrave import load, tune


def with_title(frame, path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        frame.to_excel(book, sheet_name="cells", startrow=3, startcol=1, index=False)
        book.sheets["cells"]["B1"] = "Fine-needle aspirates"
        book.book.create_sheet("Sheet2")


SAVERS = {
    "index.csv": lambda frame, path: frame.to_csv(path),
    "german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "quoted-commas.csv": lambda frame, path: frame.to_csv(path, decimal=",", index=False),
    "unicode.txt": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "write-table.txt": lambda frame, path: frame.to_csv(
        path, sep=" ", index_label=False, quoting=2
    ),
    "aligned.txt": lambda frame, path: frame.to_string(path, index=False, float_format=str),
    "t.csv.gz": lambda frame, path: frame.to_csv(path),
    "t.csv.bz2": lambda frame, path: frame.to_csv(path),
    "t.csv.xz": lambda frame, path: frame.to_csv(path),
    "plain.xlsx": lambda frame, path: frame.to_excel(path),
    "title.xlsx": with_title,
    "snappy.parquet": lambda frame, path: frame.to_parquet(path),
    "zstd.parquet": lambda frame, path: frame.to_parquet(
        path, compression="zstd", row_group_size=50
    ),
    "index.parquet": lambda frame, path: frame.astype({"diagnosis": "category"}).to_parquet(
        path, index=True
    ),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_form_gives_the_model_of_the_clean_file(cells, command, tmp_path, name):
    SAVERS[name](cells, tmp_path / name)
    command("train cells.csv --label diagnosis -o clean")
    command(f"train {name} --label diagnosis -o saved")
    assert (tmp_path / "saved").read_bytes() == (tmp_path / "clean").read_bytes()
    assert command(f"predict clean {name}") == command("predict clean cells.csv")


def test_what_numpy_saves(cells, command, tmp_path):
    values = cells.assign(diagnosis=cells["diagnosis"] == "benign").to_numpy(float)
    np.savetxt(tmp_path / "named.txt", values, header=" ".join(cells.columns))
    np.savetxt(tmp_path / "bare.txt", values, delimiter=",")
    pd.DataFrame(values).to_csv(tmp_path / "counted.csv", index=False)
    clean = command("train cells.csv --label diagnosis -o m")
    for name, label in ("named.txt", "diagnosis"), ("bare.txt", "column1"), ("counted.csv", "0"):
        found = command(f"train {name} --label {label} -o m")
        assert (found["rows"], found["objective"]) == (
            569,
            pytest.approx(clean["objective"], abs=1e-3),
        )


def test_a_workbook_of_several_sheets_needs_a_choice(cells, command, binary, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        cells[:100].to_excel(book, sheet_name="few")
        cells.assign(seen=pd.Timestamp("2024-01-31")).to_excel(book, sheet_name="all")
    arguments = [binary, "train", "two.xlsx", "--label", "diagnosis", "-o", "m"]
    refused = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert refused.returncode == 2 and '"few", "all"; choose one with --sheet' in refused.stderr
    found = command("train two.xlsx --label diagnosis --sheet all -o m")
    assert (found["rows"], found["dates"]) == (569, ["seen"])
    assert command("train two.xlsx --label diagnosis --sheet 1 -o m")["rows"] == 100


def test_a_cell_in_the_far_corner_costs_nothing(binary, tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "label"], [0, "a"], [1, "b"], [2, "b"]]:
        book.active.append(row)
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "far.xlsx")
    done = subprocess.run(
        [binary, "cv", "far.xlsx"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 1 and "row 1048576" in done.stderr


def test_damaged_binary_files_are_refused_without_a_crash(cells, binary, tmp_path):
    random = np.random.default_rng(0)
    for name in "snappy.parquet", "plain.xlsx":
        SAVERS[name](cells.iloc[10:30, :3], tmp_path / name)
        whole = (tmp_path / name).read_bytes()
        for _ in range(60):
            damaged = bytearray(whole)
            damaged[random.integers(len(whole))] = random.integers(256)
            done = subprocess.run(
                [binary, "folds", "-", "--json"], input=damaged, capture_output=True, check=False
            )
            assert done.returncode in (0, 1) and b"panicked" not in done.stderr
            assert done.returncode == 1 or json.loads(done.stdout)


def test_text_features_and_gaps_work_alike_in_python(cells, command, tmp_path):
    cells["size"] = pd.cut(cells["area_mean"], 4, labels=["tiny", "small", "large", "huge"])
    cells.loc[::7, ["size", "texture_mean"]] = None
    cells.to_csv(tmp_path / "gaps.csv", index=False)
    command("tune gaps.csv --label diagnosis --missing median -C 1,4 -o theirs")
    tune(cells, "diagnosis", missing="median", C=[1, 4]).save(tmp_path / "ours")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    expected = command("predict theirs gaps.csv")["predictions"]
    assert load(tmp_path / "theirs").predict(cells).tolist() == expected
