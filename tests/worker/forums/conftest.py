import pytest

from handraise_worker.forums.registry import CONNECTORS
from tests.support.forums.reader import SITES


@pytest.fixture(params=CONNECTORS)
def site(request):
    """Each live platform's local server in turn. A connector that has none fails here."""
    with SITES[request.param]() as started:
        yield started
