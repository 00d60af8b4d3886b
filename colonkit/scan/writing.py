"""Label maps and curves in Slicer's own file formats."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip

from colonkit.scan.grid import Grid
from colonkit.scan.segments import Segment

MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)


def write_segmentation(path: Path, labels: Iterable[np.ndarray], grid: Grid, segments: Sequence[Segment]) -> None:
    """Write a one-layer `.seg.nrrd`, from a volume or from its planes.

    The header is written here because importing SimpleITK and compressing with it takes longer than segmenting.
    """
    vectors = ["({},{},{})".format(*column) for column in grid.ijk_to_lps[:3].T.tolist()]
    extent = " ".join(f"0 {size - 1}" for size in grid.shape[::-1])
    header = [
        "NRRD0004",
        "type: unsigned char",
        "dimension: 3",
        "space: left-posterior-superior",
        "sizes: {} {} {}".format(*grid.shape[::-1]),
        "space directions: " + " ".join(vectors[:3]),
        "kinds: domain domain domain",
        "encoding: gzip",
        "space origin: " + vectors[3],
        "Segmentation_MasterRepresentation:=Binary labelmap",
        "Segmentation_ContainedRepresentationNames:=Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset:=0 0 0",
    ]
    for number, segment in enumerate(segments):
        fields = {
            "ID": f"Segment_{segment.label}",
            "Name": segment.name,
            "Color": " ".join(f"{channel / 255:.6f}" for channel in segment.color),
            "LabelValue": segment.label,
            "Layer": 0,
            "Extent": extent,
            "Tags": f"TerminologyEntry:{segment.terminology}|",
        }
        header += [f"Segment{number}_{key}:={value}" for key, value in fields.items()]
    with path.open("wb") as file:
        file.write("\n".join([*header, "", ""]).encode())
        with igzip.IGzipFile("", "wb", 1, file, mtime=0) as packed:
            for plane in labels:
                packed.write(np.ascontiguousarray(plane, np.uint8).data)


def write_curves(path: Path, curves_lps_mm: Sequence[np.ndarray], name: str) -> None:
    """Write polylines as the curves of one `.mrk.json`."""
    markups = [
        {
            "type": "Curve",
            "name": name,
            "coordinateSystem": "LPS",
            "coordinateUnits": "mm",
            "controlPoints": [{"position": point} for point in np.round(curve, 2).tolist()],
            "display": {"pointLabelsVisibility": False, "glyphScale": 1.0},
        }
        for curve in curves_lps_mm
    ]
    path.write_text(json.dumps({"@schema": MARKUPS_SCHEMA, "markups": markups}), encoding="utf-8")


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    """Write a result's `.json` record."""
    path.write_text(json.dumps(record, indent=1, allow_nan=False) + "\n", encoding="utf-8")
