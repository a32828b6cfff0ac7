"""Puts text from a user's file into Markdown so that it stays text, and turns our Markdown into plain text."""

from __future__ import annotations

import re

_LONGEST_SHOWN = 2000
_MARKS = re.compile(
    r"^(?P<fence>```+)\w*\n(?P<block>(?s:.*?))\n(?P=fence)$|(?P<span>(?P<ticks>`+)(?!`).*?(?<!`)(?P=ticks)(?!`))"
    r"|\[(?P<label>`.*?`|[^\[\]`\n]+)\]\((?P<target>\w+://[^\s)]*)\)|^#+ |\*\*",
    re.MULTILINE,
)


def code_span(text: str) -> str:
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)  # a line break could end the paragraph
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def code_block(text: str, language: str = "mlir") -> str:
    text = text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]} ..."
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def as_plain_text(markdown: str) -> str:
    """Takes out the marks that we write. Code stays as it is, and a span of it keeps its backticks."""

    def plain(found: re.Match[str]) -> str:
        if found["label"]:
            return f"{found['label']} ({found['target']})"
        return found["block"] or found["span"] or ""

    return _MARKS.sub(plain, markdown)
