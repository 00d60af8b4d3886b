"""The same patient, prepared, placed or scanned differently."""

from dataclasses import replace
from itertools import product

import numpy as np

from colonkit.curves import arc_lengths_mm
from colonkit.scan.grid import Grid
from colonkit.scan.sampling import part_of
from colonkit.simulation.canvas import AIR_HU, WATER_HU
from colonkit.simulation.cases import GAS_BELOW_HU, LUNG_BELOW_HU, TAGGED_ABOVE_HU, ColonCase, Label, is_colon
from colonkit.simulation.edits.voxels import Seed, edited, measure_noise_hu, rough_distance_mm
from colonkit.simulation.fluid import WEAKEST_TAGGING_HU
from colonkit.simulation.physics import acquire
from colonkit.simulation.randomness import Warp
from colonkit.simulation.settings import DOWN_LPS

_WARP_STRIDE = 8  # slices between which a warp is as good as linear


def reduce(case: ColonCase, spacing_mm: float = 1.4) -> ColonCase:
    """Average whole blocks of voxels, as large as fit in `spacing_mm`. Pixels of 0.66 mm become 1.33 mm."""
    return _averaged(case, "reduce", np.maximum(spacing_mm // case.scan.grid.spacing_kji_mm, 1).astype(int))


def thicken_slices(case: ColonCase, slice_mm: float) -> ColonCase:
    """Average whole slices, to the thickness nearest `slice_mm`."""
    count = max(round(slice_mm / case.scan.grid.spacing_kji_mm[0]), 1)
    return _averaged(case, "thicken_slices", np.array([count, 1, 1]))


def add_noise(case: ColonCase, seed: Seed, noise_hu: float) -> ColonCase:
    """Labels stay, since the anatomy does."""
    hu = acquire(np.random.default_rng(seed), case.scan.hu, case.scan.grid, blur_mm=0, noise_hu=noise_hu)
    return edited(case, "add_noise", np.where(case.scan.hu < -1024, case.scan.hu, hu), case.labels)


def crop(case: ColonCase, *, top_mm: float = 0, bottom_mm: float = 0, sides_mm: float = 0) -> ColonCase:
    """Take so much off the scan's edges. The centerline stays whole, and may leave the scan."""
    slice_mm, _, pixel_mm = case.scan.grid.spacing_kji_mm
    (slices, _, columns), side = case.labels.shape, int(sides_mm / pixel_mm)
    box = np.s_[int(bottom_mm / slice_mm) : max(slices - int(top_mm / slice_mm), 0), :, side : columns - side]
    if min(top_mm, bottom_mm, sides_mm) < 0 or not case.labels[box].size:
        raise ValueError("a crop must take 0 mm or more from each edge, and leave something")
    return edited(case, "crop", case.scan.hu[box], case.labels[box], part_of(case.scan.grid, box))


def retag(case: ColonCase, seed: Seed, strength: float) -> ColonCase:
    """Multiply the contrast in all labelled fluid. Fluid that is left untagged loses its label."""
    hu, labels = case.scan.hu.copy(), case.labels.copy()
    gut = (labels > 0) & (labels < Label.LUNG.value)
    tagged = gut & (hu > TAGGED_ABOVE_HU)
    if not tagged.any():
        return case
    tagging_hu = float(np.median(hu[tagged]))
    voxels = np.flatnonzero(rough_distance_mm(tagged, case.scan.grid.spacing_kji_mm, 3.5) <= 3.5)
    old_hu = hu.take(voxels).astype(np.float32)
    # The film is a mix of gas and fluid; all else that is bright is a mix of tissue and fluid.
    film = gut.take(voxels) & (old_hu > GAS_BELOW_HU) & (old_hu <= TAGGED_ABOVE_HU)
    in_film_hu = (old_hu - AIR_HU) / (tagging_hu - AIR_HU) * (tagging_hu - WATER_HU)
    contrast_hu = np.where(film, in_film_hu, (old_hu - WATER_HU).clip(0) * (old_hu > 70))
    lost_noise_hu = measure_noise_hu(case) * np.sqrt(max(1 - strength**2, 0)) * (old_hu > 70)
    noise_hu = lost_noise_hu * np.random.default_rng(seed).standard_normal(len(voxels))
    hu.put(voxels, old_hu - (1 - strength) * contrast_hu + noise_hu)
    if strength * tagging_hu < WEAKEST_TAGGING_HU:
        labels[gut & (hu >= GAS_BELOW_HU)] = 0
    return edited(case, "retag", hu, labels)


def warp(case: ColonCase, seed: Seed, *, deformation_mm: float = 10, scale: float = 1) -> ColonCase:
    """Bend the patient, then scale them. Nothing moves along gravity, so that fluid stays level.

    Each voxel is copied from its nearest source, which keeps the noise and the labels exact.
    """
    grid = case.scan.grid
    bend = Warp(np.random.default_rng(seed), deformation_mm, axes=np.equal(DOWN_LPS[case.position], 0))
    hu, labels = np.empty_like(case.scan.hu), np.empty_like(case.labels)
    plane = np.indices((1, *grid.shape[1:])).reshape(3, -1).T

    def sources(k: int) -> np.ndarray:
        points_mm = grid.to_lps(plane + np.array([k, 0, 0])).astype(np.float32)
        return np.ascontiguousarray(grid.to_kji(bend.source_of(points_mm)).T + 0.5, np.float32)

    above = sources(0)
    for k in range(len(hu)):
        if k % _WARP_STRIDE == 0:
            below, above = above, sources(k + _WARP_STRIDE)
        index = (below + (above - below) * (k % _WARP_STRIDE / _WARP_STRIDE)).astype(np.intp)
        voxels = np.ravel_multi_index(tuple(index), grid.shape, mode="clip").reshape(grid.shape[1:])
        hu[k], labels[k] = case.scan.hu.take(voxels), case.labels.take(voxels)

    line_mm = bend.move(case.centerline_lps_mm) * scale
    spans_mm = np.interp(case.collapsed_mm, arc_lengths_mm(case.centerline_lps_mm), arc_lengths_mm(line_mm))
    return replace(
        edited(case, "warp", hu, labels, Grid(grid.shape, np.diag([scale, scale, scale, 1]) @ grid.ijk_to_lps)),
        centerline_lps_mm=line_mm,
        landmarks_lps_mm={name: bend.move(point) * scale for name, point in case.landmarks_lps_mm.items()},
        collapsed_mm=tuple((start, stop) for start, stop in spans_mm.tolist()),
    )


def _averaged(case: ColonCase, edit: str, block: np.ndarray) -> ColonCase:
    """A block is lumen if it holds some, and its mean is gas or tagged fluid or it holds nothing else."""
    if (block == 1).all():
        return case
    shape = tuple((case.labels.shape // block).tolist())
    total_hu, labels, colon = np.zeros(shape, np.int32), np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    whole = np.ones(shape, bool)
    for first in product(*map(range, block)):
        part = tuple(slice(start, size * step, step) for start, size, step in zip(first, shape, block, strict=True))
        part_labels = np.ascontiguousarray(case.labels[part])
        total_hu += case.scan.hu[part]
        whole &= part_labels > 0
        np.maximum(labels, part_labels, out=labels)
        np.maximum(colon, part_labels * is_colon(part_labels), out=colon)
    hu = np.rint(total_hu / np.float32(block.prod()))
    np.copyto(labels, colon, where=colon > 0)
    labels *= (
        whole | (hu < GAS_BELOW_HU) | (hu > TAGGED_ABOVE_HU) | ((labels == Label.LUNG.value) & (hu < LUNG_BELOW_HU))
    )
    return edited(case, edit, hu, labels, case.scan.grid.subgrid((block - 1) / 2, block, shape))
