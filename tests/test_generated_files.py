import subprocess
import sys
from pathlib import Path

import pytest

from support.judges import tool

ROOT = Path(__file__).parent.parent


def regenerate(*arguments):
    done = subprocess.run([sys.executable, ROOT / "grammar/regenerate.py", *arguments], capture_output=True, text=True)
    return done.returncode, done.stderr


def test_the_catalogs_are_current():
    tool("llvm-tblgen-22")
    tool("mlir-opt-22")
    status, said = regenerate("--check", "--only", "catalog")
    assert (status, "MLIR 22" in said) == (0, False), said


@pytest.mark.parametrize("kind", ["overlays", "tables", "families", "rules"])
def test_the_other_generated_files_are_current(kind):
    assert regenerate("--check", "--only", kind) == (0, "")


def test_the_generator_refuses_a_gpu_constraint_that_it_does_not_understand(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "grammar")
    from catalog_generator import constraints, records

    predicate = {"!superclasses": ["Pred", "CPred"], "predExpr": "(isPrime($_self))"}
    assert constraints.translate(None, predicate, strict=False) == constraints.ANYTHING
    with pytest.raises(records.NotUnderstoodError, match="isPrime"):
        constraints.translate(None, predicate, strict=True)
