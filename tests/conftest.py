import os

import pytest
from hypothesis import HealthCheck, settings

from gpu.driver import Gpu
from nvvm_lsp import api
from nvvm_lsp.processes import interpreter

pytest.register_assert_rewrite("support")
interpreter.take_over()

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=100, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=3000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="module", params=["simulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Something with `run`, as `api` has it. A test runs twice: in the simulator, and on a GPU beside the simulator."""
    if request.param == "simulated":
        yield api
    else:
        gpu = Gpu()
        yield gpu
        gpu.close()
