"""The ratios as a picture."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from speed.races import ratio

SERIES = [("margrave", "#1f5fa8"), ("margrave, AVX2", "#9dbfe3")]


def draw(results: dict[str, dict[str, dict[str, Any]]], path: Path) -> None:
    figure = Figure(figsize=(10, 1.2 + 0.36 * len(results)), layout="constrained")
    # Without AVX-512 there is only the first.
    series = [own for own in SERIES if any(own[0] in each for each in results.values())]
    height = 0.76 / len(series)
    for axes, key in zip(figure.subplots(1, 2, sharey=True), ["fit", "predict"], strict=True):
        for place, (name, colour) in enumerate(series):
            shift = height * (place - (len(series) - 1) / 2)
            found = [(at, ratio(each, key, name)) for at, each in enumerate(results.values())]
            places, ratios = zip(*((at + shift, r) for at, r in found if r), strict=True)
            bars = axes.barh(places, [r - 1 for r in ratios], height, 1, color=colour, label=name)
            axes.bar_label(bars, [f"{r:.1f}" for r in ratios], padding=2, fontsize=7)
        axes.set(xscale="log", title=f"{key}: times the speed of the faster peer")
        axes.set_yticks(range(len(results)), list(results))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))
        axes.margins(x=0.12, y=0.01)
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    figure.savefig(path, dpi=110)
