"""The wheel holds all that the product needs."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_lowers_an_example_with_no_tool_on_the_path(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # Without `site`, the editable installation's path file is not read, so only the wheel can supply the package.
    libraries = [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    environment = {
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *libraries]),
        "PATH": "",
        "HOME": str(tmp_path),
    }
    command = [sys.executable, "-S", "-m", "nvvm_lsp", "lower", ROOT / "examples/count_positive.mlir"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "vote.sync.ballot.b32" in done.stdout, done.stderr
