"""A simulated CT colonography, with its truth."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from colonkit.curves import resample
from colonkit.scan.grid import Grid
from colonkit.scan.scan import Scan
from colonkit.simulation import large_bowel
from colonkit.simulation.body import Body, fit_body
from colonkit.simulation.canvas import AIR_HU, WATER_HU, Canvas, voxel_width_mm
from colonkit.simulation.cases import GAS_BELOW_HU, LUNG_BELOW_HU, TAGGED_ABOVE_HU, ColonCase, Label
from colonkit.simulation.cast import Cast
from colonkit.simulation.collapses import bore_mm, place_collapses
from colonkit.simulation.contacts import attach, open_channel
from colonkit.simulation.course import Course, draw_anatomy
from colonkit.simulation.equipment import paint_rectal_tube, paint_table
from colonkit.simulation.fluid import Contents, Pools
from colonkit.simulation.large_bowel import Opening
from colonkit.simulation.lungs import paint_lungs
from colonkit.simulation.physics import acquire, outside_field
from colonkit.simulation.randomness import texture, wander
from colonkit.simulation.real import RealShape
from colonkit.simulation.settings import DOWN_LPS, Settings
from colonkit.simulation.shape_statistics import ShapeStatistics
from colonkit.simulation.skeleton import paint_skeleton
from colonkit.simulation.small_bowel import add_small_bowel
from colonkit.simulation.stomach import add_stomach
from colonkit.simulation.trunk import paint_organs, paint_trunk
from colonkit.simulation.tubes import Lumen


class ReadyColon(Protocol):
    """A colon that was made beforehand, to be laid in the patient."""

    @property
    def course(self) -> Course: ...

    def lumen(self, grid: Grid) -> Lumen: ...


def simulate_colonography(
    seed: int,
    *,
    shape: RealShape | None = None,
    deformation_mm: float = 0,
    statistics: ShapeStatistics | None = None,
    cast: ReadyColon | None = None,
    **overrides: Any,
) -> ColonCase:
    """The same arguments always give the same case.

    Args:
        seed: any whole number from 0 up.
        shape: a real colon, to take the place of a drawn one. It keeps its own calibre and diverticula.
        deformation_mm: about how far the real shape is warped; 10 to 20 gives a new but plausible colon.
        statistics: to draw the colon from, in place of the shipped ones.
        cast: a colon that is ready to be laid in the patient, as for the two positions of `pairs`.
        overrides: fields of `Settings`. An organ that is to be attached is given enough gas, or room in the scan.

    Raises:
        ValueError: a setting is out of range, or the collapses do not fit in the colon.
    """
    # Each stage has its own stream, so that overriding the noise, say, leaves the anatomy alone.
    drawing, anatomy, tissue, colon, gut, joins, scanner = np.random.default_rng(seed).spawn(7)
    settings = Settings.draw(drawing)
    if shape:  # its flat floors were left by fluid, so it must lie as it lay
        settings = replace(settings, position=shape.position, diverticula=0, fluid_share=settings.fluid_share / 2)
    settings = _with_room_to_attach(replace(settings, **overrides))
    down = np.array(DOWN_LPS[settings.position], float)

    cast = Cast(anatomy, shape, deformation_mm) if shape else cast
    course, body = _anatomy(anatomy, settings, cast, statistics)
    canvas = Canvas.of_air(_field_of_view(anatomy, settings, course, body))
    paint_trunk(tissue, canvas, body)
    paint_table(tissue, canvas, body, down)
    paint_organs(tissue, canvas, body, enhancement_hu=tissue.uniform(100, 220) * (tissue.random() < 0.12))
    paint_skeleton(tissue, canvas, body)

    contents = Contents(canvas)
    collapses = place_collapses(colon, settings.collapses_mm, course.sections)
    lumen, valve = _add_colon(colon, canvas, contents, settings, course, cast, collapses)
    _add_upper_gut(gut, canvas, contents, settings, course, body, valve)
    paint_lungs(tissue, canvas, body, down)
    contents.pour()

    large_bowel.paint_diverticula(joins, canvas, course, lumen, settings.diverticula)
    large_bowel.paint_appendix(joins, canvas, course, lumen, settings.tagging_hu)
    if settings.open_valve:
        _open_valve(joins, canvas, valve)
    if settings.rectal_tube:
        paint_rectal_tube(joins, canvas, course, max(settings.tagging_hu, WATER_HU))
    attached = tuple(
        organ for organ in settings.attachments if attach(joins, canvas, organ, broad=joins.random() < 0.5)
    )

    scan = _scan(scanner, canvas, settings)
    return ColonCase(
        name=f"{shape.name if shape else 'simulated'}-{seed:05d}",
        patient=shape.patient if shape else f"simulated-{seed:05d}",
        scan=scan,
        labels=_keep_lumen(canvas.labels, scan.hu, contents.bright_hu),
        centerline_lps_mm=resample(course.points_mm, 2),
        landmarks_lps_mm={**course.landmarks_mm, "ileocecal_valve": valve.point_mm},
        position=settings.position,
        collapsed_mm=tuple((float(start), float(stop)) for start, stop in collapses),
        attached=attached,
        settings=settings,
    )


def _with_room_to_attach(settings: Settings) -> Settings:
    least = {"lung": ("above_colon_mm", 25), "stomach": ("stomach_ml", 80), "small_bowel": ("small_bowel_gas_ml", 40)}
    floors = dict(least[organ] for organ in settings.attachments)
    raised: dict[str, Any] = {name: max(getattr(settings, name), floor) for name, floor in floors.items()}
    return replace(settings, **raised)


def _anatomy(
    rng: np.random.Generator, settings: Settings, cast: ReadyColon | None, statistics: ShapeStatistics | None
) -> tuple[Course, Body]:
    if cast:
        course = cast.course
        body = fit_body(rng, course.points_mm, course.radius_mm, settings.fat_mm)
        body = body.holding(course.points_mm, course.radius_mm + 2)
    else:
        course, body = draw_anatomy(
            rng,
            distension=settings.distension,
            narrow_sigmoid=settings.has_thick_sigmoid,
            fat_mm=settings.fat_mm,
            statistics=statistics,
        )
    if "lung" in settings.attachments:
        body = replace(body, dome_mm=min(body.dome_mm, course.top_mm + 15))
    return course, body


def _field_of_view(rng: np.random.Generator, settings: Settings, course: Course, body: Body) -> Grid:
    """Cropped before and behind the body, since empty air takes time and teaches nothing."""
    bottom_mm, top_mm = (
        min(course.points_mm[:, 2].min(), 0) - rng.uniform(8, 65),
        course.top_mm + settings.above_colon_mm,
    )
    heights_mm = np.arange(bottom_mm, top_mm, 5)
    width_mm, middle_mm, depth_mm = body.skin.at(heights_mm)
    half_mm = max(width_mm.max() + settings.field_margin_mm, body.cavity.at(heights_mm)[0].max() + 18)
    low_mm = np.array([body.cavity.middle_x_mm - half_mm, (middle_mm - depth_mm).min() - 6, bottom_mm])
    high_mm = np.array([body.cavity.middle_x_mm + half_mm, (middle_mm + depth_mm).max() + 6, top_mm])
    table_mm = np.multiply(DOWN_LPS[settings.position], rng.uniform(5, 30))
    low_mm, high_mm = low_mm + table_mm.clip(max=0), high_mm + table_mm.clip(0)
    pixel_mm, slice_mm = settings.spacing_mm
    spacing_kji_mm = (slice_mm, pixel_mm, pixel_mm)
    return Grid.upright(
        tuple(np.ceil((high_mm - low_mm)[::-1] / spacing_kji_mm).astype(int).tolist()), spacing_kji_mm, low_mm
    )


def _add_colon(
    rng: np.random.Generator,
    canvas: Canvas,
    contents: Contents,
    settings: Settings,
    course: Course,
    cast: ReadyColon | None,
    collapses: list[tuple[int, int]],
) -> tuple[Lumen, Opening]:
    grid, count = canvas.grid, len(course.points_mm)
    bore = bore_mm(rng, collapses, count)
    lumen = cast.lumen(grid) if cast else large_bowel.draw_lumen(rng, grid, course, bore, settings.has_thick_sigmoid)
    lumen = lumen.within(bore[lumen.station] - lumen.off_axis_mm, voxel_width_mm(grid))
    valve = large_bowel.find_valve(rng, course, lumen)
    if not cast:
        lumen = large_bowel.with_valve_lips(rng, grid, lumen, valve)

    pools = Pools(lumen, np.array(DOWN_LPS[settings.position]), count)
    pools.scatter(rng, settings.fluid_share, int(rng.integers(6, 30)))
    for _ in range(settings.floods):
        pools.flood(rng)
    # Contrast is uneven along the colon, and in some patients has not reached the far end.
    strength = np.exp(0.1 * wander(rng, count, 120)) * np.linspace(rng.choice([1, rng.uniform(0.4, 1)]), 1, count)
    labels = course.sections.astype(np.uint8)
    labels[valve.station + 5 :] = Label.CECUM
    fluid_hu = (settings.tagging_hu * strength).astype(np.float32)[lumen.station]
    if rng.random() < 0.35:  # a poor preparation: uneven pools, and lumps on the wall
        lumps = texture(rng, lumen.points_mm, rng.uniform(2.5, 6))
        fluid_hu *= 1 + rng.uniform(0, 0.15) * lumps
        pools.cling(lumen, lumps - 0.2 * lumen.depth_mm > rng.uniform(1.2, 2.4))
    contents.add(lumen, pools, fluid_hu, labels, wall_mm=rng.uniform(0.9, 2))
    return lumen, valve


def _add_upper_gut(
    rng: np.random.Generator,
    canvas: Canvas,
    contents: Contents,
    settings: Settings,
    course: Course,
    body: Body,
    valve: Opening,
) -> None:
    down = np.array(DOWN_LPS[settings.position])
    obstacles = np.r_[course.balls(), body.spine_balls()]
    stomach = add_stomach(
        rng,
        canvas,
        contents,
        body,
        obstacles,
        down,
        volume_ml=settings.stomach_ml,
        tagging_hu=settings.tagging_hu * rng.uniform(0.4, 1.1) * (rng.random() < 0.5),
        fluid_share=rng.uniform(0, 0.5 if "stomach" in settings.attachments else 0.85),
    )
    add_small_bowel(
        rng,
        canvas,
        contents,
        body,
        valve,
        np.r_[obstacles, stomach],
        down,
        gas_ml=settings.small_bowel_gas_ml,
        tagging_hu=settings.tagging_hu,
        tagged_share=settings.small_bowel_tagged_share,
        refluxed=settings.open_valve or rng.random() < 0.4,
        length_mm=rng.uniform(2600, 4400),
    )


def _open_valve(rng: np.random.Generator, canvas: Canvas, valve: Opening) -> None:
    """The way through the valve holds whatever lies before it in the colon."""
    line_mm = valve.beyond(-15, 8)
    index = np.rint(canvas.grid.to_kji(line_mm[0])).astype(int).clip(0, np.array(canvas.hu.shape) - 1)
    content_hu = float(canvas.hu[tuple(index)])
    open_channel(rng, canvas, line_mm, rng.uniform(1.8, 5), Label.SMALL_BOWEL, content_hu if content_hu > 0 else AIR_HU)


def _scan(rng: np.random.Generator, canvas: Canvas, settings: Settings) -> Scan:
    grid = canvas.grid
    hu = acquire(rng, canvas.hu, grid, blur_mm=settings.blur_mm, noise_hu=settings.noise_hu, streaks=settings.streaks)
    if rng.random() < 0.7:
        corners = outside_field(grid) & ~((canvas.labels > 0) & (canvas.labels < Label.LUNG.value)).any(axis=0)
        np.copyto(hu, rng.choice([-1024, -2048, -3024]), casting="unsafe", where=corners)
        np.copyto(canvas.labels, 0, where=corners)
    return Scan(hu, grid, grid, {"simulated": True})


def _keep_lumen(labels: np.ndarray, hu: np.ndarray, bright_hu: np.ndarray) -> np.ndarray:
    """Of each organ's territory, keep what the references call lumen in the finished scan."""
    voxels = np.flatnonzero(labels > 0)
    values, bright = hu.take(voxels), bright_hu.take(voxels)
    lumen = (values < GAS_BELOW_HU) | (values > np.where(bright == 0, TAGGED_ABOVE_HU, bright))
    lumen = np.where(labels.take(voxels) == Label.LUNG, values < LUNG_BELOW_HU, lumen)
    labels.put(voxels[~lumen], 0)
    return labels
