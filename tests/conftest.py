from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout, which cannot be redistributed."""
    if not (SHARED / "reference").is_dir():
        pytest.skip("no reference data beside the checkout")
    return SHARED
