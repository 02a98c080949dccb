"""A cell means the same in every container, and a row keeps its place. All data is simulated."""

import io
import json
import subprocess
import unicodedata

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from margrave import SVC, load, tune

ROWS = 60
SIDE = np.arange(ROWS) % 2
NOISE = np.round(np.random.default_rng(0).normal(size=ROWS), 3)
X = SIDE * 4 + NOISE / 2
CODES = np.array([10, 20, 30, 20])[np.arange(ROWS) % 4]
ONE = {"C": 4, "gamma": 0.5, "kernel": "rbf", "folds": 2}


@pytest.fixture
def run(binary, tmp_path):
    """Writes these files, and runs a command whether or not it fails."""

    def run(arguments, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return subprocess.run(
            [binary, *arguments.split()], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    return run


@pytest.fixture
def scores(command):
    def scores(name):
        found = command(f"predict m {name} --decision-values")["predictions"]
        return [row["decision"] for row in found]

    return scores


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize("marker", ["\\N", "."])
def test_the_gaps_of_databases_and_statistics_packages_are_missing(run, scores, marker):
    files = {
        name: csv(x=[gap if at % 7 == 0 else x for at, x in enumerate(X)], z=NOISE, label=SIDE)
        for name, gap in {"clean": "", "marked": marker}.items()
    }
    assert run("train marked -o m", **files).returncode == 0
    assert scores("marked") == scores("clean")


def test_a_code_is_one_category_in_every_type(run, scores, tmp_path):
    spelled = [f"{code}.0" if at % 3 else str(code) for at, code in enumerate(CODES)]
    run("train t --categorical c --missing median -o m", t=csv(c=spelled, z=NOISE, label=SIDE))
    model, wanted = load(tmp_path / "m"), scores("t")
    assert model.score(pd.read_csv(tmp_path / "t"), SIDE) == 1
    gap = [*CODES[:-1].tolist(), None]
    for column in [
        pd.Series(gap),
        pd.Series(gap, dtype="Int64"),
        pd.Series(gap, dtype="float32"),
        pd.Series(gap, dtype=object),
        pd.Series(gap, dtype="category"),
        pd.Series(gap).astype("category"),
        pd.Series(gap).astype("string"),
    ]:
        frame = pd.DataFrame({"c": column, "z": NOISE})
        frame.to_csv(tmp_path / "q.csv", index=False)
        frame.to_parquet(tmp_path / "q.parquet")
        found = [model.decision_function(each) for each in (frame, pl.from_pandas(frame))]
        for each in [*found, scores("q.csv"), scores("q.parquet")]:
            assert each == pytest.approx(wanted)


def test_truth_values_and_fractions_are_categories_by_value():
    for trained, given in [(SIDE == 1, SIDE * 1.0), (SIDE / 10, (SIDE / 10).astype(np.float32))]:
        model = tune(pd.DataFrame({"c": trained}), SIDE, categorical="c", **ONE).model
        assert model.score(pd.DataFrame({"c": given}), SIDE) == 1


def test_a_leading_zero_makes_a_code_of_its_own(run, command, tmp_path):
    both = csv(c=np.where(SIDE, "02134", "2134"), label=SIDE)
    assert "taken as two categories" in run("train t --categorical c -o m", t=both).stderr
    assert command("predict m t")["accuracy"] == 1
    run("train t --categorical c -o m", t=csv(c=np.where(SIDE, "02134", "10001"), label=SIDE))
    model = load(tmp_path / "m")
    assert model.score(pd.read_csv(tmp_path / "t"), SIDE) == 1
    with pytest.warns(UserWarning, match='training lacked.*"2134"'):
        model.predict(pd.DataFrame({"c": ["2134"]}))


def test_a_whole_number_is_one_label(run, command):
    twice = [[str(n), f"{n}.0"][at // 6 % 2] for at, n in enumerate(np.arange(ROWS) % 6)]
    run("train t -o m", t=csv(x=X, label=twice))
    assert command("inspect m")["classes"] == [0, 1, 2, 3, 4, 5]


def test_an_empty_string_and_raw_bytes_are_categories(run, command, tmp_path):
    for values in [["", "a"], [b"\xff", b"\xfe'"]]:
        table = pa.table({"c": [values[side] for side in SIDE], "label": SIDE})
        pq.write_table(table, tmp_path / "t")
        table.to_pandas().to_csv(tmp_path / "t.csv", index=False)
        assert command("train t -o m")["training_accuracy"] == 1
        assert command("predict m t.csv")["accuracy"] == 1
        assert load(tmp_path / "m").score(table.to_pandas(), SIDE) == 1
    pq.write_table(pa.table({"c": ["", None, "a"], "label": [0, 1, 1]}), tmp_path / "t")
    assert 'row 2, column "c": the value is missing' in run("train t -o m --missing error").stderr


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_graph_takes_the_spellings_that_training_saw(command, scores, tmp_path, form):
    cafe = [unicodedata.normalize(kind, "café") for kind in ("NFC", "NFD")]
    words = [" red", "TRUE", "red", "true", cafe[0], "NULL", cafe[1], "", "10", "10.0"] * 6
    frame = pd.DataFrame({"c": words, "z": NOISE, "label": SIDE})
    getattr(frame, f"to_{form}")(tmp_path / "t", index=False)
    command("train t --categorical c --missing median -o m")
    model = load(tmp_path / "m")
    model.save(tmp_path / "m.onnx")
    graph = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    inputs = {"c": np.array(words, dtype=object)[:, None], "z": NOISE.astype(np.float32)[:, None]}
    assert graph.run(None, inputs)[1].ravel() == pytest.approx(scores("t"), abs=1e-4)
    assert model.decision_function(frame) == pytest.approx(scores("t"))


def test_durations_have_one_unit(run, command, scores, tmp_path):
    spans = pd.Series(pd.to_timedelta(np.round(X * 40_000), unit="s")).mask(np.arange(ROWS) == 3)
    frame = pd.DataFrame({"d": spans.astype("m8[ns]"), "z": NOISE, "label": SIDE})
    frame.to_parquet(tmp_path / "t")
    command("train t --missing median -o m")
    frame.assign(d=spans / pd.Timedelta(days=1)).to_parquet(tmp_path / "days")
    command("train days --missing median -o plain")
    model, wanted = load(tmp_path / "m"), scores("t")
    in_days = load(tmp_path / "plain").decision_function(pd.read_parquet(tmp_path / "days"))
    assert wanted == pytest.approx(in_days)
    for unit in "s", "ms", "us":
        other = frame.astype({"d": f"m8[{unit}]"})
        other.to_parquet(tmp_path / "q")
        pl.from_pandas(other).write_parquet(tmp_path / "polars")
        np.savez(tmp_path / "q.npz", d=other["d"].to_numpy(), z=NOISE)
        assert scores("q") == scores("polars") == scores("q.npz") == wanted
        for each in other, other.astype({"d": object}), pl.from_pandas(other):
            assert model.decision_function(each).tolist() == wanted
    frame.to_csv(tmp_path / "q.csv")
    frame.to_json(tmp_path / "q.jsonl", orient="records", lines=True, date_format="iso")
    assert scores("q.csv") == scores("q.jsonl") == wanted
    assert "has no unit" in run("predict m days").stderr
    assert "learned plain numbers" in run("predict plain t").stderr
    assert (
        'row 4, column "d": the value is missing' in run("train t -o other --missing error").stderr
    )
    whole = frame.dropna()
    fitted = SVC().fit(whole[["d", "z"]], whole["label"])
    assert fitted.score(whole[["d", "z"]].astype({"d": "m8[s]"}), whole["label"]) == 1


def test_a_time_that_is_asked_for_has_one_unit(command, scores, tmp_path):
    seen = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.round(X * 40_000), unit="s")
    frame = pd.DataFrame({"seen": seen.astype("M8[ns]"), "label": SIDE})
    frame.to_parquet(tmp_path / "t")
    command("train t --features seen -o m")
    frame.astype({"seen": "M8[ms]"}).to_parquet(tmp_path / "q")
    np.savez(tmp_path / "q.npz", seen=seen.to_numpy().astype("M8[s]"))
    assert scores("q") == scores("q.npz") == scores("t")
    for each in frame, pl.from_pandas(frame):
        assert load(tmp_path / "m").decision_function(each).tolist() == scores("t")


def test_a_model_that_records_no_unit_takes_the_stored_counts(run, tmp_path):
    counts = np.round(X * 1000)
    SVC().fit(pd.DataFrame({"d": counts}), SIDE).save(tmp_path / "m")
    pd.DataFrame({"d": counts.astype("m8[ms]"), "label": SIDE}).to_parquet(tmp_path / "q")
    said = run("predict m q").stderr
    assert "accuracy 100%" in said and "does not record the unit" in said


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_row_of_empty_cells_keeps_its_place(run, end):
    def predicted(*lines):
        done = run("predict m q --json", q=end.join(lines) + end)
        return json.loads(done.stdout)["predictions"]

    run("train t -o m", t=csv(a=X, b=NOISE, label=SIDE))
    assert predicted("a,b", "0,0", ",", "", "4,0", ",", ",") == [0, None, 1]
    assert predicted("a\tb", "\t", "0\t0", "\t", "4\t0") == [None, 0, None, 1]
    run("train t --features a -o m")
    assert predicted("a", "", "0", "", '""', "4", "") == [None, 0, None, None, 1]
    run("train t --missing median -o m")
    [low, filled, high, last] = predicted("a,b", "0,0", ",", "4,0", ",")
    assert (low, high) == (0, 1) and filled == last == predicted("a,b", "NA,NA")[0]


def test_blank_rows_shift_nothing_in_a_sheet_a_join_or_folds(run, command, tmp_path):
    run("train t -o m", t=csv(a=X, b=NOISE, label=SIDE))
    book = openpyxl.Workbook()
    for row in [["a", "b"], [], [0, 0], [], [4, 0]]:
        book.active.append(row)
    book.save(tmp_path / "q")
    assert command("predict m q")["predictions"] == [None, 0, None, 1]
    done = run("predict m q --with w --id id", q="a,b\n0,0\n,\n4,0\n0,0\n,\n", w="id\np\n\n\nr\n")
    assert done.stdout == "id,prediction\np,0\n,\n,1\nr,0\n"
    [folds] = json.loads(run("folds q --folds 2 --json", q="a,b\n0,0\n,\n4,0\n").stdout)["folds"]
    assert folds[1] is None and {folds[0], folds[2]} == {0, 1}


@pytest.mark.parametrize("labels", [SIDE, np.where(SIDE, "yes", "no way")])
def test_files_without_headers_are_joined(run, command, scores, labels):
    run("train t -o m", t=csv(a=X, b=NOISE, label=labels))
    wanted, bare = scores("t"), "".join(f"{label}\n" for label in labels)
    for flags in "", "--label y":
        assert run(f"train x --with y {flags} -o m", x=csv(a=X, b=NOISE), y=bare).returncode == 0
        assert scores("x") == wanted and command("predict m x --with y")["accuracy"] == 1
    left, right = (
        csv(**own).partition("\n")[2] for own in ({"a": X, "n": X}, {"b": NOISE, "y": labels})
    )
    run("train l --with r --ignore column2 --label column4 -o m", l=left, r=right)
    assert scores("l --with r") == wanted


def test_joined_files_that_name_their_rows_must_have_one_order(run, scores):
    table = pd.DataFrame({"id": [f"t{row}" for row in range(ROWS)], "x": X, "label": SIDE})
    run("train t --features x -o m", t=table.to_csv(index=False))
    wanted, train = scores("t"), "train x --with y --features x -o m"
    for keys, fault in ([], "sort both files alike"), (["id"], "sort both files by it"):
        x, y = table[[*keys, "x"]].to_csv(index=not keys), table[[*keys, "label"]]
        assert fault in run(train, x=x, y=y[::-1].to_csv(index=not keys)).stderr
        from_one = y.set_axis(y.index + 1).to_csv(index=not keys)
        assert run(train, y=from_one).returncode == 0 and scores("t") == wanted


def test_predict_says_if_it_takes_a_row_for_units(run):
    run("train t -o m", t=csv(a=X, b=NOISE, label=SIDE))
    done = run("predict m new", new="a,b\n-,-\n0,0\n4,0\n")
    assert done.stdout.split()[1:] == ["0", "1"] and "line 2 is taken for units" in done.stderr


@pytest.mark.parametrize("start", [np.timedelta64(0, "ns"), np.datetime64("2024-01-01", "ns")])
@pytest.mark.parametrize(
    "form", [np.asarray, pd.DataFrame, lambda times: pl.DataFrame({"t": times[:, 0]})]
)
def test_an_estimator_takes_times_in_any_unit(start, form, tmp_path):
    times = (start + (X * 1e5).astype("m8[s]"))[:, None]
    SVC().fit(form(times), SIDE).save(tmp_path / "m")
    assert load(tmp_path / "m").score(form(times.astype(f"{times.dtype.kind}8[us]")), SIDE) == 1


def test_a_date_that_tune_is_asked_for_is_a_number(command, tmp_path):
    frame = pd.DataFrame({"t": pd.Timestamp("2024-01-01", tz="CET") + pd.to_timedelta(X, "D")})
    tune(frame, SIDE, features="t", **ONE).save(tmp_path / "m")
    later = (frame["t"].dt.tz_convert("UTC") + pd.Timedelta("1s")).dt.as_unit("ms").to_frame()
    later.to_parquet(tmp_path / "new")
    assert load(tmp_path / "m").predict(later).tolist() == SIDE.tolist()
    assert command("predict m new")["predictions"] == SIDE.tolist()


def test_other_containers_keep_their_names_and_their_gaps():
    frame = pd.DataFrame({"x": X, "z": NOISE})
    model = tune(pa.table(frame), SIDE, missing="median", **ONE).model
    for rows in pa.table(frame[["z", "x"]]), pl.from_pandas(frame).lazy():
        assert model.score(rows, SIDE) == 1
    with pytest.raises(ValueError, match="NaN"):
        SVC().fit(frame.to_numpy(), SIDE).predict(np.ma.masked_less(frame.to_numpy(), 0))


def test_a_key_may_be_absent_from_json_lines(run, command):
    run("train t --missing median -o m", t=csv(a=X, b=NOISE, label=SIDE))
    done = run("predict m q", q='{"a": 0}\n{"a": 4}\n')
    assert done.stdout == "prediction\n0\n1\n" and 'count as missing: "b"' in done.stderr
    early = json.dumps({"a": 0, "note": "x" * 100_000}) + "\n"
    done = run("predict m q --id id", q=early * 20 + '{"a": 4, "b": 0, "id": "z"}\n')
    assert (done.stdout, done.stderr) == ("id,prediction\n" + ",0\n" * 20 + "z,1\n", "")
    assert "lacks" in run("predict m q", q='{"other": 0}\n').stderr


def test_arrays_that_are_not_used_do_no_harm(run, command, tmp_path):
    rows = np.column_stack([X, NOISE])
    np.savez(tmp_path / "t", rows, SIDE, rows[:9], SIDE[:9], np.array({"seed": 1}), 0.5)
    assert command("train t.npz --features arr_0 --label arr_1 -o m")["rows"] == ROWS
    assert command("predict m t.npz")["accuracy"] == 1
    refusal = run("train t.npz --label arr_1 -o m").stderr
    assert 'array "arr_2": it has 9 rows' in refusal and "--features" in refusal


@pytest.mark.parametrize(
    "show", [str, repr, lambda row: str(row.tolist()), lambda row: f"tensor({row.tolist()})"]
)
def test_a_matrix_of_one_row_is_a_vector(run, scores, show):
    rows = np.round(np.column_stack([X, NOISE]), 4)
    run("train t -o m", t=csv(v=rows.tolist(), label=SIDE))
    wanted = scores("t")
    run("train t -o m", t=csv(v=[show(row[None]) for row in rows], label=SIDE))
    assert scores("t") == wanted


def test_arff_as_weka_reads_it(run, command):
    weights = np.where(np.arange(ROWS) % 3, 1, 0.25)
    text = csv(x=X, label=np.where(SIDE, "b", "a"), w=weights)
    run("train t --weight w -o m", t=text)
    rows = [
        f"{x},{label}" + ("% note" if w == 1 else f", {{{w}}}")
        for x, label, w in pd.read_csv(io.StringIO(text), dtype={"x": str}).to_numpy()
    ]
    head = "@relation t\n@attribute x real% note\n@attribute label {a,b}\n@data "
    run("train u -o n", u=head + "\n".join(rows))
    assert command("predict n u --decision-values") == command("predict m t --decision-values")


def test_error_bars_that_a_wildcard_finds_are_paired_by_name(run, command):
    sizes = np.abs(NOISE) + 0.1
    values = {"u": X, "g": NOISE, "r": -X, "label": SIDE}
    run("cv t", t=csv(**values, gerr=sizes, rerr=sizes, uerr=sizes))
    pairs = command("train t --errors *err -o m")["errors"]
    assert pairs == [["gerr", "g"], ["rerr", "r"], ["uerr", "u"]]
    done = run("train t --errors *err -o m", t=csv(**values, gerr=sizes, ierr=sizes, uerr=sizes))
    assert '"ierr", whose name does not tell its feature' in done.stderr
    assert "another feature than its place" in run("train t --errors gerr,ierr,uerr -o m").stderr


def test_a_column_of_gaps_is_no_leak(run):
    random = np.random.default_rng(0)
    noise = np.where(random.random(1000) < 0.94, np.nan, random.random(1000))
    table = csv(noise=noise, z=random.random(1000), label=np.arange(1000) % 2)
    done = run("train t --missing median -o m", t=table)
    assert done.returncode == 0 and "leak" not in done.stderr
