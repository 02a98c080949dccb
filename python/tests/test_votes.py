"""Votes give one result in all the forms that they come in. All data here is simulated."""

import json
import subprocess
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest

from margrave import SVC, load, tune

ROWS = 90
ONE = {"C": 1, "gamma": 0.3}
FLAGS = "--features a,b -C 1 --gamma 0.3 -o m.model"


@pytest.fixture
def crowd():
    """The features, and the votes of three annotators, with gaps."""
    random = np.random.default_rng(0)
    truth = random.integers(2, size=ROWS)
    X = pd.DataFrame(2 * truth[:, None] + random.normal(size=(ROWS, 2)), columns=["a", "b"])
    votes = pd.DataFrame(
        {name: truth ^ (random.random(ROWS) < 0.15) for name in ["ann", "bo", "cy"]}
    )
    return X, votes.assign(cy=votes["cy"].where(random.random(ROWS) < 0.7))


def named(votes):
    return votes.map(lambda vote: {0: "cat", 1: "dog"}.get(vote))


def lists(votes):
    return pd.Series([list(own.dropna()) for _, own in votes.iterrows()])


def lines(votes):
    long = named(votes).stack().dropna().rename_axis(["task", "worker"]).reset_index(name="label")
    return long.assign(task="t" + long["task"].astype(str))


@pytest.fixture
def scores(crowd, command, tmp_path):
    """The decision values of the model that the command trains."""

    def run(flags, table="t.csv"):
        command(f"train {table} {flags} {FLAGS}")
        return load(tmp_path / "m.model").decision_function(crowd[0])

    crowd[0].join(crowd[1]).assign(key="t" + crowd[0].index.astype(str)).to_csv(
        tmp_path / "t.csv", index=False
    )
    return run


@pytest.fixture
def complaint(binary, tmp_path):
    def run(flags):
        arguments = [binary, *f"train t.csv {flags} {FLAGS}".split()]
        return subprocess.run(
            arguments, cwd=tmp_path, capture_output=True, text=True, check=False
        ).stderr

    return run


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("worker,item,label", ""),
        ("Annotator,key,sentiment", ""),
        ("annotator,id,choice,annotation_id,lead_time", ""),
        ("WorkerId,Input.key,Answer.animal,HITId,AssignmentId", ""),
        ("who,what,says", "--votes-columns what,who,says"),
    ],
)
def test_a_file_of_votes_goes_by_its_header(crowd, scores, tmp_path, header, flags):
    names, long = header.split(","), lines(crowd[1])[["worker", "task", "label"]]
    long = long.assign(first=range(len(long)), second=1.5).iloc[:, : len(names)]
    long.set_axis(names, axis=1).to_csv(tmp_path / "v.csv", index=False)
    found = scores(f"--votes-file v.csv --id key {flags}")
    np.testing.assert_allclose(found, scores("--votes ann,bo,cy"), atol=1e-9)


def test_a_file_of_votes_is_not_guessed_at(crowd, scores, complaint, tmp_path):
    long, flags = lines(crowd[1]), "--votes-file v.csv --id key"
    long.to_csv(tmp_path / "v.csv", index=False, header=False)
    np.testing.assert_allclose(scores(flags), scores("--votes ann,bo,cy"), atol=1e-9)
    long[["worker", "task", "label"]].to_csv(tmp_path / "v.csv", index=False, header=False)
    assert "first column does not seem to hold the tasks" in complaint(flags)
    long.to_csv(tmp_path / "v.csv", index=False, header=["what", "who", "says"])
    assert "name them in that order with --votes-columns" in complaint(flags)


def test_tasks_are_not_taken_for_row_numbers_if_they_are_none(crowd, scores, complaint, tmp_path):
    votes, keys = lines(crowd[1]), np.random.default_rng(0).permutation(ROWS)
    rows = votes["task"].str[1:].astype(int)
    votes.assign(task=rows).to_csv(tmp_path / "v.csv", index=False)
    wanted = scores("--votes-file v.csv")
    votes.assign(task=rows + 1).to_csv(tmp_path / "v.csv", index=False)
    assert "go up to 90, but the rows are numbered from 0" in complaint("--votes-file v.csv")
    votes.assign(task=keys[rows]).to_csv(tmp_path / "v.csv", index=False)
    for name in "task", "ID":
        crowd[0].assign(**{name: keys}).to_csv(tmp_path / "t.csv", index=False)
        assert f'the column "{name}"; name it with --id' in complaint("--votes-file v.csv")
        assert scores(f"--votes-file v.csv --id {name}") == pytest.approx(wanted)


def test_an_annotator_has_one_vote_on_a_row(crowd, scores, complaint, tmp_path):
    long, flags = lines(crowd[1]), "--votes-file v.csv --id key"
    again = long[long["worker"] == "cy"]
    slips = again.assign(label=again["label"].map({"cat": "dog", "dog": "cat"}))
    pd.concat([long, *[again] * 4, slips]).to_csv(tmp_path / "v.csv", index=False)
    np.testing.assert_allclose(scores(flags), scores("--votes ann,bo,cy"), atol=1e-9)
    assert f"on the same row: {5 * len(again)};" in complaint(flags)
    pd.concat([long, again.assign(worker="Cy")]).to_csv(tmp_path / "v.csv", index=False)
    assert '"Cy" and "cy" are taken as two annotators' in complaint(flags)


def test_lists_of_votes_in_files(crowd, scores, complaint, tmp_path):
    X, votes = crowd
    words, numbers = lists(named(votes)), lists(votes)
    anonymous = {
        "semicolons": words.map(";".join),
        "commas": words.map(", ".join),
        "bars": words.map("|".join),
        "json": words.map(json.dumps),
        "python": words.map(str),
        "numpy": words.map(lambda own: str(np.array(own))),
        "typed": words.map(lambda own: str(list(np.array(own)))),
        "postgres": words.map(lambda own: "{" + ",".join(own) + "}"),
        "numbers": numbers.map(lambda own: str([*own, None])),
    }
    by_name = pd.Series([own.dropna().to_dict() for _, own in named(votes).iterrows()])
    records = by_name.map(lambda own: [{"worker": w, "label": c} for w, c in own.items()])
    signed = {"dict": by_name.map(str), "records": records.map(json.dumps)}
    X.join(votes).assign(**anonymous, **signed, spaces=words.map(" ".join)).to_csv(
        tmp_path / "t.csv", index=False
    )
    wanted = scores("--votes semicolons")
    for column in anonymous:
        np.testing.assert_allclose(scores(f"--votes {column}"), wanted, atol=1e-9, err_msg=column)
    for column in signed:
        np.testing.assert_allclose(scores(f"--votes {column}"), scores("--votes ann,bo,cy"))
    typed = X.assign(words=words, numbers=numbers)
    typed.to_json(tmp_path / "t.jsonl", orient="records", lines=True, double_precision=15)
    typed.to_parquet(tmp_path / "t.parquet")
    for table, column in product(["t.jsonl", "t.parquet"], ["words", "numbers"]):
        np.testing.assert_allclose(scores(f"--votes {column}", table), wanted, atol=1e-6)
    assert "is not one vote" in complaint("--votes spaces")
    assert "is several votes" in complaint("--votes json,python")


def test_lists_and_gaps_in_python(crowd):
    X, votes = crowd
    words, numbers = lists(named(votes)), lists(votes)
    wanted = SVC().fit(X, votes=words.map(";".join)).decision_function(X)
    for given in [words, words.map(np.array), words.to_frame(), pl.Series(list(words)), numbers]:
        np.testing.assert_allclose(SVC().fit(X, votes=given).decision_function(X), wanted)
    assert list(SVC().fit(X, votes=numbers).classes_) == [0, 1]
    frame = X.assign(all=words)
    for given in ["all", frame["all"]]:
        model = tune(frame, votes=given, **ONE).model
        assert list(model.classes_) == ["cat", "dog"] and model.n_features_in_ == 2
    wanted = SVC().fit(X, votes=votes).decision_function(X)
    by_name = [own.dropna().to_dict() for _, own in votes.iterrows()]
    for given in [votes.astype("Int64").to_numpy(), named(votes).astype("string"), by_name]:
        np.testing.assert_allclose(SVC().fit(X, votes=given).decision_function(X), wanted)


def test_a_vote_may_stand_for_none(crowd, scores, complaint, tmp_path):
    X, votes = crowd
    wanted, marked = scores("--votes ann,bo,cy"), votes.fillna(-1)
    X.join(marked).to_csv(tmp_path / "t.csv", index=False)
    np.testing.assert_allclose(scores("--votes ann,bo,cy --abstain -1"), wanted)
    assert "say so with --abstain" in complaint("--votes ann,bo,cy")
    with pytest.warns(UserWarning, match="say so with abstain=-1"):
        SVC().fit(X, votes=marked.to_numpy())
    assert list(
        SVC()
        .fit(X, votes=votes.astype(object).where(votes.notna(), "skip"), abstain="skip")
        .classes_
    ) == [0, 1]
    assert tune(X, votes=marked, abstain=-1, **ONE).error == tune(X, votes=votes, **ONE).error


@pytest.mark.filterwarnings("error")
def test_signs_are_classes(crowd):
    assert list(SVC().fit(crowd[0], votes=2 * crowd[1] - 1).classes_) == [-1, 1]


def test_counts_and_percentages_are_soft_labels(crowd, scores, tmp_path):
    X, votes = crowd
    counts = pd.DataFrame({"cat": (votes == 0).sum(axis=1), "dog": (votes == 1).sum(axis=1)})
    shares, found = counts.div(counts.sum(axis=1), axis=0), []
    for given in [shares, counts, counts.replace(0, np.nan), 100 * shares]:
        X.join(given).to_csv(tmp_path / "t.csv", index=False)
        found.append(
            [scores("--soft-labels cat,dog"), SVC().fit(X, soft_labels=given).decision_function(X)]
        )
    np.testing.assert_allclose(found, [found[0]] * 4, atol=1e-6)
