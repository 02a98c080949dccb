"""A row's prediction depends on neither its batch nor its container. The tables are simulated."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from margrave import load, tune

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 48
#: What each kind of column holds, given a whole number from 0 to 3 for each row.
KINDS = {
    "number": lambda n, random: np.round(n + random.normal(size=len(n)), 3),
    "count": lambda n, random: n * 7,
    "flag": lambda n, random: n > 1,
    "code": lambda n, random: n * 10 + 10,
    "size": lambda n, random: n / 2,
    "answer": lambda n, random: n % 2 == 1,
    "word": lambda n, random: np.array([" red", "blé", "a,b", "TRUE"])[n],
    "zip": lambda n, random: np.array(["02134", "10001", "00501", "94105"])[n],
    "span": lambda n, random: (n * 50_000 + random.integers(9000, size=len(n))).astype("m8[s]"),
    "vector": lambda n, random: list(np.round(n[:, None] + random.normal(size=(len(n), 3)), 3)),
}
CATEGORICAL = ["code", "size", "answer", "zip"]
LEARNERS = ["svc", "linear-svc", "svr", "nu-svc", "linear-svr", "one-class"]

FILES = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=7),
    "polars": lambda frame, path: pl.from_pandas(frame).write_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "npz": lambda frame, path: np.savez(path, **{name: array(frame[name]) for name in frame}),
}


def array(column):
    return column.to_numpy() if column.dtype.kind in "iufbm" else np.array(column.tolist())


def simulated(random, has_gaps):
    kinds = random.choice(list(KINDS), size=4, replace=False).tolist()
    levels = {kind: random.permutation(ROWS) % 4 for kind in kinds}
    frame = pd.DataFrame({kind: KINDS[kind](own, random) for kind, own in levels.items()})
    for kind in kinds if has_gaps else ():
        if kind != "vector":
            frame[kind] = frame[kind].mask((random.random(ROWS) < 0.08) | (frame.index == 5))
    return frame, sum(levels.values()) + random.normal(size=ROWS)


@pytest.mark.parametrize("seed", range(18))
def test_each_row_has_one_prediction_wherever_it_is(seed, command, tmp_path):
    random = np.random.default_rng(seed)
    learner, has_gaps = LEARNERS[seed % len(LEARNERS)], random.random() < 0.7
    frame, signal = simulated(random, has_gaps)
    is_regression = learner.endswith("svr")
    y = signal if is_regression else signal.argsort().argsort() * random.integers(2, 4) // ROWS
    options = {
        "learner": learner,
        "scale": str(random.choice(["standard", "quantile", "none"])),
        "missing": "median" if has_gaps else "error",
    }
    categorical = [kind for kind in CATEGORICAL if kind in frame]

    def saved(rows, form):
        """The file's name, or None if the format cannot hold the rows."""
        if form == "npz" and any(
            rows[name].dtype.kind == "O" and rows[name].isna().any() for name in rows
        ):
            return None
        # Through Arrow, so that a column without a gap has its own type again.
        typed = pl.from_pandas(rows.convert_dtypes()).to_pandas()
        FILES[form](rows if form == "csv" else typed, tmp_path / f"t.{form}")
        return f"t.{form}"

    labelled = frame if learner == "one-class" else frame.assign(label=y)
    if seed % 2 == 0 and learner in ("svc", "svr"):
        found = tune(frame, y, categorical=categorical or None, C=2, gamma=0.3, folds=2, **options)
        found.save(tmp_path / "m")
    else:
        name = saved(labelled, random.choice(list(FILES))) or saved(labelled, "csv")
        flags = [f"--{key} {value}" for key, value in options.items()]
        command(
            " ".join([f"train {name} -o m", *flags, *map("--categorical {}".format, categorical)])
        )
    model = load(tmp_path / "m")
    wanted = model.predict(frame)
    assert len(wanted) == ROWS and len(set(wanted)) > 1

    whole = np.flatnonzero(frame.notna().all(axis=1))
    for rows in [random.permutation(ROWS), whole[:9], [5], [7, 5]]:
        part, own = frame.iloc[rows].reset_index(drop=True), pytest.approx(wanted[rows], abs=1e-5)
        for form in FILES:
            if name := saved(part, form):
                assert command(f"predict m {name}")["predictions"] == own, form
        read = pd.read_csv(tmp_path / "t.csv")
        for each in part, part.convert_dtypes(), pl.read_parquet(tmp_path / "t.polars"), read:
            assert model.predict(each) == own
        for lazy in dd.from_pandas(part, npartitions=3), dd.read_parquet(tmp_path / "t.parquet"):
            assert np.asarray(model.predict(lazy)) == own
