"""The cues that tell a vessel from an organ's edge and from noise (section 5), at crest points."""

from itertools import product

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

from colonkit.artery.geometry import dot, normals, unit
from colonkit.artery.hessian import CELL_MM, SCALES_MM
from colonkit.artery.ridges import BLOCK_CELLS, MARGIN_CELLS, Crests

PAPER_CUES = ("intensity", "vesselness", "ray_length_mm", "slab_mip", "spanning_tree")
_RINGS_MM = (2.0, 3.6)  # just outside a 2 mm vessel, and beyond its companion vein
_RING_CUES = ("over_brightest", "over_third_brightest", "over_median", "darkest", "over_darkest_pair")
_BARE_CUES = ("vesselness", "spanning_tree", "line_hu", "axis_near_hu", "axis_far_hu", "ring_hu", "ring_bright_hu")
CUES = (
    *PAPER_CUES,
    "tree_alignment",
    "centre_hu",
    "over_ring_mean",
    "axis_near_contrast",
    "axis_far_contrast",
    "axis_roughness",
    "flatness",
    "blobness",
    "vesselness_over_noise",
    *(f"vesselness_{scale_mm}mm" for scale_mm in SCALES_MM),
    *(f"ring_{radius_mm}mm_{name}" for radius_mm in _RINGS_MM for name in _RING_CUES),
    *(f"bare_{name}" for name in _BARE_CUES),
)

_SIDE = BLOCK_CELLS + 2 * MARGIN_CELLS
_STRIDES = np.array([_SIDE * _SIDE, _SIDE, 1])
_SPHERE = np.array([cell for cell in product(range(-2, 3), repeat=3) if np.dot(cell, cell) <= 4]) @ _STRIDES
_RAY_DIRECTIONS = unit(np.array([cell for cell in product((-1.0, 0.0, 1.0), repeat=3) if any(cell)]))
_RAY_STEP_MM = 1.5
_RAYS = np.rint(np.arange(1, 5)[:, None, None] * _RAY_STEP_MM / CELL_MM * _RAY_DIRECTIONS).astype(int) @ _STRIDES
_RAY_STOP_HU = -24  # the paper's limit of soft tissue (section 9)
_SLAB_CELLS = 8  # two of these make a slab of 13 mm; slabs overlap by half
_TREE_REACH_MM = 2.2
_ANGLES = np.arange(8) * np.pi / 4
_AXIS_MM = np.array([-1.2, 1.2, -2.4, 2.4, -3.8, 3.8, -5.2, 5.2])
# In the frame of a crest point: two rings, each drawn at three places along the tangent, and then the tangent itself.
_PROBES_MM = np.array(
    [(r * np.cos(a), r * np.sin(a), along) for r in _RINGS_MM for a in _ANGLES for along in (-1.6, 0, 1.6)]
    + [(0, 0, along) for along in _AXIS_MM],
    np.float32,
)


def measure_cues(crests: Crests) -> np.ndarray:
    """One row of `CUES` for each crest point."""
    fine, flat = crests.fine, crests.cells @ _STRIDES
    strongest = crests.vesselness.max(axis=0)
    first, second, third = crests.eigenvalues[:, crests.vesselness.argmax(axis=0), np.arange(len(flat))]
    centre_hu = fine.take(flat)
    probes = _probes(crests)
    rings_hu, axis_hu = _probed(fine, probes)
    spread, bare_spread, alignment = _spanning_tree(crests, strongest)
    ring_mean_hu = rings_hu[0].mean(axis=0)
    line_hu = (centre_hu + axis_hu[0] + axis_hu[1]) / 3
    columns = [
        fine.take(_SPHERE[:, None] + flat).mean(axis=0),
        strongest,
        _ray_lengths_mm(fine, flat),
        _slab_mip(fine, crests.cells, centre_hu),
        spread,
        alignment,
        centre_hu,
        line_hu - ring_mean_hu,
        axis_hu[2:4].min(axis=0) - ring_mean_hu,
        axis_hu[4:].mean(axis=0) - ring_mean_hu,
        abs(axis_hu[:4] - line_hu).mean(axis=0) / (abs(line_hu - ring_mean_hu) + 10),
        second / np.minimum(first, -1e-3),
        third / np.minimum(second, -1e-3),
        strongest / crests.noise_hu,
        *crests.vesselness,
    ]
    for ring_hu in rings_hu:
        ordered = np.sort(ring_hu, axis=0)
        darkest_pair = np.maximum(ring_hu[:4], ring_hu[4:]).min(axis=0)  # both sides of a sheet of fat
        columns += [*(line_hu - ordered[[7, 5, 3]]), ordered[0], line_hu - darkest_pair]
    (ring_hu, _), axis_hu = _probed(crests.bare, probes)
    columns += [
        crests.bare_vesselness,
        bare_spread,
        (crests.bare.take(flat) + axis_hu[0] + axis_hu[1]) / 3,
        axis_hu[2:4].min(axis=0),
        axis_hu[4:].mean(axis=0),
        ring_hu.mean(axis=0),
        np.maximum(ring_hu[:4], ring_hu[4:]).min(axis=0),
    ]
    return np.array(columns, np.float32).T


def strength_hu(cues: np.ndarray) -> np.ndarray:
    """The vesselness of each row, with the organs or without them."""
    return np.maximum(cues[:, CUES.index("vesselness")], cues[:, CUES.index("bare_vesselness")])


def _probes(crests: Crests) -> np.ndarray:
    """The flat index of each of `_PROBES_MM` round each point."""
    frames = np.stack([*normals(crests.tangents), crests.tangents]).astype(np.float32)
    offsets = np.rint(_PROBES_MM / CELL_MM @ frames.reshape(3, -1)).reshape(len(_PROBES_MM), -1, 3)
    return (offsets @ _STRIDES.astype(np.float32)).astype(np.intp) + crests.cells @ _STRIDES


def _probed(image: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """HU on the rings, shape (rings, angles, points), and along the tangent, shape (places, points)."""
    rings, axis = np.split(image.take(probes), [-len(_AXIS_MM)])
    return rings.reshape(len(_RINGS_MM), len(_ANGLES), 3, probes.shape[1]).mean(axis=2), axis


def _ray_lengths_mm(fine: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """The summed length of 26 rays that stop at fat: long in an organ or a large vessel (section 5.3)."""
    is_going = fine.take(_RAYS[..., None] + flat) > _RAY_STOP_HU
    for step in range(1, len(is_going)):
        is_going[step] &= is_going[step - 1]
    return _RAY_STEP_MM * is_going.sum(axis=(0, 1))


def _slab_mip(fine: np.ndarray, cells: np.ndarray, centre_hu: np.ndarray) -> np.ndarray:
    """Line contrast in the axial, coronal and sagittal slab MIPs, cast back on the points that show in them (5.4)."""
    total = np.zeros(len(cells), np.float32)
    for axis in range(3):
        halves = np.ascontiguousarray(np.moveaxis(fine, axis, 0)).reshape(-1, _SLAB_CELLS, _SIDE * _SIDE).max(axis=1)
        slabs = np.maximum(halves[:-1], halves[1:])
        row, column = np.delete(cells, axis, axis=1).T
        flat = ((cells[:, axis] - _SLAB_CELLS // 2) // _SLAB_CELLS * _SIDE + row) * _SIDE + column
        sideways = np.array([3, 3 * _SIDE, 2 * _SIDE + 2, 2 * _SIDE - 2])[:, None]
        flanks_hu = np.maximum(slabs.take(flat + sideways), slabs.take(flat - sideways)).min(axis=0)
        total += np.maximum(centre_hu - flanks_hu, 0)
    return total


def _spanning_tree(crests: Crests, vesselness: np.ndarray) -> list[np.ndarray]:
    """Both kinds of vesselness, and agreement in direction, spread along the crests' minimum spanning tree (5.5).

    The tree joins strong points first, so a faint point on the way between two strong ones takes on their strength.
    """
    count, strength = len(vesselness), np.maximum(vesselness, crests.bare_vesselness)
    a, b = KDTree(crests.points_mm, balanced_tree=False).query_pairs(_TREE_REACH_MM, output_type="ndarray").T
    if not len(a):
        return [np.zeros(count)] * 3
    weights = np.linalg.norm(crests.points_mm[a] - crests.points_mm[b], axis=1) / (strength[a] + strength[b]) + 1e-6
    tree = minimum_spanning_tree(coo_array((weights, (a, b)), shape=(count, count)), overwrite=True)
    a, b = np.repeat(np.arange(count), np.diff(tree.indptr)), tree.indices
    a, b = np.r_[a, b], np.r_[b, a]
    agreement = dot(crests.tangents[a], crests.tangents[b]) ** 4
    shares = np.maximum(np.bincount(a, minlength=count), 2) + 1  # a loose end leaks, so short chains fade
    spread = [vesselness, crests.bare_vesselness, np.bincount(a, agreement, count) / (shares - 1)]
    for _ in range(8):
        spread = [(values + np.bincount(a, values[b], count)) / shares for values in spread]
    return spread
