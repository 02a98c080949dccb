"""One workload, every tool, in interleaved runs."""

import os
import statistics
from typing import Any

import numpy as np

from speed import truth, workloads
from speed.tools import Tool
from speed.workloads import Workload

PEERS = ("scikit-learn", "intelex")
#: A peer that is this many times slower than the other is not run again.
OUT_OF_THE_RACE = 2
#: Nor is one that takes over so many seconds, in which the noise has averaged out.
LONG = 10


def entrants(seconds: dict[str, float]) -> list[str]:
    """From the times on a sample. intelex gains as the rows grow, so a clear lead of its is final."""
    trails = seconds.get(PEERS[0], 0) > OUT_OF_THE_RACE * seconds.get(PEERS[1], np.inf)
    return [name for name in seconds if not (trails and name == PEERS[0])]


def race(workload: Workload, tools: list[Tool], repeats: int) -> dict[str, dict[str, Any]]:
    tools = [tool for tool in tools if tool.offers(workload)]
    probes = {tool.name: tool.best_form(workload) for tool in tools}
    forms = {name: form for name, (_, form) in probes.items()}
    entered = entrants({name: seconds for name, (seconds, _) in probes.items()})
    tools = [tool for tool in tools if tool.name in entered]
    runs: dict[str, list[dict[str, Any]]] = {tool.name: [] for tool in tools}
    for _ in range(repeats):
        for tool in tools:
            is_long = tool.name in PEERS and any(run["fit"] > LONG for run in runs[tool.name])
            if not is_long and not _is_out(tool.name, runs):
                runs[tool.name].append(tool.run(workload, forms[tool.name]))

    X, y, new, _ = workloads.data_of(tools[0].folder, workload)
    results = {}
    for tool in tools:
        name, own = tool.name, runs[tool.name]
        results[name] = result = {"form": forms[name], "runs": len(own)}
        for key in own[0].keys() & {"fit", "predict", "score"}:
            result[key] = statistics.median(run[key] for run in own)
        if "model" in own[0] and "1 thread" not in name:
            result |= truth.check(own[0]["model"], workload, (X, y, new[:1000], None))
        if workload.group == "wide" and name.startswith("margrave"):
            cores = 1 if "1 thread" in name else os.cpu_count() or 1
            floor = _multiply_adds(X, len(own[0]["model"]["support_"])) / (cores * tool.peak())
            result["over_floor"] = result["fit"] / floor
        if "scores" in own[0]:
            reference = next((runs[peer] for peer in PEERS if peer in runs), own)[0]["scores"]
            result["score"] = 100 * own[0]["scores"].max()
            result["score_difference"] = float(np.abs(own[0]["scores"] - reference).max())
    if {"margrave", "margrave, 1 thread"} <= results.keys() and (cores := os.cpu_count() or 1) > 1:
        gain = results["margrave, 1 thread"]["fit"] / results["margrave"]["fit"]
        # Karp and Flatt's measure: Amdahl's law, solved for the share that no thread speeds up.
        results["margrave"] |= {"thread_gain": gain, "serial": (cores / gain - 1) / (cores - 1)}
    return results


def _multiply_adds(X: Any, support: int) -> float:
    """Those of the kernel values between the support vectors and all rows, each pair once."""
    return (support * X.shape[0] - support**2 / 2) * X.shape[1]


def _is_out(name: str, runs: dict[str, list[dict[str, Any]]]) -> bool:
    first = {peer: runs[peer][0] for peer in PEERS if runs.get(peer)}
    if name not in first:
        return False
    keys = first[name].keys() & {"fit", "predict"}
    return all(
        first[name][k] > OUT_OF_THE_RACE * min(run[k] for run in first.values()) for k in keys
    )


def ratio(results: dict[str, dict[str, Any]], key: str, name: str = "margrave") -> float | None:
    """How many times faster than the faster peer."""
    peers = [results[peer][key] for peer in PEERS if key in results.get(peer, {})]
    return min(peers) / results[name][key] if peers and name in results else None
