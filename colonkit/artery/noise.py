"""How noisy a scan is at the scale of a small vessel, and how much it must be smoothed for the forests to read it."""

from itertools import product

import numpy as np

from colonkit.artery.hessian import CELL_MM, FINE_MM, fine_image
from colonkit.scan.scan import Scan

# The forests learned on up to the first of these, and take a noisier image's grain for vessels. Each blur brings its
# noise down to about 25.
_NOISES_HU, _BLURS_MM = (32.0, 36.0, 52.0), (FINE_MM, 0.72, 0.95)
_SAMPLED_SHARES, _SAMPLE_CELLS = (0.3, 0.5, 0.7), 24
_LEAST_TISSUE_HU = -150


def noise_hu(fine: np.ndarray) -> float:
    """A robust spread of second differences, which most of a block's tissue is too even to move."""
    sample = fine[::4, ::4]
    bends = abs(sample[..., :-4:3] - 2 * sample[..., 2:-2:3] + sample[..., 4::3]).ravel()
    return float(np.partition(bends, len(bends) // 2)[len(bends) // 2]) + 2


def blur_for_noise_mm(scan: Scan) -> float:
    """The blur for `fine_image`, going by cubes of tissue round the middle of the scan."""
    extent_mm = (np.multiply(scan.hu.shape, scan.grid.spacing_kji_mm) - _SAMPLE_CELLS * CELL_MM)[::-1]
    cubes = (fine_image(scan, extent_mm * shares, _SAMPLE_CELLS) for shares in product(_SAMPLED_SHARES, repeat=3))
    noises_hu = [noise_hu(cube) for cube in cubes if np.median(cube) > _LEAST_TISSUE_HU]
    return float(np.interp(np.median(noises_hu or [0]), _NOISES_HU, _BLURS_MM))
