import pytest


def on(*backends: str):
    """Limits a test under `catalogs` to these back ends."""
    return pytest.mark.parametrize("backend", backends)
