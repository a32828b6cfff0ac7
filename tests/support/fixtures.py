"""Short MLIR fixtures that mark what is expected in them.

A comment line such as `//   ^^^ mlir/vote-result-type` expects that finding under the carets, in the line of code
above it. `$0` marks the cursor.
"""

import re
import textwrap

from nvvm_lsp.config.settings import Settings, parse_target
from nvvm_lsp.documents.document import Document
from support.judges import mlir_errors

_PIN = re.compile(r"// nvvm-lsp: mlir-version=(\d+)")
_MARK = re.compile(r"\s*//\s*(\^+) (\S+)")


def pinned(release, text):
    """The file with a comment that sets its MLIR release, which also chooses its judge."""
    return f"// nvvm-lsp: mlir-version={release}\n{textwrap.dedent(text)}"


def function(arguments, body, kind="func.func", attributes=""):
    """A file with one function, `@f`. Marks keep their columns, since the body is not indented."""
    ending = "llvm.return" if kind == "llvm.func" else "return"
    attributes = attributes and f" attributes {{{attributes}}}"
    return f"{kind} @f({arguments}){attributes} {{\n{textwrap.dedent(body).strip()}\n{ending}\n}}\n"


def analysed(text, target=None, ptx=None):
    return Document(textwrap.dedent(text), Settings(override=parse_target(target, ptx)))


def problems(text, **target):
    """The errors and warnings."""
    return [found for found in analysed(text, **target).diagnostics() if found.severity in ("error", "warning")]


def codes(text, **target):
    return [found.code for found in problems(text, **target)]


def assert_marks(text, **target):
    """The errors and warnings are exactly those that the marks expect."""
    document, expected, code_line = analysed(text, **target), [], 0
    for number, line in enumerate(document.text.split("\n")):
        if mark := _MARK.match(line):
            expected.append((code_line, *mark.span(1), mark[2]))
        else:
            code_line = number
    found = problems(text, **target)
    places = [(*document.lines.position(f.span.start), document.lines.position(f.span.end)[1], f.code) for f in found]
    assert places == expected, [f.message for f in found]


def assert_agrees_with_mlir(texts):
    """We report an `mlir/` error in exactly those texts that `mlir-opt` rejects. Returns how many it rejects."""
    texts, disagreements = [textwrap.dedent(text) for text in texts], []
    by_release, verdicts = {}, []
    for text in texts:
        by_release.setdefault(pin[1] if (pin := _PIN.search(text)) else "22", []).append(text)
    for release, group in by_release.items():
        for text, theirs in zip(group, mlir_errors(group, release), strict=True):
            found = Document(text, Settings(release=release)).diagnostics()
            ours = [one for one in found if one.severity == "error" and not one.code.startswith("ptx/")]
            verdicts.append(theirs)
            if bool(ours) != bool(theirs) or any(one.code == "internal" for one in ours):
                disagreements.append(f"{text}\n  mlir-opt: {theirs}\n  nvvm-lsp: {[one.message for one in ours]}")
    assert not disagreements, f"{len(disagreements)} disagreements:\n" + "\n\n".join(disagreements[:5])
    return sum(map(bool, verdicts))


def with_cursor(text):
    """The document without its `$0`, and the offset of that."""
    text = textwrap.dedent(text)
    return Document(text.replace("$0", "")), text.index("$0")
