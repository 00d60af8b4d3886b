"""Organs as signed depths on a coarse lattice, which keep their edges sharp when they are interpolated."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from colonkit.scan.sampling import Box
from colonkit.simulation.angiography.bowel import Colon
from colonkit.simulation.angiography.habitus import BACK_MM, Habitus
from colonkit.simulation.angiography.lines import Vessel, undulation

CELL_MM = 2.0
_FAR_MM = -8.0


class Tissues:
    """Fields indexed [k, j, i]. Whatever is painted later pushes aside what was painted before."""

    def __init__(self, random: np.random.Generator, habitus: Habitus) -> None:
        self.random, self.habitus = random, habitus
        self.wall_mm, self.skin_mm = random.uniform(7, 14), random.uniform(4, 14 + 18 * habitus.fatness)
        margin_mm = self.wall_mm + self.skin_mm + 4
        self.origin_mm = np.array([-habitus.half_width_mm - margin_mm, -habitus.front_mm - margin_mm, -250])
        far_mm = np.array([habitus.half_width_mm + margin_mm, BACK_MM + margin_mm, 105])
        shape = tuple(((far_mm - self.origin_mm)[::-1] // CELL_MM).astype(int) + 1)
        self.solid_mm = np.full(shape, _FAR_MM, np.float32)
        self.gas_mm = np.full(shape, _FAR_MM, np.float32)
        self.hu = np.full(shape, 40, np.float32)
        self.grain, self.patches = self._texture(0.65), self._texture(3.5)
        fascia = np.exp(-((self._texture(11) / 0.05) ** 2)) * np.clip(self.patches, 0, 1.5)
        self.fat_hu = habitus.fat_hu + 2 * self.patches + random.uniform(5, 35) * fascia

    def paint_loop(self, line_mm: np.ndarray, oral_hu: float, gas_share: float) -> None:
        """Small bowel: an enhancing wall round fluid, with folds, and in some loops gas."""
        vary = self.random.uniform
        box, depth_mm = self._tube(line_mm[::4], np.full(len(line_mm[::4]), vary(7, 13)))
        lumen = np.clip((depth_mm - vary(2, 6)) / 2 + 0.5 * self.grain[box], 0, 1)
        hu = self.habitus.bowel_hu * vary(0.75, 1.2) * (1 - lumen) + oral_hu * lumen + vary(3, 14) * self.grain[box]
        gas_mm = np.minimum(depth_mm - 2, 4 * (self.patches[box] + vary(0, 0.8) * self.grain[box] + vary(-1.8, 1)))
        self._paint(box, depth_mm + 0.3 * self.grain[box], hu, gas_mm if self.random.random() < gas_share else None)

    def paint_colon(self, colon: Colon) -> None:
        """Haustra round mottled stool and pockets of gas. Narrow stretches are empty."""
        vary, at = self.random.uniform, np.arange(0, len(colon.points_mm), 3)
        gassiness, mottle = vary(-2.8, 0.8), vary(-2.2, 0)
        haustra = 1 + 0.12 * np.sin(at / vary(3, 5)) + 0.05 * undulation(self.random, at.shape, 1)
        box, depth_mm = self._tube(colon.points_mm[at], colon.radius_mm[at] * haustra)
        depth_mm += 0.8 * self.patches[box]
        wall_mm = vary(1.5, 3.5)
        lumen = np.clip((depth_mm - wall_mm) / 2, 0, 1)
        stool_hu = vary(-40, 40) + vary(15, 55) * self.grain[box]
        hu = self.habitus.bowel_hu * vary(0.5, 1) * (1 - lumen) + stool_hu * lumen
        filling = self._texture(14)[box]
        bubbles_mm = 1.2 * (self.grain[box] + mottle + np.minimum(filling, 0.5))
        pockets_mm = 5 * (0.5 * self.patches[box] + filling + gassiness)
        self._paint(box, depth_mm, hu, np.minimum(depth_mm - wall_mm, np.maximum(bubbles_mm, pockets_mm)))

    def paint_stomach(self, line_mm: np.ndarray, oral_hu: float) -> None:
        radius_mm = np.linspace(self.random.uniform(20, 34), 13, len(line_mm[::6]))
        box, depth_mm = self._tube(line_mm[::6], radius_mm)
        hu = np.where(depth_mm > 5 + self.grain[box], oral_hu, self.habitus.bowel_hu)
        level_mm = np.percentile(line_mm[:, 1], 30) - self.random.uniform(0, 15)
        self._paint(box, depth_mm, hu, np.minimum(depth_mm - 4, level_mm - self._axes(box)[1]))

    def paint_organs(self, clear_of_mm: np.ndarray) -> None:
        """Liver, spleen, kidneys with a bright cortex, and a pancreas that may be lobulated by fat.

        They lie behind the points `clear_of_mm`, which would otherwise tunnel through them.
        """
        vary, width_mm, hu = self.random.uniform, self.habitus.half_width_mm, self.habitus.bowel_hu
        box, depth_mm = self._ellipsoid((-0.5 * width_mm, -10, 70), (0.65 * width_mm, 85, 75))
        self._paint(box, depth_mm, hu * vary(0.9, 1.2) + 3 * self.patches[box])
        box, depth_mm = self._behind(clear_of_mm, (0.75 * width_mm, vary(20, 40), vary(35, 70)), (30, 42, vary(45, 65)))
        self._paint(box, depth_mm, hu * 1.5 + vary(0, 18) * self.patches[box])
        for side in (-1, 1):
            box, depth_mm = self._behind(clear_of_mm, (side * 0.56 * width_mm, 26, vary(-55, -25)), (27, 26, 54))
            cortex = np.clip(6 - depth_mm + 2 * self.patches[box], 0, 2) / 2
            self._paint(box, depth_mm, 70 + cortex * vary(80, 170))
        course_mm = np.linspace((-25, -32, -10), (0.55 * width_mm, vary(-15, 10), vary(15, 35)), 25)
        box, depth_mm = self._tube(course_mm, np.linspace(vary(13, 22), 11, 25))
        lobules_mm = np.minimum(depth_mm + self.grain[box], 0.7 * self.grain[box] + vary(0.1, 1.5) ** 2)
        self._paint(box, lobules_mm, hu * 1.2 + 12 * self.grain[box])

    def paint_trunk(self) -> None:
        """The abdominal wall with fat between its layers, the spine, the psoas muscles, the aorta and the cava."""
        box: Box = (slice(0, None),) * 3
        x, y, z = self._axes(box)
        outside_mm = -self.habitus.depth_in_cavity_mm(x, y, z)
        muscle_mm = np.minimum(outside_mm, self.wall_mm - outside_mm)
        layers_mm = abs(outside_mm - self.wall_mm / 2) + 0.6 * self.patches + self.random.uniform(-0.5, 1)
        np.minimum(self.solid_mm, -outside_mm - 2, out=self.solid_mm)
        np.minimum(self.gas_mm, -outside_mm - 4, out=self.gas_mm)
        self._paint(box, np.minimum(muscle_mm, layers_mm), 50 + 5 * self.grain)
        np.maximum(self.gas_mm, outside_mm - self.wall_mm - self.skin_mm, out=self.gas_mm)
        for centre_x, centre_y, radius_mm, hu in (
            (-38, 26, np.interp(z, (-200, 0), (21, 6)), 55),
            (38, 26, np.interp(z, (-200, 0), (21, 6)), 55),
            (0, 36, 21, 520),
            (0, 36, 19, 200),
            (-23, 2, 10, self.habitus.vein_hu),
            (0, 0, 9.5, self.habitus.artery_hu),
        ):
            box = self._box(
                np.array([centre_x - 30, centre_y - 30, -999]), np.array([centre_x + 30, centre_y + 30, 999])
            )
            x, y, _ = self._axes(box)
            self._paint(box, radius_mm - np.hypot(x - centre_x, y - centre_y) + 0 * z, hu + 6 * self.grain[box])

    def clear_round(self, points_mm: np.ndarray, clearance_mm: np.ndarray) -> None:
        """Leave fat round the points. A clearance under zero lets organs close over them."""
        box, depth_mm = self._tube(points_mm, clearance_mm, margin_mm=3)
        is_near = depth_mm > _FAR_MM
        np.minimum(self.solid_mm[box], -depth_mm, out=self.solid_mm[box], where=is_near)
        np.minimum(self.gas_mm[box], -depth_mm - 2, out=self.gas_mm[box], where=is_near)

    def clear_round_vessels(self, vessels: list[Vessel], clearance_mm: float) -> None:
        points_mm = np.concatenate([vessel.points_mm[::2] for vessel in vessels])
        radius_mm = np.concatenate([vessel.radius_mm[::2] for vessel in vessels])
        varied_mm = clearance_mm + (0.3 + 0.2 * clearance_mm) * undulation(self.random, radius_mm.shape, 5)
        self.clear_round(points_mm, np.minimum(radius_mm + varied_mm, 9))

    def _paint(self, box: Box, depth_mm: np.ndarray, hu: np.ndarray, gas_mm: np.ndarray | None = None) -> None:
        apart_mm = self.random.uniform(-1, 1.5) + 3 * self.habitus.fatness
        self.solid_mm[box] = np.maximum(np.minimum(self.solid_mm[box], -depth_mm - apart_mm), depth_mm)
        np.copyto(self.hu[box], hu, where=depth_mm >= np.minimum(self.solid_mm[box], -apart_mm / 2), casting="unsafe")
        self.gas_mm[box] = np.minimum(self.gas_mm[box], -depth_mm - apart_mm - 1.5)
        if gas_mm is not None:
            self.gas_mm[box] = np.maximum(self.gas_mm[box], gas_mm)

    def _tube(self, points_mm: np.ndarray, radius_mm: np.ndarray, margin_mm: float = 5) -> tuple[Box, np.ndarray]:
        """The depth within a union of spheres."""
        reach_mm = radius_mm.max() + margin_mm
        box = self._box(points_mm.min(axis=0) - reach_mm, points_mm.max(axis=0) + reach_mm)
        depth_mm = np.full(self.hu[box].shape, -99, np.float32)
        if depth_mm.size:
            cells = ((points_mm - self.origin_mm)[:, ::-1] / CELL_MM - [part.start for part in box]).astype(np.float32)
            steps = np.arange(-np.ceil(reach_mm / CELL_MM), np.ceil(reach_mm / CELL_MM) + 1, dtype=np.float32)
            near = np.clip(np.rint(cells)[..., None] + steps, 0, np.array(depth_mm.shape, np.float32)[:, None] - 1)
            k, j, i = np.moveaxis((near - cells[..., None]) ** 2, 1, 0)
            apart_mm = CELL_MM * np.sqrt(k[:, :, None, None] + j[:, None, :, None] + i[:, None, None, :])
            k, j, i = np.moveaxis(near.astype(np.intp), 1, 0)
            rows, columns = self.hu[box].shape[1:]
            flat = (k[:, :, None, None] * rows + j[:, None, :, None]) * columns + i[:, None, None]
            depths_mm = radius_mm.astype(np.float32)[:, None, None, None] - apart_mm
            np.maximum.at(depth_mm.reshape(-1), flat.ravel(), depths_mm.ravel())
        return box, depth_mm

    def _behind(self, points_mm: np.ndarray, centre_mm: ArrayLike, radii_mm: ArrayLike) -> tuple[Box, np.ndarray]:
        """An ellipsoid, moved back until none of the points is in it."""
        x, y, z = ((points_mm - centre_mm) / radii_mm).T
        overlap = (y + np.sqrt(np.maximum(1 - x * x - z * z, 0)))[x * x + z * z < 1].max(initial=0)
        return self._ellipsoid(centre_mm + np.multiply(radii_mm, (0, overlap, 0)), radii_mm)

    def _ellipsoid(self, centre_mm: ArrayLike, radii_mm: ArrayLike) -> tuple[Box, np.ndarray]:
        centre_mm, radii_mm = np.asarray(centre_mm), np.asarray(radii_mm)
        box = self._box(centre_mm - radii_mm * 1.3, centre_mm + radii_mm * 1.3)
        squares = [((a - c) / r) ** 2 for a, c, r in zip(self._axes(box), centre_mm, radii_mm, strict=True)]
        return box, (1 - np.sqrt(sum(squares))) * radii_mm.min() + 0.5 * self.patches[box]

    def _box(self, low_mm: np.ndarray, high_mm: np.ndarray) -> Box:
        low, high = (np.maximum((mm - self.origin_mm)[::-1] // CELL_MM, 0).astype(int) for mm in (low_mm, high_mm))
        return tuple(map(slice, low, high + 2))

    def _axes(self, box: Box) -> list[np.ndarray]:
        """x, y and z of the box's cells, shaped to broadcast."""
        k, j, i = np.ix_(*(np.arange(size)[part] for size, part in zip(self.hu.shape, box, strict=True)))
        return [
            (start + CELL_MM * index).astype(np.float32) for start, index in zip(self.origin_mm, (i, j, k), strict=True)
        ]

    def _texture(self, sigma_cells: float) -> np.ndarray:
        """A random field of unit variance. It repeats, which nothing is large enough to see, to be cheap."""
        side = 48 if sigma_cells < 5 else 80
        tile = gaussian_filter(
            self.random.standard_normal((side,) * 3, np.float32), sigma_cells, mode="wrap", truncate=3
        )
        return np.pad((tile - tile.mean()) / tile.std(), [(0, max(size - side, 0)) for size in self.hu.shape], "wrap")
