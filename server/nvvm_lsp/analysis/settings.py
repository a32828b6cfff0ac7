"""What the user has chosen, and the `// nvvm-lsp: ...` comments that choose for one file."""

from __future__ import annotations

import re
from dataclasses import dataclass

from nvvm_lsp.catalog.catalog import DEFAULT_RELEASE, releases
from nvvm_lsp.catalog.chips import Target, parse_chip, parse_ptx_version
from nvvm_lsp.ir.findings import Finding, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.wording import one_of

COMMENT_MARK = "nvvm-lsp:"
_COMMENT = re.compile(rf"//[ \t]*{COMMENT_MARK}([^\r\n]*)")
_SETTING = re.compile(r"\b(target|ptx-version)[ \t]*=[ \t]*([^\s,]*)")

TARGET_COMMENT = Rule(
    "ptx/target-comment",
    "A `// nvvm-lsp:` comment names a chip or PTX version that does not exist, so it has no effect.",
    severity="warning",
    wrong="// nvvm-lsp: target=sm90a",
    right="// nvvm-lsp: target=sm_90a",
)


@dataclass(frozen=True, slots=True)
class Settings:
    override: Target = Target()  # a flag or a command's argument: it comes before anything in the file
    fallback: Target = Target()  # the editor's setting: it comes after anything in the file
    release: str = DEFAULT_RELEASE
    select: tuple[str, ...] = ()  # rule codes or whole groups, such as `ptx`; none means all
    ignore: tuple[str, ...] = ()

    def reports(self, code: str) -> bool:
        """A rule's own code counts for more than its group, and `ignore` for more than `select`."""
        for name in (code, code.partition("/")[0]):
            if name in self.ignore or name in self.select:
                return name not in self.ignore
        return not self.select or code == "internal"


def parse_target(chip: object, ptx_version: object) -> Target:
    """From the user's spellings, either of which may be absent. Raises `ValueError` with a message for the user."""
    return Target(parse_chip(str(chip)) if chip else None, parse_ptx_version(str(ptx_version)) if ptx_version else None)


def parse_release(text: object) -> str:
    if str(text) not in releases():
        raise ValueError(f"`{text}` is not an MLIR release that this version knows; choose {one_of(releases())}")
    return str(text)


def commented_target(text: str) -> tuple[Target, list[Finding]]:
    """The first comment that sets each part counts."""
    target, findings = Target(), []
    for comment in _COMMENT.finditer(text) if COMMENT_MARK in text else ():
        for setting in _SETTING.finditer(text, *comment.span(1)):
            try:
                chip, version = (setting[2], None) if setting[1] == "target" else (None, setting[2])
                target = target.otherwise(parse_target(chip, version))
            except ValueError as error:
                findings.append(TARGET_COMMENT.at(Span(*setting.span(2)), str(error)))
    return target, findings
