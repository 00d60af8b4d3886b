"""Track the marginal artery in a volume node, from a point list. Needs no widget."""

import os
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from colonkit.artery.result import DEFAULT_THRESHOLD, SEED_NAMES
from colonkit.scan.segments import Segment
from colonkit.worker.protocol import Message
from colonkit_slicer import nodes, space
from colonkit_slicer.artery import drawing, seeds, straightened
from colonkit_slicer.correcting.artery import ArteryCorrections
from colonkit_slicer.correcting.history import protect_corrected
from colonkit_slicer.logic import Logic
from colonkit_slicer.results import notes_of, with_notes
from colonkit_slicer.space import Node
from colonkit_slicer.steps import Request, Steps
from colonkit_slicer.together import OtherResult

OVERLAY_ROLES = ("Tree", "Curve", "Segment")


@dataclass(frozen=True)
class Pruning:
    threshold: float = DEFAULT_THRESHOLD
    keeps_beyond: bool = False
    """Whether the arcade past the two end seeds is kept too."""


@dataclass(frozen=True)
class ArteryNodes:
    curves: list[Node]
    """One for each unbroken stretch of the arcade: no curve crosses a gap."""
    model: Node
    """The whole tree, with `Confidence` and `Radius` at each point."""
    segmentation: Node
    table: Node
    warnings: list[dict]
    """Each with a `code` and a `message`."""


class ArteryLogic(Logic):
    needed_in_worker = ("colonkit.worker.artery",)

    @cached_property
    def corrections(self) -> ArteryCorrections:
        return ArteryCorrections(self)

    @property
    def colon(self) -> OtherResult:
        """The centerline of the same volume's colon, which replaces the probability map in pruning."""
        return OtherResult(self, "ColonSegmentation", "Centerline")

    def track(self, volume: Node, seed_list: Node, **pruning: Any) -> ArteryNodes:
        """Track and wait. Raises `RefusedInputError` for unusable input, `WorkerError` for our faults.

        `pruning` may set the fields of `Pruning`.
        """
        return self.run(self.tracking(volume, seed_list, Pruning(**pruning)))

    def pruning_of(self, volume: Node) -> Pruning:
        """The settings of the volume's present result, or else the defaults."""
        return Pruning(**notes_of(self.results(volume).get("Tree")).get("pruning", {}))

    def choose_seeds(self, volume: Node, seed_list: Node | None) -> None:
        self.results(volume).choose("Seeds", seed_list)

    def new_seeds(self, volume: Node) -> Node:
        """A list to place. Earlier seeds stay in the scene, hidden."""
        results = self.results(volume)
        results.show("Seeds", False)
        seed_list = results.place(seeds.add_seed_list())
        results.file(seed_list, _("artery seeds"))
        self.choose_seeds(volume, seed_list)
        return seed_list

    def loading_sample(self) -> Steps[tuple[Node, Message]]:
        volume, truth = yield from self.simulating("angiography", _("Simulated angiography"))
        seed_list = self.new_seeds(volume)
        for index, name in enumerate(SEED_NAMES):
            seed_list.SetNthControlPointPosition(index, space.flipped(truth["seeds_lps_mm"][name]))
        return volume, truth

    def reporting(self, volume: Node, output: os.PathLike[str] | str) -> Steps[None]:
        with self.jobs.worker.scratch() as folder:
            yield from self.corrections.writing(volume, folder)
            yield Request("report", folders=[folder], points=[], output=str(Path(output).absolute()))

    def preparing(self, volume: Node) -> Steps[None]:
        """Get the worker ready, so that tracking starts at once."""
        yield from self.sending(volume)
        yield Request("prepare_tracking", model=self.model)

    def tracking(self, volume: Node, seed_list: Node, pruning: Pruning) -> Steps[ArteryNodes]:
        self.volume = volume
        self.choose_seeds(volume, seed_list)
        placed = seeds.placed(seed_list)
        points_lps_mm = space.from_world(np.reshape(list(placed.values()), (-1, 3)), space.scan_transform(volume))
        labels = map(seed_list.GetNthControlPointLabel, placed)
        inputs = {
            "model": self.model,
            "points_lps_mm": list(zip(labels, points_lps_mm.tolist(), strict=True)),
            "colon_lps_mm": next(iter(self.colon.lines_lps_mm(volume)), None),
            "pruning": asdict(pruning),
        }
        return (yield from self._solving(volume, inputs))

    def pruning(self, volume: Node, pruning: Pruning) -> Steps[ArteryNodes]:
        """The present tree under other settings. It is tracked again only if the worker no longer has it."""
        tree = self.results(volume).get("Tree")
        return self._solving(volume, notes_of(tree)["inputs"] | {"pruning": asdict(pruning)}, tree)

    def _solving(self, volume: Node, inputs: Message, tree: Node | None = None) -> Steps[ArteryNodes]:
        """`tree` is the model of these very points, which stays unless they had to be tracked again."""
        yield from self.sending(volume)
        found = yield Request("track", inputs=inputs)
        is_corrected = protect_corrected(self.results(volume), (*OVERLAY_ROLES, "Table"))
        return (yield from self.showing(volume, found, inputs, None if found["was_tracked"] or is_corrected else tree))

    def showing(self, volume: Node, found: Message, inputs: Message, tree: Node | None = None) -> Steps[ArteryNodes]:
        """Make the nodes of a result. `tree` is its model, if that is in the scene already."""
        notes, pruning = found["notes"] | {"inputs": inputs}, Pruning(**found["notes"]["pruning"])
        results, artery, is_new = self.results(volume), Segment(*found["segment"]), tree is None
        with results.replacing(("Curve", "Segment", "Table", *("Tree", "Straightened") * is_new)) as add:
            if is_new:
                tree = add("Tree", _("artery tree"), drawing.add_tree(found["tree"], pruning.threshold))
                picture = straightened.add_picture(found["straightened_hu"], notes)
                add("Straightened", _("artery straightened"), picture)
                yield None
            segmentation = add("Segment", _("artery"), nodes.add_segmentation(found["mask"], [artery], volume))
            table = add("Table", _("artery measurements"), _measurement_table(found["measurements"]))
            curves = []
            for points in found["curves_lps_mm"]:
                yield None
                curves.append(add("Curve", _("artery curve"), nodes.add_curve(points, artery.color, width_mm=0.6)))
            with_notes(tree, notes)
        for role in OVERLAY_ROLES:
            results.show(role, True)
        drawing.set_threshold(tree, pruning.threshold)
        return ArteryNodes(curves, tree, segmentation, table, notes["warnings"])


def measurement_titles() -> dict[str, str]:
    return {
        "length_mm": _("Length kept"),
        "bridged_mm": _("Bridged"),
        "not_seen_mm": _("Not seen"),
        "radius_mm": _("Median apparent radius"),
        "colon_distance_mm": _("Median distance to the colon's centre"),
    }


def _measurement_table(measurements: dict[str, float]) -> Node:
    titles = {name: f"{title} (mm)" for name, title in measurement_titles().items()}
    return nodes.add_table({name: np.array([measurements[name]], float) for name in titles}, titles)
