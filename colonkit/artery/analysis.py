"""What is worked out about one scan, block by block and only where it is asked for."""

import os
from functools import cached_property

import numpy as np

from colonkit.artery.bowel_gas import Abdomen, survey_abdomen
from colonkit.artery.cues import measure_cues
from colonkit.artery.model import ArteryModel
from colonkit.artery.noise import blur_for_noise_mm
from colonkit.artery.ridges import BLOCK_MM, find_crests
from colonkit.artery.termination import termination_features
from colonkit.artery.vessel_map import Candidates
from colonkit.scan.scan import Scan

_LEAST_LIKELIHOOD = 0.1  # crests under it would not move a particle, and are most of them


class ArteryAnalysis:
    """A scan with a cache of its cues. Pass it to `track_artery` in place of the scan to track again quickly.

    The cache never changes a result.
    """

    def __init__(self, scan: Scan, model: ArteryModel | str | os.PathLike[str] | None = None) -> None:
        self.scan = scan
        self.model = model if isinstance(model, ArteryModel) else ArteryModel.load(model)
        self._blocks: dict[tuple[int, ...], Candidates] = {}

    @cached_property
    def abdomen(self) -> Abdomen:
        return survey_abdomen(self.scan)

    @cached_property
    def blur_mm(self) -> float:
        return blur_for_noise_mm(self.scan)

    def candidates(self, block: tuple[int, ...]) -> Candidates:
        """The crest points in a block that may be on a vessel."""
        if block not in self._blocks:
            crests = find_crests(self.scan, np.multiply(block, BLOCK_MM), self.blur_mm)
            cues = measure_cues(crests)
            likelihood = self.likelihood(cues)
            kept = likelihood > _LEAST_LIKELIHOOD
            self._blocks[block] = Candidates(
                crests.points_mm[kept], crests.tangents[kept], likelihood[kept], cues[kept]
            )
        return self._blocks[block]

    def likelihood(self, cues: np.ndarray) -> np.ndarray:
        """Cue fusion by random-forest regression (section 6)."""
        return self.model.likelihood.predict(cues)[:, 0].clip(0, 1)

    def persistence(self, points_mm: np.ndarray, cues: np.ndarray) -> np.ndarray:
        """The termination forest's belief that tracks at these points are still on a vessel (section 8)."""
        return self.model.termination.predict(termination_features(self.scan, points_mm, cues, self.model.densities))[
            :, 0
        ]
