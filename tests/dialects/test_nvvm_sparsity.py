import itertools

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, function, pinned


def compress(dense, metadata, kept, index_bits=2):
    op = f"nvvm.sparse.compress %rule, %d idx_size = {index_bits} : i32, {dense} -> {metadata}, {kept}"
    return f"%rule: i32, %d: {dense}", f"%m, %k = {op}"


def decompress(metadata, kept, dense, index_bits=2, group=4):
    op = f"nvvm.sparse.decompress %m, %k idx_size = {index_bits} num_tgt = {group} : {metadata}, {kept} -> {dense}"
    return f"%m: {metadata}, %k: {kept}", f"%d = {op}"


def test_each_layout_is_judged_as_by_mlir():
    uses = []
    for element, index_bits in itertools.product(("i8", "i16"), (2, 4)):
        for dense, share, words in itertools.product((4, 24, 64, 512), (2, 4), (1, 2, 16)):
            types = f"vector<{dense}x{element}>", f"vector<{words}xi32>", f"vector<{dense // share}x{element}>"
            uses.append(compress(*types, index_bits))
        for group, groups, share in itertools.product((2, 4, 8, 16), (1, 3, 64), (1, 2, 3, 4)):
            metadata = f"vector<{-(-share * groups * index_bits // 32)}xi32>"
            kept, dense = (f"vector<{count * groups}x{element}>" for count in (share, group))
            uses.append(decompress(metadata, kept, dense, index_bits, group))
    uses += [
        compress("vector<8xi8>", "i32", "vector<4xi16>"),
        compress("vector<2x4xi8>", "i32", "vector<4xi8>"),
        compress("vector<8xi8>", "vector<[1]xi32>", "vector<4xi8>"),
        compress("vector<8xi8>", "i32", "vector<4xi8>", index_bits=3),
        decompress("vector<2xi32>", "vector<2xi8>", "vector<4xi8>"),
        decompress("i32", "vector<2xi8>", "vector<4xi8>", group=0),
    ]
    assert 0 < assert_agrees_with_mlir(pinned(24, function(*use)) for use in uses) < len(uses)


def program(use, results, types, answer):
    arguments, body = use
    text = f"func.func @f({arguments}) -> ({types}) {{\n{body}\nreturn {results} : {types}\n}}"
    return Program(pinned(24, text), gpu=lambda name, arguments: answer)


def test_compress_takes_the_first_element_in_the_lowest_bits_and_gives_the_metadata_first():
    use = compress("vector<8xi8>", "i32", "vector<4xi8>")
    run = program(use, "%m, %k", "i32, vector<4xi8>", (0x4E, 0x06050403))
    assert run("f", 5, [1, 2, 3, 4, 5, 6, 7, 8]) == (0x4E, [3, 4, 5, 6])
    assert run.calls == [("spcompress.b8.b2.sp::2:4.x1 {$0}, {$1}, {$2, $3}, $4;", [0x04030201, 0x08070605, 5])]


def test_decompress_widens_data_that_does_not_fill_a_register():
    run = program(decompress("i32", "vector<2xi8>", "vector<4xi8>"), "%d", "vector<4xi8>", 0x09000700)
    assert run("f", 0b1101, [7, 9]) == [0, 7, 0, 9]
    assert run.calls == [("spdecompress.b8.b2.sp::2:4.x1 {$0}, {$1}, {$2};", [0b1101, 0x0907])]
