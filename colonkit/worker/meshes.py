"""Label maps with their surfaces, made here so that Slicer has only to show them."""

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

from colonkit.observer import Observer
from colonkit.parallel import in_threads
from colonkit.scan.grid import Grid
from colonkit.scan.sampling import Box, box_of
from colonkit.worker.protocol import Message

Known = dict[int, tuple[np.ndarray, list[int], Message | None]]
"""By label, the last mask, its first cell and its surface."""

_SMOOTHING_CELLS = 0.8
_LEVEL = 0.4  # under a half, so that neighbouring labels meet without a groove
_CLEAR_OF_LEVEL = 0.08
_MARGIN_CELLS = 3


def cropped(labels: np.ndarray, grid: Grid) -> Message:
    """The box that holds every label, `placed` in the whole grid."""
    box = tuple(span if span.stop else slice(0, 1) for span in box_of(labels))  # Slicer needs a voxel
    return placed(box, labels[box], grid)


def placed(box: Box, labels: np.ndarray, grid: Grid) -> Message:
    return {
        "labels": labels,
        "first_kji": [span.start for span in box],
        "shape": grid.shape,
        "ijk_to_lps": grid.ijk_to_lps,
    }


def segmentation(
    labels: np.ndarray, grid: Grid, surface_step_mm: float, observer: Observer, known: Known | None = None
) -> Message:
    """`cropped`, with a closed surface for each label that occurs. `known` saves building an unchanged one again."""
    drawing, known = cropped(labels, grid), {} if known is None else known
    step_kji = np.maximum(np.rint(surface_step_mm / grid.spacing_kji_mm), 1).astype(int)
    coarse = np.ascontiguousarray(labels[tuple(slice(None, None, step) for step in step_kji)])
    coarse_grid = grid.subgrid(0, step_kji, coarse.shape)
    boxes = {label: box for label, box in enumerate(find_objects(coarse), start=1) if box}

    def build(label: int) -> None:
        mask, first_kji = coarse[boxes[label]] == label, [span.start for span in boxes[label]]
        if not (label in known and known[label][1] == first_kji and np.array_equal(known[label][0], mask)):
            known[label] = mask, first_kji, surface(mask, coarse_grid.subgrid(first_kji, 1, mask.shape))

    observer.progress("Building surfaces", 1)
    in_threads(build, boxes)
    drawing["surfaces"] = {label: mesh for label in boxes if (mesh := known[label][2])}
    return drawing


def surface(mask: np.ndarray, grid: Grid, *, keeps_thin: bool = False) -> Message | None:
    """Closed and smooth. None if the mask is too thin to have one. `keeps_thin` leaves every voxel on its own side."""
    mask = np.pad(mask, _MARGIN_CELLS)
    grid = grid.subgrid(-_MARGIN_CELLS, 1, mask.shape)
    field = gaussian_filter(mask, _SMOOTHING_CELLS, output=np.float32, radius=2)
    if keeps_thin:
        np.maximum(field, 0.5 + _CLEAR_OF_LEVEL, out=field, where=mask)
        np.minimum(field, 0.5 - _CLEAR_OF_LEVEL, out=field, where=~mask)
    image = vtkImageData()
    image.SetDimensions(mask.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(field.ravel()))
    contour = vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 0.5 if keeps_thin else _LEVEL)
    contour.ComputeScalarsOff()
    contour.Update()
    mesh = contour.GetOutput()
    if not mesh.GetNumberOfPoints():
        return None
    axes = grid.ijk_to_lps[:3, :3]
    normals = vtk_to_numpy(mesh.GetPointData().GetNormals()) @ np.linalg.inv(axes)
    triangles = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return {
        "points_lps_mm": grid.to_lps(vtk_to_numpy(mesh.GetPoints().GetData())[:, ::-1]).astype(np.float32),
        "normals_lps": (normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-9)).astype(np.float32),
        "triangles": (triangles if np.linalg.det(axes) > 0 else triangles[:, ::-1]).astype(np.int32),
    }
