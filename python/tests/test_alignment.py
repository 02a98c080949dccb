"""What is known of a row stays with that row, and is no feature. All data here is simulated."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from margrave import SVC, GridSearchCV, LinearSVC, StratifiedFolds, hold_out, tune, validate

ONE = {"C": 1, "gamma": 0.3}
ROWS = 120


@pytest.fixture
def known():
    """X with the index t0, t1, …, and all that may be known of its rows."""
    random, index = np.random.default_rng(0), [f"t{row}" for row in range(ROWS)]
    y = pd.Series(random.integers(2, size=ROWS), index, name="y")
    X = pd.DataFrame(2 * y.to_numpy()[:, None] + random.normal(size=(ROWS, 2)), index, ["a", "b"])
    votes = pd.DataFrame({name: y ^ (random.random(ROWS) < 0.1) for name in ["ann", "bo", "cy"]})

    def column(values):
        return pd.Series(values, index)

    return X, {
        "y": y,
        "votes": votes,
        "soft_labels": pd.DataFrame({0: 1 - votes.mean(axis=1), 1: votes.mean(axis=1)}),
        "errors": pd.DataFrame(random.lognormal(-1, 1, (ROWS, 2)), index, ["a", "b"]),
        "quality": column(random.random(ROWS)),
        "uncertainty": column(random.random(ROWS)),
        "sample_weight": column(random.random(ROWS)),
        "groups": column(random.integers(20, size=ROWS)),
        "strata": column(random.integers(3, size=ROWS)),
        "fold_column": column(random.integers(3, size=ROWS)),
        "ids": column(np.arange(ROWS) * 7),
    }


def arguments(roles, name, change=lambda values: values):
    label = {} if name in ("votes", "soft_labels") else {"y": roles["y"]}
    return label | {name: change(roles[name])}


def by_text(values):
    """In the order of a pivot: t0, t1, t10, …"""
    return values.sort_index()


FITTED = ["votes", "soft_labels", "errors", "quality", "uncertainty"]


@pytest.mark.parametrize(
    "name", [*FITTED, "y", "sample_weight", "groups", "strata", "fold_column", "ids"]
)
def test_tune_goes_by_the_index(known, name):
    X, roles = known
    wanted = tune(X, **arguments(roles, name), **ONE)
    found = tune(X, **arguments(roles, name, by_text), **ONE)
    np.testing.assert_equal(found.out_of_fold, wanted.out_of_fold)


@pytest.mark.parametrize("name", FITTED)
def test_estimators_searches_and_validation_go_by_the_index(known, name):
    X, roles = known

    def results(change):
        given = arguments(roles, name, change)
        errors = {"errors": given["errors"]} if name == "errors" else {}
        search = GridSearchCV(SVC(), {"C": [0.01, 1]}, cv=3).fit(X, **given)
        return [
            SVC().fit(X, **given).decision_function(X, **errors),
            search.cv_results_["mean_test_score"],
            search.decision_function(X, **errors),
            validate(LinearSVC(), X, **given, cv=3, error="error-rate").fold_errors,
        ]

    np.testing.assert_equal(results(by_text), results(lambda values: values))


def test_a_pipeline_does_not_hide_the_index(known):
    X, roles = known
    pipeline = make_pipeline(StandardScaler(), SVC())
    assert pipeline.fit(X, svc__votes=by_text(roles["votes"])).score(X, roles["y"]) > 0.85


def test_folds_go_by_the_index(known):
    X, roles = known
    strata, groups = roles["strata"], roles["groups"]
    np.testing.assert_equal(
        list(StratifiedFolds(strata=by_text(strata)).split(X)),
        list(StratifiedFolds(strata=strata).split(X)),
    )
    np.testing.assert_equal(
        hold_out(X, groups=by_text(groups), random_state=0),
        hold_out(X, groups=groups, random_state=0),
    )


def test_a_pivot_may_lack_rows_and_know_them_by_a_column(known):
    X, roles = known
    pivot = by_text(roles["votes"].iloc[10:]).rename_axis("task")
    wanted = tune(X.iloc[10:], votes=pivot, **ONE).model.decision_function(X)
    flat = X.rename_axis("task").reset_index()
    for rows, ids in [(X, None), (flat, "task"), (flat.rename(columns={"task": "key"}), "key")]:
        with pytest.warns(UserWarning, match="no vote: 10"):
            found = tune(rows, votes=pivot, ids=ids, **ONE)
        np.testing.assert_allclose(found.model.decision_function(X), wanted)
    with pytest.warns(UserWarning, match="no vote: 10"):
        fitted = SVC().fit(X, votes=pivot)
    np.testing.assert_allclose(
        fitted.decision_function(X), SVC().fit(X.iloc[10:], votes=pivot).decision_function(X)
    )
    with pytest.raises(ValueError, match="index of quality lacks 't0'"):
        tune(X, roles["y"], quality=roles["quality"].iloc[1:])


@pytest.mark.filterwarnings("ignore:.*looks like an identifier")
def test_a_pivot_finds_its_rows_however_x_names_them(known):
    X, roles = known
    pivot, keys = by_text(roles["votes"]).rename_axis("task"), list(X.index)
    flat, numbers = X.reset_index(drop=True), np.random.default_rng(0).permutation(ROWS)
    numbered = roles["votes"].set_axis(numbers).sort_index().rename_axis("task")
    wanted = tune(X, votes=roles["votes"], **ONE).out_of_fold["label"]
    for rows, votes, ids in [
        (flat.assign(key=keys), pivot, None),
        (flat.assign(task=keys), pivot.reset_index(), None),
        (X.to_numpy(), pivot, keys),
        (pl.from_pandas(flat.assign(task=keys)), pivot, None),
        (flat.assign(task=numbers), numbered, "task"),
        (flat.assign(key=numbers), numbered, "key"),
    ]:
        np.testing.assert_equal(
            tune(rows, votes=votes, ids=ids, **ONE).out_of_fold["label"], wanted
        )
    for rows in flat, X.to_numpy():
        with pytest.warns(UserWarning, match="by position.*'t109' before 't11'.*give X that index"):
            SVC().fit(rows, votes=pivot)


def test_a_score_takes_error_bars_and_keeps_to_the_order_of_the_rows(known):
    X, roles = known
    model, errors = SVC().fit(X, roles["y"], errors=roles["errors"]), by_text(roles["errors"])
    assert model.score(X, roles["y"], errors=errors) == np.mean(
        model.predict(X, errors) == roles["y"]
    )
    with pytest.raises(ValueError, match="index of y is that of X in another order"):
        model.score(X, by_text(roles["y"]), errors=errors)


def test_numbers_match_their_spellings(known):
    X, roles = known
    X, y = X.set_axis(np.arange(ROWS) + 5), roles["y"].set_axis((np.arange(ROWS) + 5).astype(str))
    assert tune(X, by_text(y), **ONE).error == tune(X, y.to_numpy(), **ONE).error


def test_an_index_that_may_have_been_reset_is_not_guessed_at(known):
    X, y = known[0].reset_index(drop=True), known[1]["y"].reset_index(drop=True)
    X = X.sample(frac=1, random_state=0)
    reset = y.loc[X.index].reset_index(drop=True)
    with pytest.raises(ValueError, match=r"may have been reset.*y.loc\[X.index\].*y.to_numpy"):
        tune(X, reset)
    with pytest.warns(UserWarning, match="matched by position, as in scikit-learn"):
        assert SVC().fit(X, reset).score(X, reset.to_numpy()) > 0.85
    # An index that is not X's in any order says nothing.
    part = X.iloc[:80]
    assert tune(part, reset.iloc[:80], **ONE).error == tune(part, y.loc[part.index], **ONE).error


@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_what_scikit_learn_takes_by_position_is_refused_in_another_order(known, name):
    X, roles = known
    for model in [SVC(), LinearSVC(), GridSearchCV(SVC(), {"C": [1]})]:
        with pytest.raises(ValueError, match=f"index of {name} is that of X in another order"):
            model.fit(X, **arguments(roles, name, by_text))


@pytest.mark.parametrize("form", [lambda own: own, lambda own: own.to_numpy()])
@pytest.mark.parametrize(
    "name", [*FITTED, "sample_weight", "groups", "strata", "fold_column", "ids"]
)
def test_a_role_that_is_taken_from_the_frame_is_no_feature(known, name, form):
    X, roles = known
    own = pd.DataFrame(roles[name]).add_suffix("_err")
    frame = X.join(own)
    taken = frame[own.columns] if own.shape[1] > 1 else frame[own.columns[0]]
    result = tune(frame, **arguments(roles, name, lambda _: form(taken)), **ONE)
    assert list(result.model.feature_names_in_) == ["a", "b"]


def test_a_recoded_role_is_no_feature_but_what_is_derived_from_a_feature_leaves_it_one(known):
    X, roles = known
    frame = X.join(roles["votes"]).assign(g=roles["groups"], y=roles["y"])
    votes = frame[["ann", "bo", "cy"]].replace({0: "no", 1: "yes"})
    groups, unlabelled = "g" + frame.g.astype(str), frame.drop(columns="y")
    result = tune(unlabelled, votes=votes, groups=groups, strata=frame.a > 0, **ONE)
    assert list(result.model.feature_names_in_) == ["a", "b"]
    assert set(result.annotators) == {"ann", "bo", "cy"}
    namesakes = votes.set_axis(["a", "b", "c"], axis=1)
    assert tune(X, votes=namesakes, **ONE).model.n_features_in_ == 2
    frame = frame[["a", "b", "y"]]
    assert tune(frame, frame.y.map({0: "no", 1: "yes"}), **ONE).model.n_features_in_ == 2
    sizes = X.assign(size=roles["errors"].a)
    found = tune(sizes, roles["y"], errors={"a": sizes["size"]}, **ONE)
    assert found.findings["errors"] == [["size", "a"]] and found.model.n_features_in_ == 2


def test_a_pipeline_that_changes_the_values_refuses_their_error_bars(known):
    X, roles = known
    y, errors = roles["y"], roles["errors"]
    scaled = make_pipeline(StandardScaler(), SVC())
    with pytest.raises(ValueError, match=r"other units; use margrave.tune"):
        scaled.fit(X, y, svc__errors=errors.to_numpy())
    with pytest.raises(ValueError, match="other units"):
        GridSearchCV(scaled, {"svc__C": [1]}).fit(X, y, errors=errors)
    with (
        sklearn.config_context(enable_metadata_routing=True),
        pytest.raises(ValueError, match="other units"),
    ):
        scaled.fit(X, y, errors=errors)
    picking = make_pipeline(FunctionTransformer(lambda rows: rows[["a", "b"]]), SVC())
    search = GridSearchCV(picking, {"svc__C": [1]}).fit(X.assign(c=0), y, errors=errors)
    assert np.array_equal(
        search.predict(X.assign(c=0), errors=errors),
        SVC().fit(X, y, errors=errors).predict(X, errors=errors),
    )


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", ["errors", "votes", "soft_labels"])
def test_a_search_scores_with_error_bars_and_against_votes(known, name, routing):
    X, roles = known
    given, splits = arguments(roles, name), list(StratifiedFolds(3).split(X, roles["y"]))
    errors = {"errors": dict(roles["errors"])} if name == "errors" else {}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(SVC(), {"gamma": [1e4, 0.3]}, cv=splits, scoring="roc_auc")
        search.fit(X, **given | errors)
        assert search.score(X, **given) > 0.85
    assert search.best_params_ == {"gamma": 0.3} and not hasattr(search, "predict_proba")
    direct = SVC(gamma=0.3).fit(X, **given)
    assert np.array_equal(search.predict(X, **errors), direct.predict(X, **errors))
    found = validate(SVC(gamma=0.3), X, **given, cv=splits, error="roc-auc")
    assert search.best_score_ == pytest.approx(1 - found.error)


def test_beside_votes_y_only_scores(known):
    X, roles = known
    search = GridSearchCV(SVC(), {"C": [1]}).fit(X, 1 - roles["y"], votes=roles["votes"])
    assert search.best_score_ < 0.15 and search.score(X, roles["y"]) > 0.85


def test_a_scaler_that_works_in_place_refuses_error_bars_too(known):
    X, y, errors = (np.array(each) for each in (known[0], known[1]["y"], known[1]["errors"]))
    with pytest.raises(ValueError, match="change the features but not their error bars"):
        make_pipeline(StandardScaler(copy=False), SVC()).fit(X, y, svc__errors=errors)


def test_a_label_that_has_lost_its_name_is_still_no_feature(cells):
    result = tune(cells, cells.diagnosis.to_numpy(), C=1, gamma=0.03)
    assert "diagnosis" not in result.findings["feature_names"]
