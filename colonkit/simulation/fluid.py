"""Fluid that lies in the gut's low places, each pool at its own level."""

import numpy as np

from colonkit.curves import stretches
from colonkit.simulation.canvas import AIR_HU, SOFT_HU, WATER_HU, Canvas, covered, voxel_width_mm
from colonkit.simulation.cases import TAGGED_ABOVE_HU
from colonkit.simulation.tubes import Lumen

DRY = -1e4
WEAKEST_TAGGING_HU = 130  # below this, fluid cannot be told from enhanced tissue
_BIN = 4  # stations: more than the thickest slice, so that no bin of an open tube is empty


def _tagged_above_hu(fluid_hu: np.ndarray) -> np.ndarray:
    """Where tagged fluid ends: the references' threshold, lowered for fluid that is itself barely above it."""
    return np.clip(0.7 * fluid_hu, 0.9 * WEAKEST_TAGGING_HU, TAGGED_ABOVE_HU)


class Pools:
    """The floor and roof along a tube, and the level of what has been poured into it."""

    def __init__(self, lumen: Lumen, down: np.ndarray, stations: int) -> None:
        self.height_mm = -(lumen.points_mm @ down.astype(np.float32))
        is_open = lumen.share > 0.5
        bins, heights_mm = lumen.station[is_open] // _BIN, self.height_mm[is_open]
        self._stations, count = stations, stations // _BIN + 1
        self._floor_mm, self._roof_mm = np.full(count, -DRY, np.float32), np.full(count, DRY, np.float32)
        np.minimum.at(self._floor_mm, bins, heights_mm)
        np.maximum.at(self._roof_mm, bins, heights_mm)
        self._room = np.bincount(bins, minlength=count)
        self._level_mm = np.full(count, DRY, np.float32)

    @property
    def level_mm(self) -> np.ndarray:
        """At each station. A pool's level also holds just beyond it, so that its shores are the wall's own."""
        padded = np.pad(self._level_mm, 1, mode="edge")
        shores_mm = np.where(self._level_mm > DRY, self._level_mm, np.maximum(padded[:-2], padded[2:]))
        return np.repeat(shores_mm, _BIN)[: self._stations]

    def scatter(self, rng: np.random.Generator, share: float, count: int) -> None:
        """Pour a share of the tube's volume, in unequal parts, at random places."""
        room = self._room.sum()
        if not room:
            return
        for poured in rng.dirichlet(np.full(count, 0.6)).cumsum() * share * room:
            start = self._lowest_near(rng.choice(len(self._room), p=self._room / room), int(rng.integers(25)))
            for level_mm in self._floor_mm[start] + np.arange(1, 70, 1.5) + rng.random():
                raised_mm, pool = self._level_mm.copy(), self._pool(start, level_mm)
                raised_mm[pool] = np.maximum(raised_mm[pool], level_mm)
                if self._held(slice(None), raised_mm) > poured:
                    break
                self._level_mm = raised_mm

    def flood(self, rng: np.random.Generator) -> None:
        """Fill a low bend to above its roof, if that takes less than a sixth of the tube."""
        roof_mm = np.where(self._room > np.median(self._room) / 4, self._roof_mm, -DRY)
        for place in rng.integers(len(roof_mm) // 10, len(roof_mm), 8).tolist():
            start = max(place - 30, len(roof_mm) // 10)
            start += int(roof_mm[start : place + 30].argmin())
            level_mm = roof_mm[start] + rng.uniform(2, 14)
            pool = self._pool(start, level_mm)
            if self._room[start] and self._held(pool, level_mm) < self._room.sum() / 6:
                self._level_mm[pool] = np.maximum(self._level_mm[pool], level_mm)
                return

    def fill(self, start: int, stop: int, share: float) -> None:
        """Put one level across some stations, with about this share of them below it."""
        span = slice(start // _BIN, stop // _BIN + 1)
        if (is_open := self._room[span] > 0).any():
            heights_mm = np.linspace(self._floor_mm[span][is_open], self._roof_mm[span][is_open], 5)
            self._level_mm[span] = np.quantile(heights_mm, share) + 3 * (share == 1)

    def cling(self, lumen: Lumen, residue: np.ndarray) -> None:
        """Count some voxels as fluid, however high they lie. After all pouring."""
        level_mm = self.level_mm[lumen.station[residue]]
        self.height_mm[residue] = np.minimum(self.height_mm[residue], level_mm - 2)

    def _lowest_near(self, place: int, reach: int) -> int:
        start = max(place - reach, 0)
        return int(start + self._floor_mm[start : place + reach + 1].argmin())

    def _pool(self, start: int, level_mm: float) -> slice:
        wet = stretches(self._floor_mm < level_mm)
        return slice(*wet[np.searchsorted(wet[:, 1], start, "right").clip(max=len(wet) - 1)])

    def _held(self, pool: slice, level_mm: float | np.ndarray) -> float:
        floor_mm, roof_mm = self._floor_mm[pool], self._roof_mm[pool]
        depth = np.clip((level_mm - floor_mm) / (abs(roof_mm - floor_mm) + 1), 0, 1)
        return float(self._room[pool] @ (depth * depth * (3 - 2 * depth)))


class Contents:
    """Gas and fluid, held back until every wall is painted: two lumens may share a voxel with the wall between them."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._changes: list[tuple[np.ndarray, np.ndarray]] = []
        self.bright_hu = np.zeros(canvas.grid.shape, np.int16)
        """Above this a voxel is labelled lumen, as it is when it is gas. 0 stands for the references' threshold."""

    def add(self, lumen: Lumen, pools: Pools, fluid_hu: np.ndarray, labels: np.ndarray, wall_mm: float) -> None:
        """Paint a tube's wall, and note what it holds. `fluid_hu` has one value a voxel, `labels` one a station."""
        canvas, width_mm = self._canvas, voxel_width_mm(self._canvas.grid)
        canvas.blend(lumen.voxels, lumen.flesh(wall_mm, width_mm), SOFT_HU)
        canvas.occupy(lumen.voxels, lumen.depth_mm)
        inside = np.flatnonzero(lumen.depth_mm > -0.6 * width_mm)
        voxels, station, depth_mm, share = (
            a[inside] for a in (lumen.voxels, lumen.station, lumen.depth_mm, lumen.share)
        )
        fluid_hu = np.maximum(fluid_hu[inside], WATER_HU)
        meniscus_mm = (1.5 - 0.5 * depth_mm).clip(0)
        under_mm = pools.level_mm[station] + meniscus_mm - pools.height_mm[inside]
        wet = covered(under_mm, float(canvas.grid.spacing_kji_mm[1]))
        self._changes.append((voxels, share * (AIR_HU - SOFT_HU + wet * (fluid_hu - AIR_HU))))

        is_bone = canvas.hu.take(voxels) > WEAKEST_TAGGING_HU
        claimed = (depth_mm > 0) | ((canvas.labels.take(voxels) == 0) & ~is_bone)
        canvas.labels.put(voxels[claimed], labels[station[claimed]])
        tagged = np.flatnonzero((under_mm > -3) & (fluid_hu > WEAKEST_TAGGING_HU))
        # Away from the wall the film is lumen, and noise makes no hole in a pool.
        inner_hu = np.where(under_mm[tagged] < 4, AIR_HU, SOFT_HU)
        edge_hu = _tagged_above_hu(fluid_hu[tagged])
        self.bright_hu.put(voxels[tagged], np.where(share[tagged] > 0.8, inner_hu, edge_hu))

    def pour(self) -> None:
        hu = self._canvas.hu
        for voxels, change_hu in self._changes:
            hu.put(voxels, np.maximum(hu.take(voxels) + change_hu, AIR_HU))
