"""Segment the colon in a volume node, and show the stages. Needs no widget."""

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from slicer.i18n import tr as _

from colonkit.colon.sections import SECTIONS
from colonkit.errors import RefusedInputError
from colonkit.scan.grid import Grid
from colonkit.worker.protocol import Message
from colonkit_slicer import nodes, polydata, space
from colonkit_slicer.colon.corrections import ColonCorrections
from colonkit_slicer.colon.stages import WHITE, Stage, describe, stages
from colonkit_slicer.colon.table import add_size_table
from colonkit_slicer.correcting.history import protect_corrected
from colonkit_slicer.logic import Logic
from colonkit_slicer.reading.logic import Reader
from colonkit_slicer.results import Add, Results, notes_of, with_notes
from colonkit_slicer.space import Node
from colonkit_slicer.steps import Request, Steps
from colonkit_slicer.together import OtherResult

_LINK_RADIUS_MM = 4.0
_REACH_CELLS = 2  # a surface lies between cells, so pointing at it can just miss its region


@dataclass(frozen=True)
class ColonNodes:
    segmentation: Node
    centerline: Node
    table: Node
    warnings: list[dict]
    """Each with a `code` and a `message`."""


class ColonLogic(Logic):
    needed_in_worker = ("colonkit.worker.colon_editing", "scipy.sparse.csgraph", "networkx")

    @cached_property
    def reader(self) -> Reader:
        """Measurements, marked points, the match of two positions and the report."""
        return Reader(self)

    @cached_property
    def corrections(self) -> ColonCorrections:
        return ColonCorrections(self)

    @property
    def artery(self) -> OtherResult:
        """The marginal artery of the same volume, which guides the centerline across a collapse."""
        return OtherResult(self, "MarginalArteryTracker", "Curve")

    def segment(self, volume: Node) -> ColonNodes:
        """Segment the colon and wait. Raises `RefusedInputError` for unusable input, `WorkerError` for our faults."""
        return self.run(self.segmenting(volume))

    def stage(self, volume: Node) -> Stage:
        """The stage that is shown: the result, unless another has been built and chosen."""
        key = self.getParameterNode().GetParameter("Stage")
        return next((stage for stage in stages() if stage.key == key and self.results(volume).get(key)), stages()[0])

    def choose_stage(self, volume: Node, key: str) -> None:
        """Show a stage that has been built, and hide every other."""
        for role in ("Centerline", *(stage.key for stage in stages())):
            is_chosen = role == key or (role, key) == ("Centerline", "Sections")
            self.results(volume).show(role, is_chosen)
        self.getParameterNode().SetParameter("Stage", key)

    def loading_sample(self) -> Steps[tuple[Node, Message]]:
        return self.simulating("colonography", _("Simulated colonography"))

    def reporting(self, volume: Node, output: os.PathLike[str] | str) -> Steps[None]:
        return self.reader.reporting(volume, output)

    def segmenting(self, volume: Node) -> Steps[ColonNodes]:
        self.volume = volume
        yield from self.sending(volume)
        inputs = {"model": self.model, "artery_lps_mm": self.artery.lines_lps_mm(volume)}
        found = yield Request("segment", inputs=inputs)
        protect_corrected(self.results(volume), ("Sections", "Centerline", "Table"))
        return (yield from self.showing(volume, found, inputs))

    def showing(self, volume: Node, found: Message, inputs: Message) -> Steps[ColonNodes]:
        """Make the nodes of a result. A correction leaves the regions as they were, and an import has none."""
        workings = (*["RegionMap"] * ("region_map" in found), "RegionTable", *(stage.key for stage in stages()[1:]))
        roles = ("Sections", "Centerline", "Table", *workings)
        with self.results(volume).replacing(roles, dict.fromkeys(workings, _("colon stages"))) as add:
            segmentation = add("Sections", _("colon"), nodes.add_segmentation(found["sections"], SECTIONS, volume))
            with_notes(segmentation, found["notes"] | {"inputs": inputs})
            _show_through(segmentation)
            curve = nodes.add_curve(found["centerline_lps_mm"], WHITE, width_mm=2)
            add("Centerline", _("colon centerline"), curve)
            table = add("Table", _("colon sections"), add_size_table(found["notes"]["measurements"]["sections"]))
            if "region_map" in found:
                yield None
                add("RegionMap", _("colon region map"), with_notes(_region_map(found["region_map"]), found["notes"]))
            elif region_map := self.results(volume).get("RegionMap"):
                with_notes(region_map, found["notes"])
            if "regions" in found:
                add("RegionTable", _("colon regions"), nodes.add_table(found["regions"]))
        self.choose_stage(volume, "Sections")
        return ColonNodes(segmentation, curve, table, found["notes"]["warnings"])

    def showing_stage(self, volume: Node, key: str) -> Steps[Node]:
        results = self.results(volume)
        if not results.get(key):
            yield from self._building(results, {stage.key: stage for stage in stages()}[key])
        self.choose_stage(volume, key)
        return results.get(key)

    def describe_region(self, volume: Node, point_ras: np.ndarray) -> str | None:
        """The volume, probabilities and fate of the region at a world position."""
        results = self.results(volume)
        region_map, table = results.get("RegionMap"), results.get("RegionTable")
        if not (region_map and table):
            return None
        cells = nodes.voxels_of(region_map)
        point_lps_mm = space.from_world(point_ras, region_map.GetParentTransformNode())
        index_kji = Grid(cells.shape, space.ijk_to_lps(region_map)).to_kji(point_lps_mm)
        first = np.clip(np.rint(index_kji).astype(int) - _REACH_CELLS, 0, None)
        last = np.clip(np.rint(index_kji).astype(int) + _REACH_CELLS + 1, 0, None)
        near = np.argwhere(cells[tuple(map(slice, first, last))]) + first
        if not len(near):
            return None
        nearest = near[np.linalg.norm(near - index_kji, axis=1).argmin()]
        return describe(nodes.columns_of(table), int(cells[tuple(nearest)]) - 1)

    def _building(self, results: Results, stage: Stage) -> Steps[None]:
        """Needs only nodes, and so works in a scene that was saved and reopened."""
        region_map, table = results.get("RegionMap"), results.get("RegionTable")
        if not (region_map and table and stage.paint):
            raise RefusedInputError(_("The nodes behind this stage have been deleted. Press Apply to make them again."))
        self.watch(results.volume)
        labels, segments = stage.paint(nodes.columns_of(table))
        drawing = yield Request(
            "paint",
            region_map=nodes.voxels_of(region_map),
            ijk_to_lps=space.ijk_to_lps(region_map),
            labels=np.r_[0, labels].astype(np.uint8),
        )
        with results.replacing((stage.key,), {stage.key: _("colon stages")}) as add:
            segmentation = add(stage.key, stage.title, nodes.add_segmentation(drawing, segments, region_map))
            segmentation.GetDisplayNode().SetVisibility2DOutline(False)
            segmentation.GetDisplayNode().SetOpacity2DFill(0.7)
            if stage.key == "Path":
                _show_through(segmentation)
                _mark_path(add, notes_of(region_map))
            elif stage.key == "Cut":
                cuts = notes_of(region_map)["cuts_lps_mm"]
                names = [_("Cut {number}").format(number=at + 1) for at in range(len(cuts))]
                add("Cut", _("cuts"), nodes.add_labels(cuts, names, WHITE))


def _show_through(segmentation: Node) -> None:
    """Let the lines inside the colon be seen in 3D."""
    segmentation.GetDisplayNode().SetOpacity3D(0.6)


def _region_map(drawing: Message) -> Node:
    cells = drawing["labels"]
    grid = Grid(drawing["shape"], drawing["ijk_to_lps"]).subgrid(drawing["first_kji"], 1, cells.shape)
    return nodes.add_volume("vtkMRMLLabelMapVolumeNode", cells, grid.ijk_to_lps)


def _mark_path(add: Add, notes: dict) -> None:
    links = np.reshape(notes["links_lps_mm"], (-1, 3))
    lines = polydata.polylines(links, [2] * (len(links) // 2), Radius=np.full(len(links), _LINK_RADIUS_MM))
    model = add("Path", _("path links"), nodes.add_model(polydata.tubes(lines, "Radius"), WHITE))
    model.GetDisplayNode().SetLighting(False)
    numbers = [str(at + 1) for at in range(len(notes["pieces_lps_mm"]))]
    add("Path", _("path order"), nodes.add_labels(notes["pieces_lps_mm"], numbers, WHITE))
