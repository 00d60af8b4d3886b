import os
from pathlib import Path

import pytest
from hypothesis import settings

from colonkit.startup import reuse_freed_memory

reuse_freed_memory()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scans and shapes, which is no part of the project."""
    folder = Path(os.environ.get("COLONKIT_REAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real scans are absent: set COLONKIT_REAL_DATA to their folder")
    return folder
