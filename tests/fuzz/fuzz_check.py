"""Feeds the parser, the checks and the fixes with atheris. Any text must give findings, never a failure.

    pip install -e ".[fuzz]"
    python tests/fuzz/fuzz_check.py CORPUS_FOLDER -max_total_time=300

An empty folder is first filled with the rules' examples. Other arguments are libFuzzer's.
"""

import random
import re
import sys
from pathlib import Path

TOKEN = re.compile(rb"[%#!@^]?[\w.$]+|\s+|.", re.DOTALL)
EDGES = b'0 -1 4294967296 99999999999999999999 0x 1e999 i0 f32 index none ? * < > ( ) [ ] { } , : = -> " %0#9 x'.split()


def examine(data):
    from nvvm_lsp.cli.excerpts import with_excerpts
    from nvvm_lsp.documents.document import Document
    from nvvm_lsp.documents.expected_errors import against_expectations
    from nvvm_lsp.documents.source_files import SourceFiles
    from nvvm_lsp.ide.fixes import fixed_text

    document = Document(data.decode(errors="replace"))
    diagnostics = document.diagnostics()
    for found in against_expectations(document, diagnostics):
        assert found.code != "internal", found.message
        assert 0 <= found.span.start <= found.span.end <= len(document.text), found
        with_excerpts("fuzz.mlir", document.lines, found, SourceFiles(), colour=False)
    if any(found.fix is not None for found in diagnostics):
        fixed = fixed_text(document)
        assert fixed_text(Document(fixed)) == fixed, "the fixes do not converge"


def with_other_tokens(data, vocabulary, chance):
    """Changed bytes seldom get past the lexer, so most mutations work on whole tokens."""
    tokens = TOKEN.findall(data) or [b""]
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(tokens))
        pool = chance.choice((tokens, EDGES, vocabulary, [b""]))
        tokens[start : start + chance.choice((0, 1, 1, 1, 3))] = [chance.choice(pool)]
    return b"".join(tokens)


def main():
    import atheris

    with atheris.instrument_imports(include=["nvvm_lsp"]):
        from nvvm_lsp.config.manual import all_rules

        examples = [rule.as_file(text).encode() for rule in all_rules().values() for text in (rule.wrong, rule.right)]
        examine(b"")
    corpus = Path(sys.argv[1])
    if not corpus.is_file() and not any(corpus.glob("*")):
        corpus.mkdir(parents=True, exist_ok=True)
        for number, example in enumerate(examples):
            (corpus / f"{number}.mlir").write_bytes(example)
    vocabulary = sorted(set(TOKEN.findall(b"\n".join(examples))))

    def mutate(data, max_size, seed):
        chance = random.Random(seed)
        if chance.random() < 0.2:
            return atheris.Mutate(data, max_size)
        return with_other_tokens(data, vocabulary, chance)[:max_size]

    atheris.Setup(sys.argv, examine, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
