"""What is timed: public data sets from a folder of LIBSVM or .npz files, or simulated ones."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_files, make_classification, make_friedman1
from sklearn.metrics.pairwise import rbf_kernel

GRID = {"C": [0.25, 1, 4, 16, 64], "gamma": [0.01, 0.03, 0.1, 0.3, 1]}
POLY = {"kernel": "poly", "C": 1, "gamma": 1, "coef0": 1, "degree": 3}
MIDDLING_ROWS = 14_000


@dataclass(frozen=True)
class Workload:
    name: str
    #: The table that it stands in, and so what it is averaged with.
    group: str
    source: str
    params: dict[str, Any] = field(hash=False)
    estimator: str = "SVC"
    rows: int | None = None
    #: To make two classes: how many of the sorted classes stand against the rest.
    first_classes: int | None = None


def _wide(name: str, source: str, C: float, gamma: float, first: int | None = None) -> Workload:
    return Workload(name, "wide", source, {"C": C, "gamma": gamma}, first_classes=first)


def _kernels(source: str, C: float, gamma: float, slope: float) -> list[Workload]:
    """The precomputed matrix is that of the RBF kernel with this gamma."""
    settings = {
        "poly": {"C": C, "gamma": gamma, "coef0": 1, "degree": 3},
        "sigmoid": {"C": C, "gamma": slope, "coef0": 0},
        "precomputed": {"C": 10, "gamma": gamma},
    }
    return [
        Workload(f"{source}, {kernel}", "kernels", source, params | {"kernel": kernel})
        for kernel, params in settings.items()
    ]


def _rbf(name: str, C: float, gamma: float, group: str = "rbf") -> Workload:
    return Workload(name, group, name, {"C": C, "gamma": gamma})


def middling_params(width: int) -> dict[str, Any]:
    return {"C": 3, "gamma": 0.5 / width}


def middling(width: int, rows: int) -> tuple[Any, Any]:
    """A simulated table in which at most ten features matter, and 2% of the labels are wrong."""
    shape = {"n_informative": min(10, width - 2), "flip_y": 0.04}
    X, y = make_classification(rows, width, **shape, random_state=0)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def _others(binary: str, linear: str, numeric: str) -> list[Workload]:
    rbf = {"C": 10, "gamma": 0.1}
    return [
        Workload(f"{binary}, C = 1000", "large-c", binary, rbf | {"C": 1000}),
        Workload(f"{linear}, linear", "linear", linear, {"kernel": "linear", "C": 1}),
        Workload(f"{binary}, search", "search", binary, GRID, "GridSearchCV", 5000),
        Workload(f"{numeric}, SVR", "family", numeric, {"C": 10, "gamma": 0.125}, "SVR"),
        Workload(f"{numeric}, ν-SVR", "family", numeric, {"C": 10, "gamma": 0.125}, "NuSVR"),
        Workload(f"{binary}, ν-SVC", "family", binary, {"nu": 0.35, "gamma": 0.1}, "NuSVC"),
        Workload(
            f"{binary}, one-class", "family", binary, {"nu": 0.2, "gamma": 0.1}, "OneClassSVM"
        ),
    ]


PUBLIC = [
    _rbf("a9a", 1, 0.05),
    _rbf("w8a", 10, 0.05),
    _rbf("magic", 10, 0.1),
    _rbf("cod-rna", 10, 0.56),
    _rbf("letter", 10, 0.42),
    _rbf("mnist10k", 10, 0.013),
    _rbf("usps", 10, 0.0066),
    _rbf("shuttle", 100, 1.5),
    _rbf("reuters-r8", 10, 1),
    _wide("polarity, C = 1", "polarity", 1, 1),
    _wide("polarity, C = 10", "polarity", 10, 2),
    _wide("banking77", "banking77", 10, 1),
    _wide("banking77, two classes", "banking77", 10, 2, 38),
    _wide("mnist10k, two classes", "mnist10k", 10, 0.02, 5),
    Workload("polarity, search", "search", "polarity", GRID, "GridSearchCV", 5000),
    *_kernels("magic", 1, 0.1, 0.01),
    *_kernels("usps", 10, 0.0066, 0.001),
    Workload("polarity, poly", "slow-spots", "polarity", POLY),
    Workload("reuters-r8, linear", "linear", "reuters-r8", {"kernel": "linear", "C": 1}),
    *_others("magic", "a9a", "cal-housing"),
]

SIMULATED = [
    _rbf("simulated-narrow", 10, 0.1, "simulated"),
    _wide("simulated-wide", "simulated-wide", 3, 0.003),
    _rbf("simulated-classes", 10, 0.05, "simulated"),
    _rbf("simulated-sparse", 3, 0.02, "simulated"),
    *(
        Workload(f"{width} features", "middling", f"simulated-{width}", middling_params(width))
        for width in (40, 54, 96)
    ),
]


def present(folder: Path | None, names: list[str], otherwise: list[str]) -> list[str]:
    """Those of the sets whose files are there, or else the others."""
    return [name for name in names if folder and any(folder.rglob(f"{name}.train.*"))] or otherwise


def listed(folder: Path | None) -> list[Workload]:
    """The known workloads whose files are there, and any other pair of files at default settings."""
    if folder is None:
        return SIMULATED + _others("simulated-narrow", "simulated-sparse", "simulated-numbers")
    paths = [*folder.rglob("*.train.svm*"), *folder.rglob("*.train.npz")]
    names = {path.name.split(".train.")[0] for path in paths}
    unknown = sorted(names - {workload.source for workload in PUBLIC})
    further = [Workload(name, "further", name, {"C": 1, "gamma": "scale"}) for name in unknown]
    return [workload for workload in PUBLIC if workload.source in names] + SIMULATED + further


def _simulate(source: str) -> tuple[Any, Any]:
    if (width := source.removeprefix("simulated-")).isdecimal():
        return middling(int(width), MIDDLING_ROWS * 5 // 4)
    if source == "simulated-numbers":
        X, y = make_friedman1(15000, noise=1, random_state=0)
        return (X - 0.5) * 12**0.5, y / 5
    if source == "simulated-sparse":
        X = sparse.random(15000, 2000, 0.02, "csr", random_state=0, data_rvs=np.ones)
        random = np.random.default_rng(0)
        return X, X @ random.standard_cauchy(2000).clip(-9, 9) + random.normal(0, 4, 15000) > 0
    rows, columns, classes = {
        "simulated-narrow": (20000, 12, 2),
        "simulated-table": (12500, 64, 2),
        "simulated-wide": (10000, 300, 2),
        "simulated-classes": (20000, 24, 12),
    }[source]
    shape = {"n_informative": columns // 2, "n_classes": classes, "flip_y": 0.03}
    X, y = make_classification(rows, columns, **shape, random_state=0)
    return X / X.std(axis=0), y


@functools.lru_cache(maxsize=1)
def load(folder: Path | None, source: str, rows: int | None = None) -> tuple[Any, Any, Any, Any]:
    """The training and test rows, as CSR in float64."""
    if source.startswith("simulated"):
        X, y = _simulate(source)
        X, cut = sparse.csr_matrix(X), len(y) * 4 // 5
        X, y, new, truth = X[:cut], y[:cut] * 1.0, X[cut:], y[cut:] * 1.0
    else:
        assert folder is not None
        paths = [next(folder.rglob(f"{source}.{part}.*")) for part in ("train", "test")]
        X, y, new, truth = (
            _read_arrays(paths) if paths[0].suffix == ".npz" else load_svmlight_files(paths)
        )
    return X[:rows], y[:rows], new, truth


def _read_arrays(paths: list[Path]) -> list[Any]:
    """Each file has the rows as `X`, and a `label` for each."""
    files = [np.load(path) for path in paths]
    classes = np.unique(files[0]["label"])
    return [
        part
        for file in files
        for part in (
            sparse.csr_matrix(file["X"].astype(float)),
            np.searchsorted(classes, file["label"]),
        )
    ]


def data_of(folder: Path | None, workload: Workload) -> tuple[Any, Any, Any, Any]:
    X, y, new, truth = load(folder, workload.source, workload.rows)
    if workload.first_classes:
        last = np.unique(y)[workload.first_classes - 1]
        y, truth = 1.0 * (y <= last), 1.0 * (truth <= last)
    return X, y, new, truth


def inputs(workload: Workload, X: Any, new: Any, form: str) -> tuple[Any, Any]:
    """What a tool is given for the training and the test rows."""
    X, new = in_form(X, form), in_form(new, form)
    if workload.params.get("kernel") != "precomputed":
        return X, new
    return rbf_kernel(X, gamma=workload.params["gamma"]), rbf_kernel(
        new, X, workload.params["gamma"]
    )


def in_form(X: Any, form: str) -> Any:
    """`form` is "dense" or "csr", then "float32" or "float64"."""
    layout, precision = form.split()
    if layout == "dense":
        return X.astype(precision).toarray()
    X = X.astype(precision)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X


def natural_form(workload: Workload, X: Any) -> str:
    if workload.group == "wide":
        return "dense float32"
    return "csr float64" if X.nnz < 0.15 * X.shape[0] * X.shape[1] else "dense float64"
