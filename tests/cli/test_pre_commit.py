import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from support.command import RIGHT_VOTE, WRONG_VOTE, write

MANIFEST = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"


def test_the_hooks_run_under_pre_commit(tmp_path):
    def pre_commit(*arguments):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = {**os.environ, "PATH": path, "PRE_COMMIT_HOME": str(tmp_path / ".git/pre-commit")}
        command = [sys.executable, "-m", "pre_commit", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")

    # As `system` hooks they use this installation, where pre-commit would download another.
    check, format_ = ({**hook, "language": "system"} for hook in yaml.safe_load(MANIFEST.read_bytes()))
    configuration = {"repos": [{"repo": "local", "hooks": [{**check, "args": ["--fix"]}, format_]}]}
    write({".pre-commit-config.yaml": json.dumps(configuration), "nvvm-lsp.toml": 'exclude = ["vendor"]'})
    write({"my kernel.mlir": WRONG_VOTE.replace("  ", "    "), "vendor/wrong.mlir": "wrong", "notes.txt": "wrong"})
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "add", "."], check=True)
    assert pre_commit("validate-manifest", MANIFEST).returncode == 0
    first = pre_commit("run", "--all-files")
    assert (first.returncode, "fixed 1 file, leaving 0 errors" in first.stdout) == (1, True), first.stdout
    assert Path("my kernel.mlir").read_text("utf-8") == RIGHT_VOTE
    assert pre_commit("run", "--all-files").returncode == 0
