"""Harder forms of a labelled angiography. Each edit returns a new case, and they can be chained."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

from colonkit.evaluation.artery import every_millimetre
from colonkit.scan.grid import Grid
from colonkit.scan.scan import Scan
from colonkit.simulation.angiography.patient import Angiogram

DRAWS = 5  # where the route is a close call, one draw of the noise or the particles says little
_FLOW_STRIDE, _FLOW_STEPS = 4, 6


def harder_forms(case: Angiogram) -> Iterator[tuple[str, Angiogram]]:
    """All but the first few start from slices of about 1 mm, which halves the work."""
    for slice_mm in (1.5, 2, 3):
        yield f"Slices of {slice_mm} mm", thicker(case, slice_mm)
    case = thicker(case, 1)
    for noise_hu, draw in product((25, 45, 65), range(DRAWS)):
        yield f"{noise_hu} HU more noise", noisier(case, noise_hu, draw)
    for share in (0.4, 0.2):
        yield f"Enhancement cut to {share:.0%}", fainter(case, share)
    for margin_mm in (40, 10):
        yield f"Cropped to {margin_mm} mm round the vessel", cropped(case, margin_mm)
    for name, factors in (("A fifth larger", 1.2), ("A quarter smaller", 0.75), ("A third flatter", (1, 0.67, 1))):
        yield name, scaled(case, factors)
    yield "Organs grown to 2 mm from the vessel", (tight := buried(case, 2))
    yield "The same, and a quarter flatter and narrower", scaled(tight, (0.75, 0.75, 1))
    for share in (0.5, 0.2):
        yield f"Fat shrunk towards {share:.0%}", (lean := slimmed(case, share))
        yield f"Fat shrunk towards {share:.0%}, with 20 HU more noise", noisier(lean, 20)
        yield f"Fat shrunk towards {share:.0%}, with organs grown to 2 mm", buried(lean, 2)


def thicker(case: Angiogram, slice_mm: float) -> Angiogram:
    merged = max(round(slice_mm / case.scan.grid.spacing_kji_mm[0]), 1)
    count = len(case.scan.hu) // merged
    hu = case.scan.hu[: count * merged].reshape(count, merged, *case.scan.hu.shape[1:]).mean(1, np.float32)
    return _with_voxels(case, hu, case.scan.grid.subgrid(((merged - 1) / 2, 0, 0), (merged, 1, 1), hu.shape))


def noisier(case: Angiogram, noise_hu: float, draw: int = 0) -> Angiogram:
    noise = ndimage.gaussian_filter(np.random.default_rng(draw).standard_normal(case.scan.hu.shape, np.float32), 0.6)
    return _with_voxels(case, case.scan.hu + noise * (noise_hu / noise.std()))


def fainter(case: Angiogram, share: float) -> Angiogram:
    return _with_voxels(case, np.minimum(case.scan.hu, 40 + np.float32(share) * (case.scan.hu - 40)))


def cropped(case: Angiogram, margin_mm: float) -> Angiogram:
    grid = case.scan.grid
    index, margin = grid.to_kji(every_millimetre(case.marginal_lps_mm)), margin_mm / grid.spacing_kji_mm
    low, high = (np.maximum(bound, 0).astype(int) for bound in (index.min(0) - margin, index.max(0) + margin + 1))
    hu = case.scan.hu[tuple(map(slice, low, high))]
    return _with_voxels(case, hu, grid.subgrid(low, 1, hu.shape))


def scaled(case: Angiogram, factors_lps: float | tuple[float, ...]) -> Angiogram:
    """The same voxels at another spacing, so the vessels change their width with the body."""
    grid = Grid(case.scan.hu.shape, np.diag([*np.broadcast_to(factors_lps, 3), 1]) @ case.scan.grid.ijk_to_lps)
    return _moved(_with_voxels(case, case.scan.hu, grid), lambda points: points * factors_lps)


def buried(case: Angiogram, clear_mm: float) -> Angiogram:
    """Organs grow 10 mm into the fat, but stop `clear_mm` from the wall of a labelled vessel, taken as 2 mm wide."""
    hu, grid = case.scan.hu, case.scan.grid
    is_organ = ndimage.binary_opening(ndimage.uniform_filter(hu[::2, ::2, ::2], 2) > -10, iterations=2)
    depth_mm = 10 - ndimage.distance_transform_edt(~is_organ, 2 * grid.spacing_kji_mm)
    near = np.nonzero((depth_mm > -4) & ~ndimage.binary_erosion(is_organ))
    vessels = KDTree(
        every_millimetre([*case.marginal_lps_mm, *case.uncertain_lps_mm, *case.other_vessels_lps_mm.values()])
    )
    apart_mm = vessels.query(grid.to_lps(2 * np.transpose(near)), distance_upper_bound=15)[0]
    depth_mm[near] = np.minimum(depth_mm[near], apart_mm - clear_mm - 1)
    depth_mm = ndimage.affine_transform(depth_mm, [0.5] * 3, 0, hu.shape, np.float32, order=1, mode="nearest")
    filled = (0.5 + 0.5 * np.tanh(1.2 * depth_mm)) * (hu > -250)
    return _with_voxels(case, hu + filled * (70 - ndimage.uniform_filter(hu, 3).clip(-110, 70)))


def slimmed(case: Angiogram, share: float) -> Angiogram:
    """Weight loss: a flow shrinks pure fat to a share of its volume, and carries the organs along at their own size.

    What fat is left is 20 HU denser, as in the lean.
    """
    hu, grid = case.scan.hu, case.scan.grid
    is_fat = abs(ndimage.uniform_filter(hu, 2) + 115) < 75
    fat = ndimage.uniform_filter(is_fat.astype(np.float32), _FLOW_STRIDE)[(slice(None, None, _FLOW_STRIDE),) * 3]
    cells = np.indices(fat.shape, np.float32)
    sources, flows = cells, []
    for _ in range(_FLOW_STEPS):
        flows.append(_flow(np.log(share) / _FLOW_STEPS * _at([fat], sources)[0] ** 2, grid.spacing_kji_mm))
        sources = _at(sources - cells, cells - flows[-1]) + cells - flows[-1]

    def carried(points_lps_mm: np.ndarray) -> np.ndarray:
        at = grid.to_kji(points_lps_mm.reshape(-1, 3)).T / _FLOW_STRIDE
        for flow in flows:
            at = at + _at(flow, at + _at(flow, at))
        return grid.to_lps(_FLOW_STRIDE * at.T).reshape(points_lps_mm.shape)

    slices, rows, columns = (
        np.maximum(1 - abs(np.minimum(np.arange(fine) / _FLOW_STRIDE, coarse - 1)[:, None] - range(coarse)), 0)
        for fine, coarse in zip(hu.shape, fat.shape, strict=True)
    )
    denser = hu + np.int16(20) * is_fat
    planes = (_FLOW_STRIDE * rows @ np.tensordot(weights, sources, (0, 1)) @ columns.T for weights in slices)
    denser[:, [0, -1]] = denser[:, :, [0, -1]] = -1000  # or skin that touches the edge would be drawn out
    return _moved(_with_voxels(case, np.array([_at([denser], plane)[0] for plane in planes])), carried)


def _flow(divergence: np.ndarray, spacing_kji_mm: np.ndarray) -> np.ndarray:
    """The curl-free step, in cells, that changes volume so. It is mostly sideways, since the spine keeps its length."""
    padded = [fft.next_fast_len(size + size // 2) for size in divergence.shape]
    waves = np.ix_(*(2 * np.pi * fft.fftfreq(size).astype(np.float32) for size in padded))
    mobility = (np.array([0.2, 1, 1]) / spacing_kji_mm**2).astype(np.float32)
    potential = fft.fftn(ndimage.gaussian_filter(divergence, 0.7), padded)
    potential /= -sum(ease * wave**2 for ease, wave in zip(mobility, waves, strict=True)) - 1e-9
    steps = [fft.ifftn(1j * ease * wave * potential).real for ease, wave in zip(mobility, waves, strict=True)]
    return np.array(steps)[:, *map(slice, divergence.shape)]


def _at(volumes: np.ndarray | list[np.ndarray], index: np.ndarray) -> np.ndarray:
    return np.array([ndimage.map_coordinates(volume, index, order=1, mode="nearest") for volume in volumes])


def _with_voxels(case: Angiogram, hu: np.ndarray, grid: Grid | None = None) -> Angiogram:
    grid = grid or case.scan.grid
    return replace(case, scan=Scan(np.ascontiguousarray(hu, np.int16), grid, grid))


def _moved(case: Angiogram, move: Callable[[np.ndarray], np.ndarray]) -> Angiogram:
    return replace(
        case,
        seeds_lps_mm={name: move(point) for name, point in case.seeds_lps_mm.items()},
        marginal_lps_mm=list(map(move, case.marginal_lps_mm)),
        uncertain_lps_mm=list(map(move, case.uncertain_lps_mm)),
        other_vessels_lps_mm={name: move(line) for name, line in case.other_vessels_lps_mm.items()},
    )
