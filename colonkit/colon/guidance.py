"""What is known of a colon's course from outside its lumen: where a person put its ends, or what runs beside it."""

from dataclasses import dataclass, field

import numpy as np

from colonkit.colon.classify import Probabilities
from colonkit.colon.link_candidates import Candidates
from colonkit.colon.survey import Survey
from colonkit.scan.grid import Grid

_LEAST_END_ML = 0.3  # a smaller piece is a speck beside the place that was meant


class Companion:
    """Something that runs beside the colon. This one knows nothing; `together.ArteryGuide` follows the artery."""

    name: str | None = None

    def link_costs(self, survey: Survey, links: Candidates, costs: np.ndarray) -> np.ndarray:
        return costs

    def bridge_costs(self, cells: Grid, ends_lps_mm: np.ndarray) -> np.ndarray | float:
        """How many times dearer it is to pass each cell, on a bridge between these ends."""
        return 1.0


@dataclass(frozen=True, eq=False)
class Guidance:
    anus_lps_mm: np.ndarray | None = None
    cecum_lps_mm: np.ndarray | None = None
    companion: Companion = field(default_factory=Companion)

    def end_basins(self, survey: Survey, probabilities: Probabilities) -> tuple[int | None, int | None]:
        """For each end that is given, the nearest basin that is likely to be colon."""
        basins = survey.basins
        is_likely = probabilities.colon[survey.regions.of_basin] > 0.5
        is_likely &= survey.pieces.volume_ml[survey.pieces.of_basin] >= _LEAST_END_ML

        def basin_at(point_lps_mm: np.ndarray | None) -> int | None:
            if point_lps_mm is None:
                return None
            apart_mm = np.linalg.norm(basins.centre_mm - survey.from_lps(point_lps_mm), axis=1) - basins.radius_mm
            return int(np.argmin(apart_mm + 1e4 * ~is_likely))

        return basin_at(self.anus_lps_mm), basin_at(self.cecum_lps_mm)


NO_GUIDANCE = Guidance()
