"""Carrying labels between two parallel grids, whose axes may come in any order."""

import numpy as np
from numpy.typing import ArrayLike

from colonkit.scan.grid import Grid

Box = tuple[slice, ...]


def sampled(volume: np.ndarray, grid: Grid, onto: Grid) -> np.ndarray:
    """The volume's nearest voxel at each voxel of `onto`; 0 beyond the volume."""
    corners = grid.to_kji(onto.to_lps(np.r_[np.zeros((1, 3)), np.eye(3)]))
    steps = corners[1:] - corners[0]
    axes = abs(steps * grid.spacing_kji_mm).argmax(axis=1)
    indices, box = [], []
    for own, (axis, size) in enumerate(zip(axes, onto.shape, strict=True)):
        # The nudge settles ties the same way, wherever `onto` starts.
        index = np.floor(corners[0, axis] + steps[own, axis] * np.arange(size) + 0.5001).astype(int)
        (inside,) = np.nonzero((index >= 0) & (index < volume.shape[axis]))
        indices.append(index[inside])
        box.append(slice(inside[0], inside[-1] + 1) if len(inside) else slice(0))
    result, volume = np.zeros(onto.shape, volume.dtype), volume.transpose(axes)
    for plane, k in zip(result[tuple(box)], indices[0], strict=True):
        plane[:] = volume[k][indices[1]].take(indices[2], axis=1)
    return result


def box_of(volume: np.ndarray, margin: ArrayLike = 0) -> Box:
    """The smallest box round all that is not 0, with a margin where there is room. Empty if there is nothing."""
    rows = volume.max(axis=0, initial=0)
    flags = volume.max(axis=(1, 2), initial=0), rows.any(axis=1), rows.any(axis=0)
    margins = np.broadcast_to(np.ceil(margin).astype(int), 3)
    return tuple(
        slice(max(at[0] - by, 0), min(at[-1] + 1 + by, size)) if len(at) else slice(0, 0)
        for at, by, size in zip(map(np.flatnonzero, flags), margins, volume.shape, strict=True)
    )


def part_of(grid: Grid, box: Box) -> Grid:
    spans = [range(size)[side] for size, side in zip(grid.shape, box, strict=True)]
    return grid.subgrid([span.start for span in spans], 1, tuple(map(len, spans)))


def box_under(grid: Grid, other: Grid) -> Box:
    """The voxels of `grid` that a parallel grid covers."""
    corners = grid.to_kji(other.to_lps([np.full(3, -0.5), np.subtract(other.shape, 0.5)]))
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1
    return tuple(map(slice, *np.clip([low, high], 0, grid.shape).astype(int).tolist()))


def lattice_over(grid: Grid, box: Box, cell_mm: float, margin: int) -> Grid:
    """Cubic cells that cover a box of voxels, with a margin of cells all round."""
    step = cell_mm / grid.spacing_kji_mm
    start, size = np.array([(side.start, side.stop - side.start) for side in box]).T
    shape = np.ceil(size / step).astype(int) + 2 * margin
    return grid.subgrid(start - 0.5 + (0.5 - margin) * step, step, tuple(shape.tolist()))


def grown(labels: np.ndarray, steps: int) -> np.ndarray:
    """Labels spread into the zeros round them, by so many voxels along each axis."""
    labels = labels.copy()
    for _ in range(steps):
        for axis in range(3):
            moved = np.moveaxis(labels, axis, 0)
            for target, source in (moved[1:], moved[:-1]), (moved[:-1], moved[1:]):
                target += source * (target == 0)
    return labels


def flat_indices(is_chosen: np.ndarray, box: Box, grid: Grid) -> np.ndarray:
    """Of the true voxels of a box, in the whole grid."""
    index = np.unravel_index(np.flatnonzero(is_chosen), is_chosen.shape)
    return np.ravel_multi_index([own + side.start for own, side in zip(index, box, strict=True)], grid.shape)
