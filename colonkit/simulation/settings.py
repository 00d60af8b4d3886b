"""What varies from one simulated colonography to the next, and how often."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from colonkit.simulation.randomness import log_uniform

DOWN_LPS = {"supine": (0, 1, 0), "prone": (0, -1, 0), "left": (1, 0, 0), "right": (-1, 0, 0)}
"""Where gravity points, for each way of lying."""
ATTACHABLE = ("lung", "stomach", "small_bowel")
_SIGNED = ("above_colon_mm", "field_margin_mm")
_SMALLEST_VOXEL_MM3 = 2.6  # of drawn spacings: time goes with the number of voxels


@dataclass(frozen=True)
class Settings:
    """Each field can be given to `simulate_colonography` by name; the rest are drawn from the seed."""

    position: str
    spacing_mm: tuple[float, float]
    """In plane, and between slices."""
    distension: float
    """The colon's calibre, as a multiple of the real shapes' mean. They lack their fluid, so 1.2 is usual."""
    diverticula: int
    """With more than 10, the sigmoid is narrow and its folds are thick."""
    fluid_share: float
    """Of the colon's volume."""
    tagging_hu: float
    """0 for untagged fluid. Pools differ from it by about a tenth."""
    floods: int
    """Bends that fluid fills to the roof."""
    collapses_mm: tuple[float, ...]
    """The length of each closed stretch."""
    attachments: tuple[str, ...]
    """Of `ATTACHABLE`."""
    small_bowel_gas_ml: float
    small_bowel_tagged_share: float
    """Of its length, from the valve upwards."""
    open_valve: bool
    """Whether the ileum's lumen opens into the colon's."""
    stomach_ml: float
    fat_mm: float
    """Under the skin."""
    rectal_tube: bool
    above_colon_mm: float
    """How far the scan reaches above the colon. If negative, it cuts the colon off."""
    field_margin_mm: float
    """From the flanks' skin to the edge of the field. If negative, the field cuts the body."""
    blur_mm: float
    """Sigma of the scanner's blur, beyond the voxel's own width."""
    noise_hu: float
    streaks: float
    """From 0 for none to 1 for heavy."""

    def __post_init__(self) -> None:
        if self.position not in DOWN_LPS:
            raise ValueError(f"position must be one of {', '.join(DOWN_LPS)}, not {self.position!r}")
        if unknown := set(self.attachments) - set(ATTACHABLE):
            raise ValueError(f"only {', '.join(ATTACHABLE)} can be attached, not {', '.join(sorted(unknown))}")
        if len(self.spacing_mm) != 2 or min(self.spacing_mm) <= 0:
            raise ValueError("spacing_mm must be two positive numbers: in plane, and between slices")
        for name, value in vars(self).items():
            if isinstance(value, int | float) and value < 0 and name not in _SIGNED:
                raise ValueError(f"{name} must be 0 or more, not {value}")

    @property
    def has_thick_sigmoid(self) -> bool:
        """Narrow, with thick folds, as in diverticular disease."""
        return self.diverticula > 10

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """Ranges are wider, and hard cases more common, than in a screening population."""
        in_plane_mm = rng.uniform(1.1, 1.8)
        slices_mm = [mm for mm in (1.0, 1.25, 1.5, 2.0, 2.5, 3.0) if mm * in_plane_mm**2 >= _SMALLEST_VOXEL_MM3]
        tagging_hu = rng.choice([0, rng.uniform(150, 350), rng.uniform(350, 1100)], p=[0.27, 0.13, 0.6])
        collapses = rng.choice(5, p=[0.4, 0.22, 0.23, 0.1, 0.05])
        gas_ml = rng.choice([0, log_uniform(rng, 5, 150), rng.uniform(150, 700)], p=[0.1, 0.5, 0.4])
        return cls(
            position=str(rng.choice(list(DOWN_LPS), p=[0.44, 0.4, 0.08, 0.08])),
            spacing_mm=(round(in_plane_mm, 3), float(rng.choice(slices_mm))),
            distension=float(np.clip(rng.normal(1.2, 0.19), 0.7, 1.6)),
            diverticula=int(rng.choice([0, *rng.integers((1, 11), (10, 60))], p=[0.5, 0.2, 0.3])),
            fluid_share=log_uniform(rng, 0.04, 0.38),
            tagging_hu=float(tagging_hu),
            floods=int(rng.choice(3, p=[0.55, 0.33, 0.12])),
            collapses_mm=tuple(log_uniform(rng, 10, 150) for _ in range(collapses)),
            attachments=tuple(organ for organ in ATTACHABLE if rng.random() < 0.22),
            small_bowel_gas_ml=float(gas_ml),
            small_bowel_tagged_share=float(np.clip(rng.uniform(-0.15, 1.2), 0, 1)),
            open_valve=bool(rng.random() < (0.65 if gas_ml > 100 else 0.3)),
            stomach_ml=float(rng.choice([rng.uniform(0, 60), rng.uniform(60, 600)], p=[0.35, 0.65])),
            fat_mm=log_uniform(rng, 6, 42),
            rectal_tube=bool(rng.random() < 0.88),
            above_colon_mm=float(rng.choice([-10, 10, 40], p=[0.05, 0.65, 0.3]) * rng.uniform(0.5, 2.5)),
            field_margin_mm=rng.uniform(-25, 20),
            blur_mm=rng.uniform(0.3, 0.8),
            noise_hu=log_uniform(rng, 10, 60),
            streaks=rng.random() ** 2,
        )
