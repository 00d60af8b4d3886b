"""The files of an artery result."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from colonkit.artery.mask import kept_mask
from colonkit.artery.picture import draw_artery
from colonkit.artery.polydata import write_polylines
from colonkit.artery.result import ArteryResult
from colonkit.curves import resample
from colonkit.safekeeping import replacing_result
from colonkit.scan.grid import Grid
from colonkit.scan.scan import Scan
from colonkit.scan.segments import Segment
from colonkit.scan.writing import write_curves, write_segmentation

FORMAT_VERSION = 1
ARTERY = Segment(1, "Marginal artery", (216, 60, 60), "86570000", "Mesenteric artery")
CONTROL_POINT_MM = 1.5
_PROFILE_POINTS = 2


def write_artery(
    result: ArteryResult, scan: Scan, folder: Path | str, seconds: Mapping[str, float] | None = None
) -> None:
    """Write the curves, the tree, the mask, the picture and the record: all of them or none.

    Raises `RefusedInputError` if the result has no corrections, and the folder holds one that a person corrected.
    """
    with replacing_result(Path(folder), "artery", _record(result, seconds or {})) as scratch:
        curves_lps_mm = [resample(curve, CONTROL_POINT_MM) for curve in result.curves_lps_mm]
        write_curves(scratch / "artery.mrk.json", curves_lps_mm, ARTERY.name)
        _write_tree(scratch / "artery.vtp", result)
        write_segmentation(scratch / "artery.seg.nrrd", _planes(result, scan.source_grid), scan.source_grid, [ARTERY])
        draw_artery(result, scan).save(scratch / "artery.png", compress_level=1)


def measurements(result: ArteryResult) -> dict[str, Any]:
    """Lengths, and medians along the arcade where it is seen, as JSON values."""
    arcade = result.arcade
    is_seen = ~arcade.is_gap & ~arcade.is_bridged
    medians = {
        name: round(float(np.median(getattr(arcade, name)[is_seen])), digits) if is_seen.any() else None
        for name, digits in (("radius_mm", 2), ("colon_distance_mm", 1), ("hu", 0))
    }
    return {
        "length_mm": round(result.length_mm, 1),
        "bridged_mm": round(float(np.diff(result.bridged_mm).sum()), 1),
        "not_seen_mm": round(float(np.diff(result.gaps_mm).sum()), 1),
        **medians,
    }


def _planes(result: ArteryResult, grid: Grid) -> Iterator[np.ndarray]:
    """The mask on the whole grid, without holding all of it."""
    (box, mask), plane = kept_mask(result, grid), np.zeros(grid.shape[1:], np.uint8)
    for k in range(-box[0].start, grid.shape[0] - box[0].start):
        plane[box[1:]] = mask[k] if 0 <= k < len(mask) else 0
        yield plane


def _write_tree(path: Path, result: ArteryResult) -> None:
    lines = result.seen
    points_lps_mm = np.concatenate([np.empty((0, 3)), *(line.points_lps_mm for line in lines)])
    values = {
        name: np.concatenate([[], *(getattr(line, name) for line in lines)]) for name in ("confidence", "radius_mm")
    }
    write_polylines(path, points_lps_mm, [len(line.confidence) for line in lines], values)


def _record(result: ArteryResult, seconds: Mapping[str, float]) -> dict[str, Any]:
    arcade, provenance = result.arcade, result.provenance
    profile = ("arc_mm", "points_lps_mm", "confidence", "radius_mm", "hu", "colon_distance_mm")
    return {
        "format_version": FORMAT_VERSION,
        "measurements": measurements(result),
        "bridged_mm": np.round(result.bridged_mm, 1).tolist(),
        "gaps_mm": np.round(result.gaps_mm, 1).tolist(),
        "beyond_mm": {name: round(float(line.arc_mm[-1]), 1) for name, line in result.beyond.items()},
        "warnings": [doubt.to_json() for doubt in result.doubts],
        "seeds_lps_mm": {name: point.round(2).tolist() for name, point in result.seeds_lps_mm.items()},
        **provenance,
        "settings": {**provenance["settings"], "threshold": result.threshold, "keeps_beyond": result.keeps_beyond},
        "seconds": {step: round(value, 2) for step, value in {**provenance["seconds"], **seconds}.items()},
        **({"corrections": result.corrections} if result.corrections else {}),
        "profile": {name: getattr(arcade, name)[::_PROFILE_POINTS].astype(float).round(2).tolist() for name in profile},
    }
