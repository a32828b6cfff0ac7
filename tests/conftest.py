import os

import pytest
from hypothesis import HealthCheck, settings

from nvvm_lsp.processes import interpreter

pytest.register_assert_rewrite("support")
interpreter.take_over()

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=100, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=3000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
