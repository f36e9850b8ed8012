import pytest


@pytest.fixture(params=["AUTO", "INCREMENTAL STRICT"], ids=["auto", "strict"])
def policy(request):
    return request.param
