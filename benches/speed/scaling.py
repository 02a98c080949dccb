"""A fit's time against its rows, its classes and its cache, on simulated rows of 128 features."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter
from sklearn.datasets import make_classification

import margrave
from speed.extras import medians

#: Enough for the values to be cached.
FEATURES = 160


def _seconds(rows: int, classes: int = 2, **options: Any) -> float:
    shape = {"n_informative": FEATURES // 2, "n_classes": classes, "flip_y": 0.03}
    X, y = make_classification(rows, FEATURES, **shape, random_state=0)
    X, model = (X / X.std(axis=0)).astype(np.float32), margrave.SVC(C=3, gamma="auto", **options)
    return medians([partial(model.fit, X, y)], 3 if rows < 16_000 else 1)[0]


def plot(path: Path) -> None:
    curves = {
        "rows, in two classes": {n: _seconds(n) for n in (4000, 8000, 16_000, 32_000, 64_000)},
        "classes, of 12,000 rows": {n: _seconds(12_000, n) for n in (16, 32, 64, 128, 256)},
        "cache in MB, for 16,000 rows": {
            size: _seconds(16_000, cache_size=size) for size in (2000, 1000, 600, 400, 200, 100)
        },
    }
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    for axes, (label, curve) in zip(
        figure.subplots(1, 3, sharey=True), curves.items(), strict=True
    ):
        print(f"- {label}:", ", ".join(f"{x:,}: {s:.2f} s" for x, s in curve.items()), flush=True)
        axes.loglog(list(curve), list(curve.values()), "o-", color="#1f5fa8")
        axes.set_xticks(list(curve), [f"{x:,}" for x in curve], fontsize=8)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g} s"))
        axes.set_xlabel(label)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_xaxis()
    figure.suptitle(f"Time to fit simulated rows of {FEATURES} features, RBF kernel", fontsize=11)
    figure.savefig(path, dpi=110)
