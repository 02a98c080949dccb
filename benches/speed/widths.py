"""The time of a fit against the number of features, which should have no cliff."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import margrave
from speed import workloads
from speed.tools import medians

#: From 8 to about 512, each a quarter more than the last.
WIDTHS = [round(8 * 1.25**step) for step in range(19)] + [512]
#: The share of its values that a sparse table keeps.
DENSITY = 0.25


def _sparse(X: Any) -> Any:
    return sparse.csr_matrix(np.where(abs(X) > np.quantile(abs(X), 1 - DENSITY), X, 0))


def steps(folder: Path | None) -> Iterator[str]:
    for layout, lay_out in ("dense", np.asarray), ("sparse", _sparse):
        fits = []
        for width in WIDTHS:
            X, y = workloads.middling(width, workloads.MIDDLING_ROWS)
            fits.append(
                partial(margrave.SVC(**workloads.middling_params(width)).fit, lay_out(X), y)
            )
        times = medians(fits, 5)
        step, width = max(zip((b / a for a, b in pairwise(times)), WIDTHS[1:], strict=True))
        listed = ", ".join(f"{w}: {s:.3f}" for w, s in zip(WIDTHS, times, strict=True))
        yield f"{layout}: the largest step is {step:.2f}×, to {width} features; seconds {listed}"
