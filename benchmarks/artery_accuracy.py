"""The artery tracker's accuracy and warnings, on simulated patients and on real scans made harder.

    python -m benchmarks.artery_accuracy simulated|ablation [--count N] [--seed S]
    python -m benchmarks.artery_accuracy real --real DIR

Each takes `--model FILE`, and prints a Markdown table. `colonkit evaluate artery` scores the paper's methods.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.artery_edits import DRAWS, harder_forms
from colonkit import Observer
from colonkit.artery.analysis import ArteryAnalysis
from colonkit.artery.geometry import to_lps, unit
from colonkit.artery.model import ArteryModel
from colonkit.artery.result import ArteryResult
from colonkit.artery.review import FINDINGS
from colonkit.artery.seeding import checked_seeds
from colonkit.artery.track import Tracking, track_artery, track_tree
from colonkit.curves import points_at
from colonkit.evaluation.artery import ArteryScore, every_millimetre, score_artery
from colonkit.evaluation.artery_baselines import minimal_path
from colonkit.scan.seeds import SEED_NAMES
from colonkit.simulation.angiography.cases import read_case, real_scans
from colonkit.simulation.angiography.patient import Angiogram, simulate_angiography

FIRST_SEED = 32_000  # beyond those that the model was trained on, and those that chose the rules for doubts
BAD_F1 = 0.7
SHIFTED_RUNS, MINIMAL_PATHS = 10, 30
# Each addition of ours, and what to put in the place of names in `colonkit.artery` to go without it.
TRACKING_ABLATIONS = {
    "Baring the image of organs": {"ridges.bared": np.zeros_like},
    "The guide": {"exploration._STRAYING": (0, 0, 0)},
    "Looking ahead": {"bifurcation._AHEAD_LIKELIHOOD": 1},
    "Tracking further where the route is weak": {"track.weak_places_mm": lambda *_: ()},
}
ROUTE_ABLATIONS = {
    "Confidence in the route's cost": {"route._LEAST_CONFIDENCE": 1},
    "The cost of trunks": {"route._TRUNK_COST": 0},
    "Rivals to shortcuts": {"track.without_shortcuts": lambda _, route: (route, 0.0 * route)},
    "Bridging": {"bridging._LONGEST_BRIDGE_MM": 0},
}


class Outcome(NamedTuple):
    score: ArteryScore
    codes: frozenset[str] = frozenset()
    tracked_m: float = 0


def outcome(result: ArteryResult, case: Angiogram) -> Outcome:
    score = score_artery(result.curves_lps_mm, case.marginal_lps_mm, case.uncertain_lps_mm)
    return Outcome(
        score, frozenset(doubt.code for doubt in result.doubts), sum(line.arc_mm[-1] for line in result.tree) / 1000
    )


def minimal_path_outcome(case: Angiogram) -> Outcome:
    path_mm = minimal_path(case.scan, checked_seeds(case.scan.grid, case.seeds_lps_mm))
    return Outcome(score_artery([to_lps(case.scan.grid, path_mm)], case.marginal_lps_mm, case.uncertain_lps_mm))


def print_table(rows: Mapping[str, Sequence[Outcome]]) -> None:
    print(
        "| | Runs | Recall | Precision | F1 | Least F1 | With a gap | With a doubt |\n|---|---|---|---|---|---|---|---|"
    )
    for name, outcomes in rows.items():
        recall, precision, f1 = np.array([(score.recall, score.precision, score.f1) for score, *_ in outcomes]).T
        gapped = sum("gap" in each.codes for each in outcomes)
        figures = f"{recall.mean():.2f} | {precision.mean():.2f} | {f1.mean():.3f} | {f1.min():.2f}"
        print(f"| {name} | {len(outcomes)} | {figures} | {gapped} | {_doubted(outcomes)} |")


def print_warning_rates(outcomes: Sequence[Outcome]) -> None:
    bad, good = ([each for each in outcomes if (each.score.f1 < BAD_F1) == is_bad] for is_bad in (True, False))
    warned = sum(bool(each.codes) for each in bad)
    print(f"\nBad results (F1 under {BAD_F1}): {warned} of {len(bad)} carry a warning, and {_doubted(bad)} a doubt.")
    print(f"Good results (all others): {_doubted(good)} of {len(good)} carry a doubt.")


def _doubted(outcomes: Sequence[Outcome]) -> int:
    return sum(bool(each.codes - FINDINGS) for each in outcomes)


def simulated(model: ArteryModel, seeds: range) -> None:
    rows, fates = defaultdict[str, list[Outcome]](list), Counter[str]()
    for seed in seeds:
        case = simulate_angiography(seed)
        result, habitus = track_artery(case.scan, case.seeds_lps_mm, model=model), case.scan.acquisition["simulated"]
        ours, first_of_hundred = outcome(result, case), seed - (seed - seeds.start) % 100
        groups = {
            "All": True,
            f"Seeds from {first_of_hundred}": True,
            "The lean": habitus["fatness"] < 0.25,
            "Portal phase": habitus["artery_hu"] < 235,
            "With a true gap": habitus["gap_mm"] > 0,
        }
        for name in filter(groups.get, groups):
            rows[name].append(ours)
        if seed in seeds[-MINIMAL_PATHS:]:
            rows["A minimal path through the seeds"].append(minimal_path_outcome(case))
        if len(case.marginal_lps_mm) == 1:
            fates["Whole arcades with a false gap" if result.gaps_mm else "Whole arcades without a gap"] += 1
        else:
            middle_lps_mm = (case.marginal_lps_mm[0][-1] + case.marginal_lps_mm[1][0]) / 2
            fates[f"True gaps {fate_of_gap(result, middle_lps_mm)}"] += 1
        print(seed, f"{ours.score.f1:.2f}", *sorted(ours.codes), file=sys.stderr)
    print_table(dict(sorted(rows.items())))
    print_warning_rates(rows["All"])
    print(*(f"{fate}: {count}." for fate, count in sorted(fates.items())))


def fate_of_gap(result: ArteryResult, middle_lps_mm: np.ndarray) -> str:
    for fate, ranges_mm in (("reported as not seen", result.gaps_mm), ("marked as bridged", result.bridged_mm)):
        for start_mm, stop_mm in ranges_mm:
            points_mm = points_at(result.arcade.points_lps_mm, np.linspace(start_mm, stop_mm))
            if np.linalg.norm(points_mm - middle_lps_mm, axis=1).min() < 20:
                return fate
    return "missed"


def ablation(model: ArteryModel, seeds: range) -> None:
    rows = defaultdict[str, list[Outcome]](list)
    for case in map(simulate_angiography, seeds):
        tracking = track_tree(case.scan, case.seeds_lps_mm, model=model)
        rows["Nothing"].append(outcome(tracking.result, case))
        for name, changes in (TRACKING_ABLATIONS | ROUTE_ABLATIONS).items():
            with ExitStack() as stack:
                for target, value in (changes | (_replaying(tracking) if name in ROUTE_ABLATIONS else {})).items():
                    stack.enter_context(patch(f"colonkit.artery.{target}", value))
                source = case.scan if "ridges.bared" in changes else tracking.analysis  # its cues are cached
                rows[name].append(outcome(track_artery(source, case.seeds_lps_mm, model=model), case))
    print_table(rows)
    for name in ("Nothing", *TRACKING_ABLATIONS):
        print(f"{name} left out: {np.mean([each.tracked_m for each in rows[name]]):.1f} m of vessel tracked.")


def _replaying(tracking: Tracking) -> dict[str, object]:
    """Changes that give the same tree again without tracking it."""
    return {
        "exploration.Exploration.from_seeds": lambda _: tracking.tree,
        "exploration.Exploration.confidence": lambda *_: tracking.confidence,
        "track.weak_places_mm": lambda *_: (),
    }


def real(model: ArteryModel, case: Angiogram) -> None:
    clock, analysis = FirstFrame(), ArteryAnalysis(case.scan, model)
    rows = {"As it is": [outcome(track_artery(analysis, case.seeds_lps_mm, observer=clock), case)]}
    random = np.random.default_rng(0)
    shifted = [
        {name: point + 3 * unit(random.standard_normal(3)) for name, point in case.seeds_lps_mm.items()}
        for _ in range(SHIFTED_RUNS)
    ]
    rows["All seeds 3 mm off"] = [outcome(track_artery(analysis, seeds), case) for seeds in shifted]
    for name, seeds in seeds_up_feeders(case):
        rows[name] = [outcome(track_artery(analysis, seeds, random_seed=draw), case) for draw in range(DRAWS)]
    for name, harder in harder_forms(case):
        rows.setdefault(name, []).append(outcome(track_artery(harder.scan, harder.seeds_lps_mm, model=model), harder))
    print_table(rows | {"A minimal path through the seeds": [minimal_path_outcome(case)]})
    print_warning_rates([each for outcomes in rows.values() for each in outcomes])
    print(f"First live frame after {clock.seconds:.2f} CPU-seconds.")


def seeds_up_feeders(case: Angiogram) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    for seed, feeder in zip(SEED_NAMES[::2], ("middle_colic", "sigmoid_first"), strict=True):
        if feeder in case.other_vessels_lps_mm:
            line_mm = every_millimetre([case.other_vessels_lps_mm[feeder]])
            junction = np.linalg.norm(line_mm - case.seeds_lps_mm[seed], axis=1).argmin()
            for up_mm in (25, 35):
                yield f"{seed} {up_mm} mm up its feeder", case.seeds_lps_mm | {seed: line_mm[max(junction - up_mm, 0)]}


class FirstFrame(Observer):
    def __init__(self) -> None:
        self._started, self.seconds = time.process_time(), 0.0

    def frame(self, frame: object) -> None:
        self.seconds = self.seconds or time.process_time() - self._started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("simulated", "ablation", "real"))
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=FIRST_SEED)
    parser.add_argument("--real", type=Path, metavar="DIR")
    parser.add_argument("--model", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    model, seeds = ArteryModel.load(arguments.model), range(arguments.seed, arguments.seed + arguments.count)
    if arguments.what != "real":
        (simulated if arguments.what == "simulated" else ablation)(model, seeds)
    elif not arguments.real:
        parser.error("--real is needed")
    else:
        for case in map(read_case, real_scans(arguments.real)):
            real(model, case)


if __name__ == "__main__":
    main()
