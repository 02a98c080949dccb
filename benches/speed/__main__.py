"""Times margrave against scikit-learn, intelex and CVXOPT, and prints Markdown."""

import argparse
import importlib.util
import json
import os
import statistics
from pathlib import Path
from typing import Any

from margrave import _core
from speed import workloads
from speed.extras import EXTRAS
from speed.races import race, ratio
from speed.tools import MODULES, Tool

COLUMNS = {
    "form": "{}",
    "runs": "{}",
    "fit": "{:.3f} s",
    "over_floor": "{:.1f}×",
    "thread_gain": "{:.2f}×",
    "serial": "{:.0%}",
    "predict": "{:.4f} s",
    "score": "{:.2f}",
    "violation": "{:.1e}",
    "decision_error": "{:.1e}",
    "score_difference": "{:.4f}",
}


def show(workload: str, results: dict[str, dict[str, Any]]) -> None:
    for name, result in results.items():
        cells = [form.format(result[key]) if key in result else "" for key, form in COLUMNS.items()]
        ratios = [
            ratio(results, key, name) if "margrave" in name else None for key in ("fit", "predict")
        ]
        cells += [f"{value:.1f}×" if value else "" for value in ratios]
        print(f"| {workload} | {name} | {' | '.join(cells)} |", flush=True)


def summarise(group: str, races: list[dict[str, dict[str, Any]]]) -> None:
    for name in "margrave", "margrave, AVX2":
        for key in "fit", "predict":
            ratios = [value for each in races if (value := ratio(each, key, name))]
            if len(ratios) > 1:
                mean = statistics.geometric_mean(ratios)
                print(
                    f"- {group}, {name}, {key}: {mean:.1f}× by geometric mean, least {min(ratios):.1f}×"
                )


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run speed", description=__doc__)
    parser.add_argument("--data", type=Path, help="NAME.train and NAME.test: .svm, .svm.gz or .npz")
    parser.add_argument(
        "--only", nargs="+", help=f"workloads, their groups, or {', '.join(EXTRAS)}"
    )
    parser.add_argument("--tools", nargs="+", default=list(MODULES), choices=list(MODULES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="write a picture of the ratios")
    parser.add_argument("--plots", type=Path, help="time fits as the problem grows, and draw that")
    parser.add_argument("--json", type=Path, help="write the results")
    arguments = parser.parse_args()

    def is_wanted(*names: str) -> bool:
        return bool(set(names) & set(arguments.only)) if arguments.only else "further" not in names

    installed = [n for n in arguments.tools if importlib.util.find_spec(MODULES[n].split(".")[0])]
    tools = [Tool(name, arguments.data) for name in installed]
    print(f"{os.cpu_count()} cores, {_core.INSTRUCTION_SET}\n")
    names = ["workload", "tool", *COLUMNS, "fit ratio", "predict ratio"]
    print(f"| {' | '.join(names)} |\n{'|---' * len(names)}|")
    chosen = [each for each in workloads.listed(arguments.data) if is_wanted(each.name, each.group)]
    results = {}
    for workload in chosen:
        results[workload.name] = race(workload, tools, arguments.repeats)
        show(workload.name, results[workload.name])
    print()
    for tool in tools:
        tool.process.shutdown()
    for group in dict.fromkeys(workload.group for workload in chosen):
        summarise(group, [results[each.name] for each in chosen if each.group == group])
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1))
    if arguments.chart:
        from speed.chart import draw

        draw(results, arguments.chart)
    if arguments.plots:
        from speed.scaling import plot

        plot(arguments.plots)
    for name, measure in EXTRAS.items():
        for line in measure(arguments.data) if is_wanted(name) else ():
            print(f"- {name}: {line}", flush=True)


if __name__ == "__main__":
    main()
