"""How many clicks a wrong result takes, and how long a click takes.

python -m benchmarks.corrections colon --count 20     a scripted user on hard simulated cases that start wrong
python -m benchmarks.corrections artery --count 12
python -m benchmarks.corrections speed SCAN [--seeds FILE]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

import colonkit
from benchmarks.measuring import cost_of_calls, yardstick
from colonkit.colon.result import Fate
from colonkit.correction import actions
from colonkit.correction.artery_editor import ArteryEditor
from colonkit.correction.colon_editor import ColonEditor
from colonkit.correction.editor import Editor
from colonkit.correction.imported_colon import ImportedColonEditor
from colonkit.evaluation.scripted_user import correct_artery, correct_colon
from colonkit.simulation.angiography.patient import Angiogram, simulate_angiography
from colonkit.simulation.cases import ColonCase, is_colon
from colonkit.simulation.colonography import simulate_colonography

JACCARD, F1 = 0.98, 0.95


def hard_colon(seed: int) -> ColonCase:
    """Three collapses, two attached organs and much small bowel gas."""
    random = np.random.default_rng(seed)
    return simulate_colonography(
        seed,
        collapses_mm=tuple(random.uniform(30, 130, 3)),
        attachments=("small_bowel", str(random.choice(["stomach", "lung"]))),
        small_bowel_gas_ml=random.uniform(300, 700),
    )


def hard_artery(seed: int) -> Angiogram:
    """A lean patient, in whom bowel touches the vessels, with weak contrast and much noise."""
    random = np.random.default_rng(seed)
    fatness, artery_hu, noise_hu = random.uniform((0, 150, 30), (0.2, 230, 38))
    return simulate_angiography(seed, fatness=fatness, artery_hu=artery_hu, noise_hu=noise_hu, slice_mm=1.25)


def colon_scores(seed: int) -> list[float]:
    case = hard_colon(seed)
    return correct_colon(ColonEditor(case.scan), is_colon(case.labels), goal=JACCARD)


def artery_scores(seed: int) -> list[float]:
    case = hard_artery(seed)
    return correct_artery(
        ArteryEditor(case.scan, case.seeds_lps_mm), case.marginal_lps_mm, case.uncertain_lps_mm, goal=F1
    )


def count_clicks(scores_of: Callable[[int], list[float]], goal: float, first_seed: int, wanted: int) -> None:
    """A case that never reaches the goal counts as infinitely many clicks."""
    clicks, starts = [], []
    for seed in count(first_seed):
        scores = scores_of(seed)
        if scores[0] < goal:
            clicks.append(len(scores) - 1 if scores[-1] >= goal else np.inf)
            starts.append(scores[0])
            print(seed, *(f"{score:.3f}" for score in scores), flush=True)
        if len(clicks) == wanted:
            break
    print(f"{wanted} of {seed + 1 - first_seed} cases start under {goal}, at a median of {np.median(starts):.3f}.")
    print(f"Clicks: median {np.median(clicks)}; all {sorted(clicks)}")


def colon_clicks(editor: ColonEditor | ImportedColonEditor, other_lps_mm: np.ndarray) -> Iterator[actions.Correction]:
    line = editor.result.centerline.points_lps_mm
    yield from (actions.Keep(other_lps_mm), actions.Remove(other_lps_mm))
    yield from (actions.Remove(line[-60]), actions.Keep(line[-60]))
    yield from (actions.MoveBorder(line[150], 2), actions.GiveSection(line[len(line) // 2], 4))
    yield from (actions.SetAnus(line[15]), actions.SetCecum(line[-15]))
    labels, grid = editor.result.labels, editor.result.grid
    edited = labels.copy()
    edited[tuple(slice(max(at - 15, 0), at) for at in np.rint(grid.to_kji(line[400])).astype(int))] = 0
    yield actions.VoxelEdit.between(labels, edited, grid)
    yield from (actions.Keep(other_lps_mm), actions.Remove(other_lps_mm))


def artery_clicks(editor: ArteryEditor) -> Iterator[actions.Correction]:
    line = editor.result.arcade.points_lps_mm
    middles = [branch.points_lps_mm[len(branch.confidence) // 2] for branch in editor.result.branches]
    beside = [point for point in middles if 15 < np.linalg.norm(line - point, axis=1).min() < 30]
    yield from (actions.RestoreBranch(beside[0]), actions.DropBranch(beside[0]))
    yield from (actions.PassThrough(beside[1]), actions.PassThrough(beside[len(beside) // 2]))
    yield from (actions.DropBranch(line[60]), actions.RestoreBranch(line[60]))
    yield from (actions.TrackOn(line[-1]), actions.TrackOn(line[0]))
    yield actions.EditedCurves([line[::5]])


def time_clicks(title: str, editor: Editor, clicks: Iterator[actions.Correction], yardstick_s: float) -> None:
    def timed(name: str, act: Callable, *arguments: object) -> None:
        cost = cost_of_calls(partial(act, *arguments))
        print(f"{title:10} {name:14} {cost}; {cost.seconds / yardstick_s:.2f} yardsticks")

    for click in clicks:
        timed(type(click).__name__, editor.apply, click)
    timed("undo", editor.undo)
    timed("redo", editor.redo)


def speed(path: Path, seeds: Path | None) -> None:
    yardstick_s = (unit := yardstick(path)).seconds
    print(f"Yardstick: {unit}")
    scan = colonkit.read_scan(path)
    if seeds:
        artery = ArteryEditor(scan, colonkit.read_seeds(seeds, scan.grid).named_lps_mm)
        return time_clicks("artery", artery, artery_clicks(artery), yardstick_s)
    editor = ColonEditor(scan)
    survey, stages = editor.analysis.survey, editor.result.stages
    is_other = ((stages.fate != Fate.KEPT) & (stages.features["piece_gas_share"] > 0.5))[survey.regions.of_basin]
    other_lps_mm = survey.to_lps(survey.basins.centre_mm[np.argmax(is_other * survey.basins.radius_mm)])
    imported = ImportedColonEditor(editor.analysis, editor.result.labels, has_sections=True)
    time_clicks("automatic", editor, colon_clicks(editor, other_lps_mm), yardstick_s)
    return time_clicks("imported", imported, colon_clicks(imported, other_lps_mm), yardstick_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("colon", "artery", "speed"))
    parser.add_argument("scan", type=Path, nargs="?")
    parser.add_argument("--seeds", type=Path, help="time the artery, from these seeds")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=800_000, help="beyond those that the models were trained on")
    arguments = parser.parse_args()
    if arguments.what == "speed":
        speed(arguments.scan, arguments.seeds)
    else:
        scores_of, goal = (colon_scores, JACCARD) if arguments.what == "colon" else (artery_scores, F1)
        count_clicks(scores_of, goal, arguments.seed, arguments.count)


if __name__ == "__main__":
    main()
