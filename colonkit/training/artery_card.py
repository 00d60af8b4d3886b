"""The model card: what an artery model was made from."""

from pathlib import Path

from colonkit.artery.model import ArteryModel
from colonkit.training.cards import write_default_card

_HOLDS = """four random forests (likelihood and pruning, which are boosted; termination and guide),
the kernel densities of the cues, and the colon's mean course with its modes."""
_LIMITS = """The simulator covers arterial and portal phase, slices of 0.5 to 1.25 mm, and lean to obese adults with the
colon in its usual place. Its ranges were set from one real scan, `kits-00001` (model-labelled).
It has no resections, stomas, tumours, ascites or malrotation."""
_CREDITS = (
    """The colon's course pools simulated colons with statistics of real ones: surfaces that a third party derived
  from TCIA CT COLONOGRAPHY (ACRIN 6664), and the Edinburgh Gut Cell Atlas (CC BY 4.0).""",
    "`kits-*`: TCIA C4KC-KiTS, CC BY 3.0, doi 10.7937/TCIA.2019.IX49E8NX.",
)


def write_card(path: Path, model: ArteryModel) -> None:
    origin = model.origin
    planted = origin["planted"]
    rows = [("Whole abdomens", "simulated", origin["simulated"])]
    rows += [
        (f"`{name}`", "real voxels with simulated vessels planted; its labels unused", n) for name, n in planted.items()
    ]
    options = [f"--count {origin['simulated']}", f"--seed {origin['seed']}", *["--real DIR"] * bool(planted)]
    write_default_card(
        path, "artery", model.sha256, holds=_HOLDS, options=options, cases=rows, limits=_LIMITS, sources=_CREDITS
    )
