"""The Lark parsers. Building their tables takes a second, so Lark keeps them in the user's cache folder."""

from __future__ import annotations

import sys
import zlib
from contextlib import suppress
from importlib.resources import files
from typing import Any

import lark
from platformdirs import user_cache_path


def load(name: str, starts: list[str], transformer: lark.Transformer[Any, Any], lexer: str = "basic") -> lark.Lark:
    grammar = (files("nvvm_grammar") / f"{name}.lark").read_text(encoding="utf-8")
    folder = user_cache_path("nvvm-lsp")
    with suppress(OSError):  # Lark then builds the tables in every run
        folder.mkdir(parents=True, exist_ok=True)
    # Lark checks the cache's contents itself; the key only keeps two installations from overwriting each other.
    key = zlib.crc32(f"{grammar}{lark.__version__}{sys.version}".encode())
    cache = str(folder / f"{name}-{key:08x}.lalr")
    return lark.Lark(grammar, parser="lalr", lexer=lexer, start=starts, transformer=transformer, cache=cache)
