import pytest

pytest.register_assert_rewrite("views.steps")


@pytest.fixture(params=["AUTO", "INCREMENTAL STRICT"], ids=["auto", "strict"])
def policy(request):
    return request.param
