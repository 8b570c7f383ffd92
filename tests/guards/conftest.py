import pytest

from tests.support.guards import guarded


@pytest.fixture
def guard(home):
    """The number of an approved guard against npm, on rule 1 of the project."""
    return guarded(home, "Use pnpm, not npm.")
