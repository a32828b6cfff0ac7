"""Our driver of the tables must read what Lark itself reads, and build the same tree."""

import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lark import Token, Tree, UnexpectedToken

from nvvm_lsp.syntax.lalr import END, Grammar, Parse

GRAMMAR_FOLDER = Path(__file__).parent.parent / "grammar"


class Trees:
    def __getattr__(self, name):
        return lambda *children: Tree(name, list(children))


@pytest.fixture(scope="module", params=["mlir", "assembly_format"])
def both(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(GRAMMAR_FOLDER)
        generator = runpy.run_path(str(GRAMMAR_FOLDER / "generators/tables.py"))
    return Grammar(request.param, Trees()), generator["compiled"](request.param)


@given(data=st.data())
def test_random_tokens_give_the_verdicts_and_trees_of_lark(both, data):
    grammar, lark = both
    start = data.draw(st.sampled_from(sorted(grammar.starts)))
    ours, theirs = Parse(grammar, start), lark.parse_interactive("", start)
    for position in range(40):
        assert ours.acceptable() == theirs.accepts()
        terminal = data.draw(st.sampled_from(sorted(filter(str.isupper, ours.choices))))
        token = Token(terminal, str(position))
        try:
            tree = theirs.feed_token(token)
        except UnexpectedToken:
            assert not ours.feed(terminal, token)
            continue
        assert ours.feed(terminal, token)
        if terminal == END:
            assert ours.result == tree
            break
