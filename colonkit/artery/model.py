"""The learned parts of the tracker, and their file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from colonkit.artery.colon_map import ColonShape
from colonkit.artery.context import PLACE_FEATURES, PRUNING_FEATURES
from colonkit.artery.cues import CUES, PAPER_CUES
from colonkit.artery.termination import TERMINATION_FEATURES
from colonkit.errors import RefusedInputError
from colonkit.learning.model_file import ModelFile, load_model, save_model
from colonkit.learning.trees import Trees

_FEATURES = {
    "likelihood": CUES,
    "termination": TERMINATION_FEATURES,
    "guide": PLACE_FEATURES,
    "pruning": PRUNING_FEATURES,
}


@dataclass(frozen=True, eq=False)
class ArteryModel:
    """The paper's three forests and a fourth, each a regression onto 0 (no) to 1 (yes)."""

    likelihood: Trees
    """Is this crest point on a vessel? (section 6)"""
    termination: Trees
    """Is the track still on a vessel? (section 8)"""
    guide: Trees
    """Could the marginal artery run here, in this direction? It keeps the filters from tracking the whole abdomen."""
    pruning: Trees
    """Is this tracked point on the marginal artery? (section 9)"""
    densities: np.ndarray
    """Kernel density of each of the paper's cues on vessels: shape (cues, 2, values), the values then the densities."""
    colon_shape: ColonShape
    origin: Mapping[str, Any] = field(default_factory=dict)
    """What it was trained on."""
    sha256: str = ""

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """The model in a file; with no path, the one that ships. Raises `RefusedInputError`."""
        file = load_model(None if path is None else Path(path), "artery")
        likelihood, termination, guide, pruning = (_forest(file, name) for name in _FEATURES)
        densities, mean_mm, modes_mm = (file.arrays[name] for name in ("densities", "colon.mean_mm", "colon.modes_mm"))
        is_shaped = (
            densities.shape[:-1] == (len(PAPER_CUES), 2) and modes_mm.shape[1:] == mean_mm.shape == ColonShape.SHAPE
        )
        if not (
            is_shaped
            and all(a.size and a.dtype.kind == "f" and np.isfinite(a).all() for a in (densities, mean_mm, modes_mm))
        ):
            raise RefusedInputError("The model is damaged: its densities or its colon shape are inconsistent.")
        shape = ColonShape(mean_mm, modes_mm)
        return cls(likelihood, termination, guide, pruning, densities, shape, file.description["origin"], file.sha256)

    def save(self, path: Path) -> None:
        shape = self.colon_shape
        arrays = {"densities": self.densities, "colon.mean_mm": shape.mean_mm, "colon.modes_mm": shape.modes_mm}
        for name in _FEATURES:
            arrays |= getattr(self, name).to_arrays(name)
        save_model(path, "artery", {"features": _FEATURES, "origin": dict(self.origin)}, arrays)


def _forest(file: ModelFile, name: str) -> Trees:
    """It finds its features by their names, so a model that knows only some of ours still works."""
    ours, named = _FEATURES[name], file.description["features"]
    theirs = named.get(name) if isinstance(named, dict) else None
    if not isinstance(theirs, list) or not all(feature in ours for feature in theirs):
        raise RefusedInputError("The artery model was trained on other features than this ColonKit's. Retrain it.")
    trees = Trees.from_arrays(file.arrays, name, len(theirs))
    return replace(trees, feature=np.array([ours.index(feature) for feature in theirs], np.uint16)[trees.feature])
