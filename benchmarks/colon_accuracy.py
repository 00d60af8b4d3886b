"""The colon's accuracy on patients whom the model never saw.

python benchmarks/colon_accuracy.py REAL MODELS [--sets real hard ...] [--drawn 300] [--pictures DIR]

The real patients are split in two. Each half is scored by a model trained without it, kept in MODELS.
The rows of Yang's Table II, and ours with an addition taken away, are scored on the same scans.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice, product
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import colonkit
from colonkit import curves
from colonkit.colon.classify import classify
from colonkit.colon.guidance import NO_GUIDANCE
from colonkit.colon.model import ColonModel
from colonkit.colon.picture import draw_colon
from colonkit.colon.pipeline import ColonAnalysis, analyse_colon, find_solution, solve_colon
from colonkit.colon.result import Fate
from colonkit.evaluation.colon import BASELINES, score_colon, score_regions
from colonkit.simulation import edits
from colonkit.simulation.cases import ColonCase, is_colon
from colonkit.simulation.colonography import simulate_colonography
from colonkit.simulation.real import find_real_scans, find_real_shapes
from colonkit.simulation.settings import ATTACHABLE
from colonkit.training.colon import recipe
from colonkit.training.colon.fitting import fit_colon_model

HALVES = {
    "without-tagged": ("tagged", "acrin-0175", "acrin-0259", "acrin-0660", "acrin-4821"),
    "without-gaps": ("gaps", "acrin-0233", "acrin-0264", "acrin-1055", "gca-00020"),
}
TRAINING_CASES, PAPER_FEATURES = 300, 114
FIRST_SEED = 700_000  # beyond any that was trained or tuned on
BAD_JACCARD = 0.90
CHANGES = {
    "noise": lambda case: edits.add_noise(case, FIRST_SEED, 60),
    "3 mm slices": lambda case: edits.thicken_slices(case, 3.0),
    "cropped": lambda case: edits.crop(case, top_mm=40, bottom_mm=15, sides_mm=25),
    "weak tagging": lambda case: edits.retag(case, FIRST_SEED, 0.4),
    "no tagging": lambda case: edits.retag(case, FIRST_SEED, 0),
    "small": lambda case: edits.warp(case, FIRST_SEED, scale=0.8),
    "large": lambda case: edits.warp(case, FIRST_SEED, scale=1.2),
}
Cases = Iterator[tuple[str, ColonCase]]


@cache
def real_cases(real: Path) -> list[ColonCase]:
    return [scan.read() for scan in find_real_scans(real)]


def real(arguments: argparse.Namespace) -> Cases:
    for case in real_cases(arguments.real):
        yield case.name, case


def hard(arguments: argparse.Namespace) -> Cases:
    """Real scans with two collapses and an organ attached, by a channel or broadly."""
    for case in map(edits.reduce, real_cases(arguments.real)):
        for seed, (organ, broad) in enumerate(product(ATTACHABLE, (False, True)), FIRST_SEED):
            collapsed = edits.collapse(case, seed, np.random.default_rng(seed).uniform(20, 80, 2))
            yield f"{case.name} {organ}{' broad' * broad}", edits.attach(collapsed, seed, organ, broad=broad)


def changed(arguments: argparse.Namespace) -> Cases:
    for case, (name, change) in product(map(edits.reduce, real_cases(arguments.real)), CHANGES.items()):
        yield f"{case.name} {name}", change(case)


def shapes(arguments: argparse.Namespace) -> Cases:
    """Real shapes as they are, in simulated bodies."""
    plain = {"collapses_mm": (), "attachments": (), "floods": 0, "fluid_share": 0.03, "above_colon_mm": 20}
    for seed, shape in enumerate(find_real_shapes(arguments.real), FIRST_SEED):
        yield shape.name, simulate_colonography(seed, shape=shape, **plain)


def hard_shapes(arguments: argparse.Namespace) -> Cases:
    """Real shapes with two collapses and an organ attached. All else, small bowel included, is drawn at random."""
    for seed, (shape, organ) in enumerate(product(find_real_shapes(arguments.real), ATTACHABLE), FIRST_SEED + 100):
        lengths_mm = tuple(np.random.default_rng(seed).uniform(20, 80, 2))
        case = simulate_colonography(seed, shape=shape, collapses_mm=lengths_mm, attachments=(organ,))
        yield f"{shape.name} {organ}", case


def drawn(arguments: argparse.Namespace) -> Cases:
    for seed in range(FIRST_SEED + 3000, FIRST_SEED + 3000 + arguments.drawn):
        yield f"seed {seed}", simulate_colonography(seed)


SETS = {cases.__name__: cases for cases in (real, hard, changed, shapes, hard_shapes, drawn)}


@cache
def models_of(half: str, real: Path, folder: Path) -> list[ColonModel]:
    """With all features, and with only the paper's."""
    paths = [folder / f"{half}{kind}.npz" for kind in ("", "-paper")]
    if not paths[-1].exists():
        examples = list(recipe.simulated_examples(range(TRAINING_CASES), real, HALVES[half], jobs=1))
        for path, count in zip(paths, (None, PAPER_FEATURES), strict=True):
            cut = [replace(e.regions, features=dict(islice(e.regions.features.items(), count))) for e in examples]
            fit_colon_model([replace(e, regions=rows) for e, rows in zip(examples, cut, strict=True)], {}).save(path)
    return list(map(ColonModel.load, paths))


def other_methods(analysis: ColonAnalysis, paper_model: ColonModel, true: np.ndarray) -> dict[str, float]:
    survey = analysis.survey
    kept = {method: choose(analysis) for method, choose in BASELINES.items()}
    kept["No linking or cut"] = analysis.probabilities.colon > 0.5
    plain = replace(analysis, model=paper_model, probabilities=classify(survey.regions, survey.features, paper_model))
    kept["The paper's features"] = find_solution(plain, NO_GUIDANCE).fate == Fate.KEPT
    return {f"Jaccard of {name}": score_regions(analysis, is_kept, true)["jaccard"] for name, is_kept in kept.items()}


def score(name: str, case: ColonCase, arguments: argparse.Namespace) -> dict[str, float]:
    half = next((half for half, patients in HALVES.items() if case.patient in patients), None)
    model, paper_model = models_of(half, arguments.real, arguments.models) if half else (None, None)
    true_labels = case.labels * is_colon(case.labels)
    try:
        result = solve_colon(analysis := analyse_colon(case.scan, model=model))
    except colonkit.RefusedInputError:
        return {"jaccard": 0, "length": 1, "warned": True, "doubted": True}
    overlap = score_colon(result.labels, true_labels, case.scan.grid.voxel_ml, has_sections=True)
    found, true = (curves.resample(line, 1) for line in (result.centerline.points_lps_mm, case.centerline_lps_mm))
    if arguments.pictures and overlap["jaccard"] < 0.95:
        draw_colon(result, case.scan.grid).save(arguments.pictures / f"{overlap['jaccard']:.3f} {name}.png")
    return {
        "jaccard": overlap["jaccard"],
        "sections": overlap["sections"],
        "length": abs(len(found) / len(true) - 1),
        "apart_mm": np.percentile(np.r_[KDTree(true).query(found)[0], KDTree(found).query(true)[0]], 95),
        "start_mm": np.linalg.norm(found[0] - true[0]),
        "warned": bool(result.doubts),
        "doubted": any(doubt.code in ("doubtful_regions", "implausible_length") for doubt in result.doubts),
    } | (other_methods(analysis, paper_model, true_labels) if paper_model else {})


def summary(rows: list[dict[str, float]]) -> str:
    of = {key: np.array([row.get(key, 0) for row in rows]) for key in max(rows, key=len)}
    is_bad = of["jaccard"] < BAD_JACCARD
    is_traced = (of["length"] <= 0.07) & (of["apart_mm"] <= 15) & (of["start_mm"] <= 30)
    return (
        f"{len(rows)} scans; Jaccard mean {of['jaccard'].mean():.3f}, median {np.median(of['jaccard']):.3f}, "
        f"least {of['jaccard'].min():.3f}; sections {of['sections'].mean():.3f}; "
        f"centerline right in {is_traced.sum()}; "
        f"of {is_bad.sum()} bad, {of['warned'][is_bad].sum()} warned and {of['doubted'][is_bad].sum()} doubted; "
        f"{of['doubted'][~is_bad].sum()} of the rest doubted"
    ) + "".join(
        f"\n  {key}: {of[key].mean():.3f}, least {of[key].min():.3f}" for key in of if key.startswith("Jaccard")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("real", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--drawn", type=int, default=300, help="how many newly drawn scans, for the default model")
    parser.add_argument("--pictures", type=Path, help="a folder for pictures of the worst results")
    arguments = parser.parse_args()
    for title in arguments.sets:
        rows = []
        for name, case in SETS[title](arguments):
            rows.append(score(name, case, arguments))
            print(f"  {name}:", ", ".join(f"{key} {value:.3g}" for key, value in rows[-1].items()), flush=True)
        print(f"{title}: {summary(rows)}", flush=True)


if __name__ == "__main__":
    main()
