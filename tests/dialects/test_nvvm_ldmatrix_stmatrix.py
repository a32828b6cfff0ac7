from itertools import product

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function, pinned, problems
from support.matrices import ldmatrix, stmatrix

TILES = ((8, 8), (8, 16), (16, 8), (16, 16))
FORMS = list(product(TILES, ("b16", "b8", "b8x16.b6x16_p32", "b8x16.b4x16_p64"), ("row", "col"), (1, 2, 3, 4)))


def test_each_load_is_judged_as_by_mlir():
    texts = [ldmatrix(*form, form[-1] * times).text() for form in FORMS for times in (1, 2)]
    assert len(texts) - assert_agrees_with_mlir(texts) == 18


def test_each_store_is_judged_as_by_mlir():
    assert len(FORMS) - assert_agrees_with_mlir(stmatrix(*form).text() for form in FORMS) == 9


def test_a_wrong_result_says_what_the_tiles_fill():
    [found] = problems(ldmatrix((16, 16), "b8", "col", 1, 1).text())
    assert found.message == "loading 1 m16n16 tile returns a struct of 2 x i32, not i32"
    assert found.fix == "!llvm.struct<(i32, i32)>"


def test_a_load_returns_the_tiles_in_order():
    program = Program(ldmatrix((8, 8), "b16", "col", 4, 4).text(), gpu=lambda name, arguments: (1, 2, 3, 4))
    assert program("f", 256) == (1, 2, 3, 4)
    [(name, arguments)] = program.calls
    assert name.startswith("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16")
    assert arguments == [256]


def test_a_store_passes_the_address_and_then_the_tiles():
    program = Program(stmatrix((8, 8), "b16", "row", 2).text())
    program("f", 256, 7, 8)
    [(name, arguments)] = program.calls
    assert name.startswith("llvm.nvvm.stmatrix.sync.aligned.m8n8.x2.b16")
    assert arguments == [256, 7, 8]


def test_each_transposition_is_judged_as_by_mlir():
    texts = []
    for release, (m, n), element, layout in product((23, 24), TILES[:2], ("b16", "b8"), ("row", "col")):
        form = f", shape = <m = {m}, n = {n}>, element_type = <{element}>, layout = <{layout}>"
        if release == 23:
            form = f" {{shape = #nvvm.ld_st_matrix_shape<m = {m}, n = {n}>, layout = #nvvm.mma_layout<{layout}>"
            form += f", eltType = #nvvm.ld_st_matrix_elt_type<{element}>}}"
        texts.append(pinned(release, function("%x: i32", f"%r = nvvm.movmatrix %x{form} : i32")))
    assert assert_agrees_with_mlir(texts) == len(texts) - 2


def test_the_fix_of_an_element_type_is_in_the_syntax_of_mlir_24():
    text = pinned(24, function("%x: i32", "%r = nvvm.movmatrix %x, shape = <m = 8, n = 8>, element_type = <b8> : i32"))
    (found,) = problems(text)
    assert "`element_type`" in found.message
    assert assert_agrees_with_mlir([text[: found.span.start] + found.fix + text[found.span.end :]]) == 0
