"""Run the benchmark topics and print a Markdown table for each."""

import argparse
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from benchmarks.baseline import BaselineProcess, measure_against_baseline
from benchmarks.harness import Workload, check_accuracy, measure_against_peers

TOPICS = [
    "svm",
    "svm_breadth",
    "svm_models",
    "linear_models",
    "model_selection",
    "perceptron",
    "least_squares",
    "multiclass",
    "explorers",
    "compilation",
    "svm_growth",
    "model_selection_growth",
]
#: For each group of workloads, the goals for its lowest ratio and for its geometric mean.
GOALS = {
    "SVMCV": (15, None),
    "Sparse linear SVM": (2, None),
    "Sparse logistic": (2, None),
    "Dense logistic": (2, None),
    **{
        f"{model} {method}": (2, 4)
        for model in ("SVR", "OneClassSVM", "Sparse SVM")
        for method in ("fit", "predict")
    },
    "SVM fit": (2, 5),
    "Multiclass SVM fit": (2, None),
    "Wide SVM fit": (2, None),
    "Precomputed kernel": (1.5, None),
    "Function kernel": (1.5, None),
}


def print_peer_table(
    topic: str, workloads: Iterable[Workload], seconds: float, all_peers: bool
) -> dict[str, list[float]]:
    """Print a row for each workload, and return the ratios of each group."""
    print(f"\n| {topic} | Ours, ms | Fastest peer | Peer, ms | Ratio |\n|---|--:|---|--:|--:|")
    ratios_by_group = defaultdict(list)
    for workload in workloads:
        result = measure_against_peers(workload, seconds, all_peers)
        ratio = result.peer_seconds / result.our_seconds
        ratios_by_group[workload.group].append(ratio)
        print(
            f"| {workload.name} | {1e3 * result.our_seconds:,.2f} | {result.peer_name} "
            f"| {1e3 * result.peer_seconds:,.2f} | {ratio:.1f}× |",
            flush=True,
        )
    for group in filter(None, ratios_by_group):
        mean = statistics.geometric_mean(ratios_by_group[group])
        print(f"| **{group}, geometric mean** | | | | **{mean:.1f}×** |")
    return ratios_by_group


def print_goal_table(ratios_by_group: dict[str, list[float]]) -> None:
    print("\n| Work | Goal | Ratios | Geometric mean | Rows at the goal |\n|---|---|--:|--:|--:|")
    for group, (row_goal, mean_goal) in GOALS.items():
        if ratios := ratios_by_group.get(group):
            goal = f"{row_goal}×" + (f", mean {mean_goal}×" if mean_goal else "")
            met_count = sum(ratio >= row_goal for ratio in ratios)
            print(
                f"| {group} | {goal} | {min(ratios):.1f}× to {max(ratios):.1f}× "
                f"| {statistics.geometric_mean(ratios):.1f}× | {met_count} of {len(ratios)} |"
            )


def print_baseline_table(
    topic: str, workloads: Iterable[Workload], seconds: float, checkout: Path
) -> None:
    print(f"\n| {topic} | Ours, ms | Baseline, ms | Change in time |\n|---|--:|--:|--:|")
    with BaselineProcess(checkout, topic) as baseline:
        for workload in workloads:
            check_accuracy(workload)
            cells = "| not in the baseline |"
            if medians := measure_against_baseline(workload, baseline, seconds):
                ours, theirs = medians
                cells = f"{1e3 * ours:,.2f} | {1e3 * theirs:,.2f} | {ours / theirs - 1:+.0%}"
            print(f"| {workload.name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", default=TOPICS, help=f"default: {' '.join(TOPICS)}")
    parser.add_argument("-k", default="", help="only workloads whose name matches this regex")
    parser.add_argument("--all-peers", action="store_true", help="also time the slowest peers")
    parser.add_argument("--seconds", type=float, default=1.0, help="time to spend on a workload")
    parser.add_argument(
        "--baseline", type=Path, metavar="DIR", help="compare with this checkout, not with peers"
    )
    args = parser.parse_args()
    if args.baseline and not (args.baseline / "benchmarks").is_dir():
        parser.error(f"--baseline {args.baseline} has no benchmarks directory.")

    ratios_by_group = {}
    for topic in args.topics:
        module = import_module(f"benchmarks.{topic}")
        if hasattr(module, "print_table"):  # a measurement without peers
            module.print_table(args.k)
            continue
        workloads = (item for item in module.workloads() if re.search(args.k, item.name))
        if args.baseline:
            print_baseline_table(topic, workloads, args.seconds, args.baseline)
        else:
            ratios_by_group |= print_peer_table(topic, workloads, args.seconds, args.all_peers)
    if ratios_by_group.keys() & GOALS.keys():
        print_goal_table(ratios_by_group)


if __name__ == "__main__":
    main()
