"""ColonKit: the colon in CT colonography, and its marginal artery in CT angiography.

Top-level names load on first use, so that importing the package needs nothing installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from colonkit.artery.outputs import write_artery as write_artery
    from colonkit.artery.track import track_artery as track_artery
    from colonkit.batch.running import run_batch as run_batch
    from colonkit.colon.outputs import write_colon as write_colon
    from colonkit.colon.pipeline import segment_colon as segment_colon
    from colonkit.correction.artery_editor import ArteryEditor as ArteryEditor
    from colonkit.correction.colon_editor import ColonEditor as ColonEditor
    from colonkit.correction.files import read_corrections as read_corrections
    from colonkit.correction.from_labels import derive_colon as derive_colon
    from colonkit.correction.imported_colon import ImportedColonEditor as ImportedColonEditor
    from colonkit.errors import CancelledError as CancelledError
    from colonkit.errors import RefusedInputError as RefusedInputError
    from colonkit.evaluation.running import evaluate as evaluate
    from colonkit.export.exporting import export_result as export_result
    from colonkit.observer import Observer as Observer
    from colonkit.reading.flight import plan_flight as plan_flight
    from colonkit.reading.loading import load_colon as load_colon
    from colonkit.reading.matching import match_colons as match_colons
    from colonkit.reading.places import locate as locate
    from colonkit.reading.report import write_report as write_report
    from colonkit.review.exporting import export_reviewed as export_reviewed
    from colonkit.review.importing import import_annotations as import_annotations
    from colonkit.review.opening import open_artery as open_artery
    from colonkit.review.opening import open_colon as open_colon
    from colonkit.review.store import Review as Review
    from colonkit.scan.reading import read_scan as read_scan
    from colonkit.scan.scan import Scan as Scan
    from colonkit.scan.seeds import read_seeds as read_seeds
    from colonkit.together.guide import guided_by_artery as guided_by_artery
    from colonkit.training.from_dataset import train_on_dataset as train_on_dataset

__version__ = "0.2.0"

_HOME_OF = {
    "CancelledError": "errors",
    "Observer": "observer",
    "RefusedInputError": "errors",
    "Scan": "scan.scan",
    "segment_colon": "colon.pipeline",
    "track_artery": "artery.track",
    "write_colon": "colon.outputs",
    "write_artery": "artery.outputs",
    "export_result": "export.exporting",
    "plan_flight": "reading.flight",
    "load_colon": "reading.loading",
    "match_colons": "reading.matching",
    "locate": "reading.places",
    "write_report": "reading.report",
    "Review": "review.store",
    "import_annotations": "review.importing",
    "export_reviewed": "review.exporting",
    "train_on_dataset": "training.from_dataset",
    "evaluate": "evaluation.running",
    "read_scan": "scan.reading",
    "run_batch": "batch.running",
    "read_seeds": "scan.seeds",
    "ColonEditor": "correction.colon_editor",
    "ImportedColonEditor": "correction.imported_colon",
    "ArteryEditor": "correction.artery_editor",
    "read_corrections": "correction.files",
    "derive_colon": "correction.from_labels",
    "guided_by_artery": "together.guide",
    "open_colon": "review.opening",
    "open_artery": "review.opening",
}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
