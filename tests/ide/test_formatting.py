import re
import textwrap
from pathlib import Path
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.formatting import formatted
from support.judges import run

EXAMPLES = [
    path.read_text()
    for path in sorted((Path(__file__).parents[2] / "examples").glob("*.mlir"))
    if path.stem != "mistakes"
]


def tidy(text):
    return formatted(Document(text))


def test_indentation_and_spacing():
    untidy = """\
        #keep   =  #other.thing<{a  =  1,b}>
        llvm.func @f( %out: !llvm.ptr<1> ,%n:i32 )
            attributes {nvvm.kernel} {\t
        // the slot
        \t%slot   =   llvm.add %n,      %n: i32// twice
              %pair:2="other.op"(%n):(i32)->(i32,i32)     // aligned

           nvvm.vote.sync   oops  ,
           llvm.br ^exit
              // the way out
              ^exit:
         llvm.return
        // done
           }
    """
    expected = """\
        #keep = #other.thing<{a  =  1,b}>
        llvm.func @f(%out: !llvm.ptr<1>, %n: i32)
            attributes {nvvm.kernel} {
          // the slot
          %slot = llvm.add %n, %n : i32 // twice
          %pair:2 = "other.op"(%n) : (i32) -> (i32, i32)     // aligned

          nvvm.vote.sync oops,
          llvm.br ^exit
        // the way out
        ^exit:
          llvm.return
          // done
        }
    """
    for line_end in ("\n", "\r\n"):
        before, after = (textwrap.dedent(text).replace("\n", line_end) for text in (untidy, expected))
        assert tidy(before) == after


@settings(max_examples=settings().max_examples // 5)
@given(st.sampled_from(EXAMPLES), st.integers())
def test_it_is_idempotent_and_mlir_reads_the_same_ir(text, seed):
    random = Random(seed)
    untidy = re.sub(r"//.*|(?<=\S) | *\n *", lambda gap: gap[0] + " " * random.randint(0, 3) * (gap[0][0] != "/"), text)
    once = tidy(untidy)
    assert tidy(once) == once
    assert [line.split() for line in once.split("\n")] == [line.split() for line in tidy(text).split("\n")]
    assert run("mlir-opt-22", text=once).stdout == run("mlir-opt-22", text=text).stdout != ""


@given(
    st.lists(
        st.sampled_from(
            [*'{}()<>[]",:=%\t', "\n", "\n  ", " ", "  ", "// c", "a.b", "%x", "^b:", "1", "->", "module {"]
        ),
        max_size=30,
    ).map("".join)
)
def test_any_text_keeps_all_but_its_spaces(text):
    assert re.sub("[ \t]", "", tidy(text)) == re.sub("[ \t]", "", text)
