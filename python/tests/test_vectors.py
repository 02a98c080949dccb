"""Columns of vectors, in every form that they come in."""

import json
import pickle
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.base import clone

import margrave

ROWS, WIDTH = 90, 12


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    classes = np.arange(ROWS) % 3
    vectors = 5 * random.standard_normal((3, WIDTH))[classes] + 7 * random.standard_normal(
        (ROWS, WIDTH)
    )
    return pd.DataFrame(
        {
            "vector": list(vectors.astype(np.float16).astype(np.float32)),
            "size": random.normal(100, 9, ROWS).round(2),
            "label": np.array(["a", "b", "c"])[classes],
        }
    )


def arrays(frame):
    return {
        "vector": np.stack(frame["vector"]),
        "size": frame["size"].to_numpy(),
        "label": np.array(frame["label"].tolist()),
    }


def write_npy(frame, path, convert):
    with path.open("wb") as file:
        np.save(file, convert(np.stack(frame["vector"])))
    frame.drop(columns="vector").to_csv(path.with_suffix(".rest"), index=False)


def as_text(frame, spell):
    return frame.assign(vector=frame["vector"].map(spell))


def write_npz(frame, path, save):
    with path.open("wb") as file:
        save(file, **arrays(frame))


def typed(frame, kind):
    return pa.Table.from_pandas(frame).set_column(
        0, "vector", pa.array(frame["vector"], pa.list_(pa.float32())).cast(kind)
    )


WRITERS = {
    "npz": lambda f, path: write_npz(f, path, np.savez),
    "packed-npz": lambda f, path: write_npz(f, path, np.savez_compressed),
    "npy": lambda f, path: write_npy(f, path, lambda X: X.astype(np.float16)),
    "fortran-npy": lambda f, path: write_npy(f, path, lambda X: np.asfortranarray(X, ">f8")),
    "parquet": lambda f, path: f.to_parquet(path, row_group_size=40),
    "fixed-parquet": lambda f, path: pq.write_table(typed(f, pa.list_(pa.float64(), WIDTH)), path),
    "polars-parquet": lambda f, path: pl.from_pandas(f).write_parquet(path),
    "jsonl": lambda f, path: path.write_text(
        "".join(
            json.dumps(row).replace("NaN", "null") + "\n"
            for row in as_text(f, np.ndarray.tolist).to_dict("records")
        )
    ),
    "csv": lambda f, path: as_text(f, np.ndarray.tolist).to_csv(path, index=False),
    "tsv": lambda f, path: as_text(f, np.ndarray.tolist).to_csv(path, sep="\t", index=False),
    "printed-csv": lambda f, path: as_text(
        f, lambda v: np.array2string(v.astype(float), precision=20)
    ).to_csv(path, index=False),
    "xlsx": lambda f, path: as_text(f, lambda v: str(v.tolist())).to_excel(
        path, index=False, engine="openpyxl"
    ),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_form_gives_one_model(form, frame, command, tmp_path):
    WRITERS[form](frame, tmp_path / "rows.xlsx")
    data = "rows.xlsx" + " --with rows.rest" * form.endswith("npy")
    tuned, expected = (
        command(f"tune {data} -C 1,4 --gamma 0.5 -o m.model"),
        margrave.tune(frame, "label", C=[1, 4], gamma=0.5),
    )
    expected.save(tmp_path / "expected.model")
    assert (tmp_path / "m.model").read_bytes() == (tmp_path / "expected.model").read_bytes()
    assert (tuned["features"], tuned["feature_names"]) == (WIDTH + 1, ["vector", "size"])
    assert command(f"predict m.model {data}")["predictions"] == expected.predict(frame).tolist()
    assert command(f"cv {data} -C {tuned['setting']['C']} --gamma 0.5")["error"] == tuned["error"]
    assert command(f"train {data} -o t.model")["scale"] == "whole"
    assert command(f"folds {data} --label label")["sizes"] == [18] * 5


def test_data_frames_give_one_model(frame):
    fixed = pl.from_pandas(frame).with_columns(pl.col("vector").list.to_array(WIDTH))
    frames = [
        as_text(frame, list),
        typed(frame, pa.list_(pa.float32())).to_pandas(types_mapper=pd.ArrowDtype),
        pl.from_pandas(frame),
        fixed,
    ]
    expected = margrave.tune(frame, "label", C=1).model
    for other in frames:
        found = margrave.tune(other, "label", C=1).model
        assert np.array_equal(found.decision_function(other), expected.decision_function(frame))
    flat = np.column_stack([np.stack(frame["vector"]), frame["size"]])
    assert np.array_equal(expected.decision_function(flat), expected.decision_function(frame))
    assert np.allclose(
        clone(expected).fit(frame, frame["label"]).decision_function(frame),
        expected.decision_function(frame),
    )


def test_estimators_take_a_column_of_vectors(frame):
    flat, y = np.stack(frame["vector"]), frame["label"]
    expected = margrave.LinearSVC().fit(flat, y)
    for X in frame["vector"], frame[["vector"]], pl.from_pandas(frame)["vector"]:
        assert np.allclose(
            margrave.LinearSVC().fit(X, y).decision_function(X), expected.decision_function(X)
        )


def test_a_vector_keeps_its_geometry_unless_asked(frame):
    def spreads(**options):
        model = margrave.tune(frame, "label", C=1e-3, gamma=1, **options).model
        return model.support_vectors_.std(axis=0)

    whole, raw = spreads(), np.stack(frame["vector"]).astype(float).std(axis=0)
    assert np.allclose(whole, [*(raw / np.linalg.norm(raw)), 1])
    assert np.allclose(spreads(scale="standard"), 1)


def test_tune_compares_linear_and_rbf_on_wide_rows():
    random = np.random.default_rng(0)
    X = random.standard_normal((300, 130))
    X[:, :2] *= 8
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    curved = margrave.tune(X, X[:, 0] * X[:, 1] > 0)
    assert {each["kernel"] for each in curved.findings["candidates"]} == {"linear", "rbf"}
    assert (curved.setting["kernel"], curved.setting["scale"]) == ("rbf", "none")
    assert "best by kernel" in str(curved)
    y = X[:, 0] > 0
    X[:, 0] = np.where(y, 1, -1)
    assert margrave.tune(X, y).setting["kernel"] == "linear"


def refusal(binary, *arguments):
    done = subprocess.run([binary, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    return done.stderr


FAULTS = {
    "has 2 numbers": np.ones(2),
    "missing or empty": np.ones(0),
    "NaN at position 1": np.r_[1, np.nan, np.ones(WIDTH - 2)],
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("form", "place"), [("parquet", "row 6"), ("csv", "line 7"), ("jsonl", "line 6")]
)
def test_a_faulty_vector_is_named(fault, form, place, frame, binary, tmp_path):
    frame.at[5, "vector"] = FAULTS[fault].astype(np.float32)
    WRITERS[form](frame, tmp_path / "rows")
    message = refusal(binary, "cv", tmp_path / "rows")
    assert f'{place}, column "vector"' in message
    assert fault in message
    with pytest.raises(ValueError, match=f'row 5, column "vector".*{fault}'):
        margrave.tune(frame, "label")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


def test_objects_are_never_unpickled(binary, tmp_path):
    objects = np.array([Trap(str(tmp_path / "sprung"))] * 3)
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", X=np.eye(3), label=objects)
    for name in "a.npy", "a.npz":
        assert "Python objects" in refusal(binary, "cv", tmp_path / name)
    assert not (tmp_path / "sprung").exists()
    pickle.loads(pickle.dumps(objects[0])).close()
    assert (tmp_path / "sprung").exists()


def test_arrays_beside_each_other(frame, command, binary, tmp_path):
    for name, array in arrays(frame).items():
        np.save(tmp_path / name, array)
    np.savez(tmp_path / "both", embedding=np.stack(frame["vector"]), label=arrays(frame)["label"])
    command("train both.npz -o m.model")
    assert command("predict m.model vector.npy --with label.npy") == command(
        "predict m.model both.npz"
    )
    np.save(tmp_path / "short", np.arange(5))
    assert "it has 5 rows" in refusal(
        binary, "cv", tmp_path / "both.npz", "--with", tmp_path / "short.npy"
    )
