"""Track the marginal artery, and put the result in the form that the module shows."""

from dataclasses import astuple, replace

import numpy as np

from colonkit.artery.analysis import ArteryAnalysis
from colonkit.artery.mask import kept_mask
from colonkit.artery.outputs import ARTERY, measurements
from colonkit.artery.result import DEFAULT_THRESHOLD, ArteryResult, Branch
from colonkit.artery.straightened import straighten
from colonkit.artery.track import Tracking, track_tree
from colonkit.observer import Observer
from colonkit.scan.scan import Scan
from colonkit.scan.seeds import seeds_by_label
from colonkit.worker.meshes import placed
from colonkit.worker.protocol import Message

_STRIP_HALF_WIDTH_MM = 15.0  # three rows of it fit the panel


class Tracker:
    """Keeps a scan's cues and its last tree, so that a moved seed is quick and a new threshold needs no tracking."""

    def __init__(self, scan: Scan, model: str | None) -> None:
        self._scan = scan
        self._analysis = ArteryAnalysis(scan, model)
        _ = self._analysis.abdomen  # needs no seeds
        self._last: tuple[list, Tracking] | None = None

    def track(self, observer: Observer, inputs: Message) -> Message:
        known = self._last
        pruned = self.tracking(observer, inputs).result.with_threshold(**inputs["pruning"])
        return describe(pruned, self._scan) | {"was_tracked": self._last is not known}

    def tracking(self, observer: Observer, inputs: Message) -> Tracking:
        """`points_lps_mm` holds a label and a position for each point, and `colon_lps_mm` the colon's centerline."""
        points_lps_mm, colon_lps_mm = inputs["points_lps_mm"], inputs["colon_lps_mm"]
        if self._last is None or self._last[0] != [points_lps_mm, colon_lps_mm]:
            seeds = seeds_by_label([(label, np.array(position)) for label, position in points_lps_mm])
            tracking = track_tree(
                self._analysis,
                seeds.named_lps_mm,
                through_lps_mm=seeds.through_lps_mm,
                avoid_lps_mm=seeds.avoid_lps_mm,
                colon_lps_mm=colon_lps_mm,
                observer=observer,
            )
            self._last = [points_lps_mm, colon_lps_mm], tracking
        return self._last[1]


def split_curves(result: ArteryResult) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """What is kept: the arcade with the branches that a person chose, and those that only a low threshold keeps."""
    chosen = tuple(line for line in result.branches if line.confidence.max() > DEFAULT_THRESHOLD)
    others = tuple(line for line in result.branches if line not in chosen)
    first, second, arcade = (replace(result, branches=lines).curves_lps_mm for lines in (chosen, others, ()))
    return first, second[len(arcade) :]


def describe(result: ArteryResult, scan: Scan) -> Message:
    arcade = result.arcade
    strip = straighten(scan, arcade.points_lps_mm)
    return {
        "tree": _tree(result.seen),
        "curves_lps_mm": split_curves(result)[0],
        "mask": placed(*kept_mask(result, scan.source_grid), scan.source_grid),
        "segment": astuple(ARTERY),
        "straightened_hu": strip.hu[abs(strip.across_mm) <= _STRIP_HALF_WIDTH_MM],
        "measurements": measurements(result),
        "notes": {
            "warnings": [doubt.to_json() for doubt in result.doubts],
            "arcade_lps_mm": arcade.points_lps_mm.round(2).tolist(),
            "bridged_mm": result.bridged_mm,
            "gaps_mm": result.gaps_mm,
            "pruning": {"threshold": result.threshold, "keeps_beyond": result.keeps_beyond},
            "method": dict(result.provenance),
        },
    }


def _tree(lines: tuple[Branch, ...]) -> Message:
    """The lines end to end, in one set of arrays."""
    empty = {"points_lps_mm": np.empty((0, 3)), "confidence": np.empty(0), "radius_mm": np.empty(0)}
    arrays = {name: np.concatenate([start, *(getattr(line, name) for line in lines)]) for name, start in empty.items()}
    return {"sizes": [len(line.confidence) for line in lines], **arrays}
