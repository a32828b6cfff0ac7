"""Regenerates every generated file: the catalogs, the parse tables, the index of op families, and docs/rules.md."""

from __future__ import annotations

import argparse
import sys
from importlib import import_module

KINDS = ("catalog", "overlays", "tables", "families", "rules")  # each may read the files of those before it


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=KINDS, action="append", help="just this kind; may be repeated")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if a file is out of date")
    arguments = parser.parse_args()
    stale = []
    for kind in (kind for kind in KINDS if kind in (arguments.only or KINDS)):
        for path, text in import_module(f"generators.{kind}").texts().items():
            if path.exists() and path.read_text(encoding="utf-8") == text:
                continue
            stale.append(str(path))
            if not arguments.check:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
                print(f"wrote {path}")
    if stale and arguments.check:
        print(f"out of date: {', '.join(stale)}; run grammar/regenerate.py", file=sys.stderr)
    return bool(stale and arguments.check)


if __name__ == "__main__":
    sys.exit(main())
