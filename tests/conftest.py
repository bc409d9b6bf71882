from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def outside():
    """A file of data that is not ours to ship. The test skips without it."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / name
        return path if path.exists() else pytest.skip(f"{name} is not here")

    return find
