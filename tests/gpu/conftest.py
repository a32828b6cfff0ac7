import pytest

from gpu.driver import Gpu
from gpu.emulator import Emulator


@pytest.fixture(scope="module", params=["emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Each test runs twice: on the CPU, with the GPU's instructions emulated, and on a GPU."""
    if request.param == "emulated":
        yield Emulator()
    else:
        gpu = Gpu()
        yield gpu
        gpu.close()
