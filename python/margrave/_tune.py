"""The `tune` command, on arrays or data frames."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from time import monotonic
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv

from margrave import _arrays, _columns, _core, _crowd, _error_bars, _lazy, _own_columns, _rules
from margrave._alignment import aligned
from margrave._arrays import MatrixLike
from margrave._columns import Table
from margrave._load import estimator_of
from margrave._parts import checked_splits, row_count
from margrave._run import (
    Run,
    progress_printer,
    seed_of,
    spare_name,
    thread_count,
    undisturbed,
    warn_about_data,
)
from margrave._svm import RULES
from margrave._tuning import Tuning

T = TypeVar("T")
#: One value, a list of values to try, or None for the default.
Grid: TypeAlias = T | Sequence[T] | None

_COUNT = _rules.integer(0, 2**32)
_RULES = {
    **dict.fromkeys(["missing", "allocation", "score_weights"], _rules.TEXT),
    "learner": _rules.TEXT | _rules.NONE,
    **dict.fromkeys(["folds", "repeats"], _COUNT),
    **{name: RULES[name] for name in ["tol", "cache_size", "time_limit", "n_jobs", "random_state"]},
    "metric": _rules.words(*_core.METRICS) | _rules.NONE,
    "class_weight": _rules.words("balanced") | _rules.instance("a dict", Mapping) | _rules.NONE,
    "target": _rules.TEXT | _rules.instance("a dict", Mapping) | _rules.NONE,
    "permutations": _COUNT | _rules.NONE,
    "time_budget": _rules.POSITIVE | _rules.NONE,
    "max_iter": _rules.integer(0) | _rules.NONE,
}
#: For each value of a list.
_GRID_RULES = _rules.OPTIONS | dict.fromkeys(["features", "ignore", "categorical"], _rules.TEXT)


def tune(
    X: MatrixLike,
    y: Any = None,
    *,
    votes: Any = None,
    abstain: Any = None,
    soft_labels: Any = None,
    hard_labels: bool = False,
    errors: Any = None,
    errors_mode: Grid[str] = None,
    ids: Any = None,
    quality: Any = None,
    uncertainty: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    strata: Any = None,
    fold_column: Any = None,
    time: Any = None,
    cv: Any = None,
    features: Grid[str] = None,
    ignore: Grid[str] = None,
    categorical: Grid[str] = None,
    missing: str = "auto",
    learner: str | None = None,
    kernel: Grid[str] = None,
    C: Grid[float] = None,
    nu: Grid[float] = None,
    epsilon: Grid[float] = None,
    probability: bool = False,
    basis: int | None = None,
    gamma: Grid[float | str] = None,
    degree: Grid[int] = None,
    coef0: Grid[float] = None,
    class_weight: Mapping[Any, float] | str | None = None,
    quality_mode: Grid[str] = None,
    quality_strength: Grid[float] = None,
    scale: Grid[str] = None,
    feature_weights: Grid[str] = None,
    loss: Grid[str] = None,
    blend: float | None = None,
    blend_C: float | None = None,
    blend_gamma: float | str | None = None,
    penalty: str | None = None,
    intercept_scaling: float | None = None,
    folds: int = 5,
    allocation: str = "balanced",
    shuffle: bool = True,
    random_state: int | np.random.RandomState | None = 0,
    repeats: int = 1,
    metric: str | None = None,
    positive: Any = None,
    score_weights: str = "quality",
    nested: bool = False,
    target: str | Mapping[str, float] | None = None,
    importance: bool = False,
    permutations: int | None = None,
    test: tuple[MatrixLike, Any] | tuple[MatrixLike, Any, Any] | None = None,
    report: str | os.PathLike[str] | None = None,
    tol: float = 1e-3,
    max_iter: int | None = None,
    time_limit: float | None = None,
    time_budget: float | None = None,
    cache_size: float | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Tuning:
    """Scale the features, search for the best setting by cross-validation, and refit it.

    The options are those of the `tune` command, and so is the model. A list sets the grid, and
    what is left None is chosen from the data.

    `y`, `quality`, `uncertainty`, `sample_weight`, `groups`, `strata`, `fold_column`, `time` and
    `ids` are values for each row or, if `X` is a data frame, names of its columns. A column that is named,
    or was taken from `X`, is then no feature. `votes` (rows × annotators, with a missing value or
    `abstain` where there is no vote; or a list for each row) or `soft_labels` (rows × classes) may
    take the place of `y`. Whatever has a pandas index is matched to the rows of `X` by it.

    `errors` are the standard errors of the values: shaped like `X`; a data frame or a dict with some
    of its columns; or, if they are columns of `X`, their names as `--errors` takes them.

    `time` validates forward, along dates or numbers. `cv` is any splitter, or a list of (train, test)
    positions, in place of the folds. `permutations` repeats the search so often on shuffled labels,
    for the result's `p_value`.

    Without a `learner`, numbers that are plainly a measurement are learned by "svr", and any other
    labels by "svc".

    `learner="one-class"` needs no `y`. If it has one, it learns the rows of the label `positive`.

    `target` is text such as "precision=0.95", or a dict such as {"recall": 0.9}.

    `test` is (X, y) or (X, y, errors), on which the final model is scored, and `report` is a file
    for the page of evidence.

    Ctrl-C ends a long search within seconds. The `KeyboardInterrupt` then has the best result so far
    as its attribute `result`.
    """
    _rules.check("tune", locals(), _RULES)
    page = None if report is None else (report, _call(locals()))
    model_options = _model_options(locals())
    if _lazy.is_lazy(X) and hasattr(X, "columns"):
        raise ValueError(
            "tune needs its rows in one place; give it a computed sample, and fit that setting on the Dask frame"
        )
    X, known = _lazy.gathered(X, {"y": y})
    y = known["y"]
    started, X = monotonic(), _columns.as_frame(X)
    ids = aligned(X, ids, "ids")
    keys, options = _keys(X, ids), {}
    y, errors = aligned(X, y, "y", keys), aligned(X, errors, "errors", keys)
    votes, soft_labels = (
        aligned(X, votes, "votes", keys),
        aligned(X, soft_labels, "soft_labels", keys),
    )
    lists = {"quality": quality, "uncertainty": uncertainty, "strata": strata}
    singles = {"sample_weight": sample_weight, "groups": groups, "fold_column": fold_column}
    singles["time"] = time
    lists, singles = (
        {name: aligned(X, values, name, keys) for name, values in roles.items()}
        for roles in (lists, singles)
    )
    table, bars = _error_bars.table_of("X", X, errors)
    voters = _crowd.sources(X, soft_labels if votes is None else votes)
    options["reserved"] = list(voters)
    for name, values in {"ids": ids, **lists, **singles}.items():
        options["reserved"] += _own_columns.sources_of(X, values, name)
    is_regression = None if learner is None else learner in ("svr", "nu-svr", "linear-svr")
    label, classes, crowd = None, np.empty(0), None
    if y is None and learner == "one-class":
        y = X["label"] if "label" in getattr(X, "columns", ()) else np.ones(row_count(X), dtype=int)
    if votes is None and soft_labels is None:
        label, classes = _add_label(table, X, y, is_regression)
    else:
        crowd = _crowd.add(table, row_count(X), y, votes, soft_labels, abstain, voters)
    options["ids"] = _add_role(table, X, "id", ids, _columns.texts)
    for name, values in lists.items():
        options[name] = _add_role(table, X, name, values, _columns.cells)
    grids = {"features": features, "ignore": ignore, "categorical": categorical}
    settings: dict[str, Any] = {
        **options,
        **{name: _add_single_role(table, X, name, values) for name, values in singles.items()},
        **{name: _listed(name, values) for name, values in grids.items()},
        "label": label,
        "crowd": crowd,
        "model": model_options,
        "time_budget": time_budget and max(0.0, time_budget - (monotonic() - started)),
        "errors": bars,
        "classes": [_arrays.as_label(value) for value in classes],
        "missing": missing,
        "folds": cv if isinstance(cv, Integral) else folds,
        "cv": _splits(cv, X, y, singles["groups"]),
        "permutations": permutations or 0,
        "allocation": allocation,
        "shuffle": bool(shuffle),
        "repeats": repeats,
        "metric": metric,
        "positive": None if positive is None else _arrays.as_label(positive),
        "score_weights": score_weights,
        "nested": bool(nested),
        "target": ",".join(f"{name}={share}" for name, share in target.items())
        if isinstance(target, Mapping)
        else target,
        "importance": bool(importance),
    }
    held_back = None
    if test is not None:
        rows, truth = _columns.as_frame(test[0]), aligned(test[0], test[1], "y")
        sizes = [aligned(rows, each, "errors") for each in test[2:]]
        held_back, _ = _error_bars.table_of("the test X", rows, *sizes)
        _add_label(held_back, test[0], truth, is_regression, label or "label")
    progress = progress_printer("fits") if verbose else None
    run = Run(tol, max_iter, time_limit, cache_size, thread_count(n_jobs), progress)
    model, found = _core.tune(table, held_back, settings, page, run, _say)
    if report is not None:
        assert found.page is not None
        with undisturbed():
            path = report if found.interruption is None else spare_name(report)
            _core.write_page(path, found.page)
    warn_about_data(found.warnings)
    if found.shortfall:
        warnings.warn(found.shortfall, ConvergenceWarning, stacklevel=2)
    estimator = estimator_of(model)
    classes = classes if found.classes else np.empty(0)
    classes = np.array([-1, 1]) if learner == "one-class" else classes
    classes = classes if crowd is None else np.array(found.classes)
    estimator._adopt(model, classes)
    identifiers = {
        name: _id_values(X, ids, name, at)
        for at, name in enumerate(options["ids"])
        if _columns.names_in(ids, row_count(X)) is None or name in X.columns
    }
    result = Tuning(estimator, found, identifiers, classes)
    if (interruption := found.interruption) is not None:
        interruption.result = result  # type: ignore[attr-defined]
        raise interruption
    return result


def _model_options(arguments: Mapping[str, Any]) -> "_core.Options":
    """Of the arguments of `tune`, those that have the name of an option of the model."""
    options = {"learner": arguments["learner"], "seed": seed_of(arguments["random_state"])}
    for option in _core.OPTIONS:
        if (value := arguments.get(name := option.name)) is None:
            continue
        if option.is_switch:
            options[name] = bool(value)
        elif isinstance(value, Mapping) and name == "class_weight":
            options[name] = [(_arrays.as_label(own), weight) for own, weight in value.items()]
        elif option.takes_list:
            options[name] = _listed(name, value)
        else:
            options[name] = _checked(name, value)
    return options


def _say(message: str) -> None:
    print(f"[margrave] {message}, as the exception's .result", file=sys.stderr)


def _call(arguments: Mapping[str, Any]) -> str:
    """The call of `tune` as text, with a name in place of each array."""

    def shown(name: str, value: Any) -> str:
        text = repr(os.fspath(value) if isinstance(value, os.PathLike) else value)
        return name if getattr(value, "shape", ()) or len(text) > 200 else text

    defaults = tune.__kwdefaults__ or {}
    given = [shown(name, arguments[name]) for name in ("X", "y")]
    for name, default in defaults.items():
        if (text := shown(name, arguments[name])) != repr(default):
            given.append(f"{name}={text}")
    return f"margrave.tune({', '.join(given)})"


def _splits(
    cv: Any, X: MatrixLike, y: Any, groups: Any
) -> list[tuple[list[int], list[int]]] | None:
    if cv is None or isinstance(cv, Integral):
        return None
    y, groups = (
        X[own] if isinstance(own, str) and own in getattr(X, "columns", ()) else own
        for own in (y, groups)
    )
    splits = checked_splits(check_cv(cv).split(X, y, groups), row_count(X))
    return [(train.tolist(), test.tolist()) for train, test in splits]


def _keys(X: MatrixLike, ids: Any) -> Any:
    """The first column of `ids`, by which other arguments may know the rows."""
    names = _columns.names_in(ids, row_count(X))
    if names is not None:
        return X[names[0]] if names and names[0] in getattr(X, "columns", ()) else None
    return next(iter(_columns.columns_of(ids, "ids", row_count(X))), None)


def _id_values(X: MatrixLike, ids: Any, name: str, at: int) -> NDArray[Any]:
    is_named = _columns.names_in(ids, row_count(X)) is not None
    return _columns.as_array(
        X[name] if is_named else _columns.columns_of(ids, "ids", row_count(X))[at]
    )


def _add_label(
    table: Table, X: MatrixLike, y: Any, is_regression: bool | None, name: str | None = None
) -> tuple[str, NDArray[Any]]:
    """The name of the label column, and any classes. With None, the labels tell which they are."""
    if y is None:
        raise ValueError("there is nothing to learn; give y, votes or soft_labels")
    if isinstance(y, str):
        if y not in getattr(X, "columns", ()):
            raise ValueError(f"y is {y!r}, but {table.name} has no such column")
        y = X[y]
    column = _columns.one_column(y, "y", row_count(X))
    values, name = _columns.as_array(column), name or getattr(column, "name", None)
    if name is None and len(getattr(X, "columns", ())) > 1 and len(set(values.tolist())) > 1:
        name = _own_columns.source_of(X, values)
    name = str(name or "label")
    missing = [row for row, value in enumerate(values.tolist()) if _columns.is_missing(value)]
    if missing:
        raise ValueError(f"y is missing in row {missing[0]}; fill it in or drop the row")
    # A series that was taken from the frame is the label still, and no feature.
    if table.name != "X" or _own_columns.is_taken_from(X, name, values):
        table.columns[:] = [each for each in table.columns if each[0] != name]
    if is_regression:
        return table.add(name, _columns.cells(values)), np.empty(0)
    typed = np.array(values.tolist()) if values.dtype == object else values
    is_category = str(getattr(column, "dtype", "")) == "category"
    if is_regression is None and typed.dtype.kind == "f" and not is_category:
        return table.add(name, _columns.cells(typed)), np.unique(typed)
    classes, (labels, codes) = _arrays.encode(typed)
    spelled = [str(label).lower() if isinstance(label, bool) else str(label) for label in labels]
    return table.add(name, (spelled, codes)), classes


def _add_role(table: Table, X: MatrixLike, name: str, values: Any, convert: Any) -> list[str]:
    rows = row_count(X)
    if (names := _columns.names_in(values, rows)) is not None:
        return names
    return [table.add(name, convert(c)) for c in _columns.columns_of(values, name, rows)]


def _add_single_role(table: Table, X: MatrixLike, name: str, values: Any) -> str | None:
    convert = _columns.cells if name in ("sample_weight", "time") else _columns.texts
    names = _add_role(table, X, name, values, convert)
    if len(names) > 1:
        raise ValueError(f"{name} must be one column, but it has {len(names)}")
    return names[0] if names else None


def _listed(name: str, values: Any) -> list[Any]:
    is_list = (
        isinstance(values, Iterable)
        and not isinstance(values, str)
        and getattr(values, "ndim", 1) > 0
    )
    listed = [] if values is None else list(values) if is_list else [values]
    if values is not None and not listed:
        raise ValueError(f"{name} is an empty list; give at least one value, or None")
    return [_checked(name, value) for value in listed]


def _checked(name: str, value: Any) -> Any:
    # scikit-learn spells the losses with underscores.
    value = value.replace("_", "-") if name == "loss" and isinstance(value, str) else value
    _rules.check("tune", {name: value}, _GRID_RULES)
    return value
