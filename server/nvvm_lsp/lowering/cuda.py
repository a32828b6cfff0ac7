"""Finds the two parts of CUDA that lowering can use: the `ptxas` assembler and the libdevice math library."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

HOW_TO_INSTALL = "install `nvvm-lsp[ptxas]`, or set CUDA_HOME to a CUDA toolkit"
_ROOT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT")
_USUAL_ROOTS = ("/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda")


def _toolkits() -> Iterator[Path]:
    """Folders that may have a toolkit's layout, the user's own choice first."""
    if on_path := _ptxas_on_path():
        yield Path(on_path).resolve().parent.parent
    yield from (Path(root) for variable in _ROOT_VARIABLES if (root := os.environ.get(variable)))
    yield from map(Path, _USUAL_ROOTS)
    wheels = importlib.util.find_spec("nvidia")
    yield from (Path(folder, "cu13") for folder in (wheels and wheels.submodule_search_locations) or ())


def find_ptxas() -> str | None:
    return _ptxas_on_path() or _ptxas_in(root / "bin" for root in _toolkits())


def _ptxas_on_path() -> str | None:
    return _ptxas_in(folder for folder in map(Path, os.get_exec_path()) if folder.is_absolute())


def _ptxas_in(folders: Iterable[Path]) -> str | None:
    """Unlike `shutil.which` on Windows, it does not try the working folder, which may be a stranger's project."""
    paths = (folder / ("ptxas.exe" if sys.platform == "win32" else "ptxas") for folder in folders)
    return next((str(path) for path in paths if os.access(path, os.X_OK) and path.is_file()), None)


def find_libdevice() -> str | None:
    paths = (root / "nvvm" / "libdevice" / "libdevice.10.bc" for root in _toolkits())
    return next((str(path) for path in paths if os.access(path, os.R_OK)), None)
