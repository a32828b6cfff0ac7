import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from support.judges import tool

ROOT = Path(__file__).parent.parent


def test_the_catalog_is_current():
    tool("llvm-tblgen-22")
    tool("mlir-opt-22")
    done = subprocess.run(
        [sys.executable, ROOT / "grammar/regenerate_catalog.py", "--check"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_the_parse_tables_are_current():
    done = subprocess.run(
        [sys.executable, ROOT / "grammar/regenerate_tables.py", "--check"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_the_index_of_families_is_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "grammar")
    generator = runpy.run_path(str(ROOT / "grammar/regenerate_family_index.py"))
    assert generator["INDEX"].read_text(encoding="utf-8") == generator["index"](), (
        "run grammar/regenerate_family_index.py"
    )


def test_the_generator_refuses_a_gpu_constraint_that_it_does_not_understand(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "grammar")
    from catalog_generator import constraints, records

    predicate = {"!superclasses": ["Pred", "CPred"], "predExpr": "(isPrime($_self))"}
    assert constraints.translate(None, predicate, strict=False) == constraints.ANYTHING
    with pytest.raises(records.NotUnderstoodError, match="isPrime"):
        constraints.translate(None, predicate, strict=True)


def test_the_rules_page_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate_rules.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run docs/generate_rules.py"
