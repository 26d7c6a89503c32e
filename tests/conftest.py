from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real inputs that lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the real inputs are not part of the project, and ../shared is absent")
    return SHARED
