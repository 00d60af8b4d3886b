"""The two tools by name, for code that serves both and should import only the one that it needs."""

from pathlib import Path
from typing import Any


def load_tool_model(tool: str, path: Path | None) -> Any:
    """The model of "colon" or "artery" in a file; with no path, the one that ships."""
    if tool == "artery":
        from colonkit.artery.model import ArteryModel

        return ArteryModel.load(path)
    from colonkit.colon.model import ColonModel

    return ColonModel.load(path)
