from importlib import import_module

import pytest
from hypothesis import HealthCheck, settings

from fastw2v import _kernels

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=_kernels.AVAILABLE)
def kernels(request):
    return import_module(f"fastw2v._kernels.{request.param}")


@pytest.fixture
def write(tmp_path):
    """Write bytes or text to a new file and return its path."""

    def write(content, name="file.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
