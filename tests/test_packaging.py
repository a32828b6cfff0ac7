"""The wheel holds all that the product needs."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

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


@pytest.mark.parametrize(
    ("platform", "machine", "wanted"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)],
)
def test_llvmlite_is_required_only_where_it_has_a_wheel(platform, machine, wanted):
    dependencies = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    (llvmlite,) = (dependency for dependency in dependencies if dependency.name == "llvmlite")
    assert llvmlite.marker.evaluate({"sys_platform": platform, "platform_machine": machine}) is wanted


def test_without_llvmlite_only_lowering_fails_and_it_says_why(tmp_path):
    def command(*arguments, **options):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        whole = [sys.executable, "-m", "nvvm_lsp", *arguments]
        return subprocess.run(whole, env=environment, capture_output=True, text=True, **options)

    (tmp_path / "llvmlite.py").write_text("raise ModuleNotFoundError('No module named llvmlite')")
    example = ROOT / "examples/count_positive.mlir"
    assert command("check", example).returncode == 0
    request = '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    assert "hoverProvider" in command("serve", input=f"Content-Length: {len(request)}\r\n\r\n{request}").stdout
    done = command("lower", example)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "lowering needs llvmlite" in done.stderr and "Intel Macs" in done.stderr
