"""Our verdict on single instructions is that of `mlir-opt`."""

from itertools import product

from support.fixtures import assert_agrees_with_mlir, assert_marks, function, problems

ORDERINGS = ("not_atomic", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")
SCALARS = ("i1", "i8", "i24", "i32", "i128", "f16", "f32", "f80", "!llvm.ptr")
PAIR = "!llvm.struct<(i32, array<2 x f32>)>"


def body(arguments, text):
    return function(arguments, text, "llvm.func")


def test_casts():
    types = ("i8", "i32", "f32", "vector<2xi16>", "vector<2xi32>", "vector<4xi32>", "!llvm.ptr", "!llvm.ptr<3>")
    types += ("vector<2x!llvm.ptr>", "vector<[2]xi32>")
    casts = product(("zext", "bitcast", "trunc"), types, types)
    texts = [body(f"%x: {source}", f"%y = llvm.{name} %x : {source} to {result}") for name, source, result in casts]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_atomic_updates():
    kinds = ("xchg", "add", "_and", "umax", "uinc_wrap", "fadd", "fminimum")
    updates = [(kind, type_, "monotonic") for kind in kinds for type_ in (*SCALARS, "vector<2xf16>", "vector<2xi16>")]
    updates += [("add", "i32", ordering) for ordering in ORDERINGS]
    texts = [
        body(f"%p: !llvm.ptr, %x: {type_}", f"%old = llvm.atomicrmw {kind} %p, %x {ordering} : !llvm.ptr, {type_}")
        for kind, type_, ordering in updates
    ]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_exchanges_and_fences():
    exchanges = [(type_, "acq_rel monotonic") for type_ in SCALARS]
    exchanges += [("i32", f"{success} {failure}") for success, failure in product(ORDERINGS, ORDERINGS)]
    texts = [
        body(f"%p: !llvm.ptr, %x: {type_}", f"%r = llvm.cmpxchg %p, %x, %x {orderings} : !llvm.ptr, {type_}")
        for type_, orderings in exchanges
    ]
    texts += [body("", f'llvm.fence syncscope("block") {ordering}') for ordering in ORDERINGS]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_atomic_loads_and_stores():
    accesses = [(type_, "atomic monotonic {alignment = 4}") for type_ in (*SCALARS, "vector<2xf32>", PAIR)]
    accesses += [("i32", f"atomic {ordering} {{alignment = 4}}") for ordering in ORDERINGS]
    accesses += [("i32", "atomic monotonic"), ("i32", '{syncscope = "block"}'), ("i32", "{alignment = 3}")]
    texts = [body("%p: !llvm.ptr", f"%x = llvm.load %p {how} : !llvm.ptr -> {type_}") for type_, how in accesses]
    texts += [
        body(f"%p: !llvm.ptr, %x: {type_}", f"llvm.store %x, %p {how} : {type_}, !llvm.ptr") for type_, how in accesses
    ]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_positions_in_aggregates():
    positions = ("[]", "[0]", "[1]", "[2]", "[-1]", "[1, 1]", "[1, 2]", "[0, 0]", "[1, 0, 0]")
    containers = (PAIR, "vector<2xi32>", "!llvm.array<2 x vector<2xi32>>", '!llvm.struct<"handle", opaque>')
    texts = [
        body(f"%s: {container}, %x: i32", line)
        for position, container in product(positions, containers)
        for line in (
            f"%m = llvm.extractvalue %s{position} : {container}",
            f"%t = llvm.insertvalue %x, %s{position} : {container}",
        )
    ]
    generic = '%m = "llvm.extractvalue"(%s) <{{position = array<i64: 0>}}> : ({}) -> {}'
    texts += [body(f"%s: {PAIR}", generic.format(PAIR, result)) for result in ("i32", "f32")]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_indices_of_an_address():
    indices = ("0", "%i", "0, 0", "0, 2", "0, -1", "%i, 1, %i", "0, %i", "0, 0, 0", "2147483647", "2147483648", "")
    texts = [
        body(
            "%p: !llvm.ptr, %i: i32",
            f"%q = llvm.getelementptr %p[{index}] : (!llvm.ptr{', i32' * index.count('%')}) -> !llvm.ptr, {element}",
        )
        for index, element in product(indices, (PAIR, "f32", "vector<4xf32>"))
    ]
    texts += [
        body("%p: !llvm.ptr", f"%q = llvm.getelementptr {flags} %p[1] : (!llvm.ptr) -> !llvm.ptr, f32")
        for flags in ("inbounds", "inbounds|nuw", "nusw", "inbounds_flag", "inbounds_flag|nusw")
    ]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_shuffles_comparisons_and_stack_slots():
    texts = [
        body(f"%v: {type_}", f"%w = llvm.shufflevector %v, %v {mask} : {type_}")
        for mask, type_ in product(("[0, 0]", "[3, -1]", "[9]", "[]"), ("vector<2xf32>", "vector<[2]xf32>", "f32"))
    ]
    texts += [
        body(f"%x: {type_}", f"%c = llvm.{name} {predicate} %x, %x : {type_}")
        for name, predicate, type_ in product(
            ("icmp", "fcmp"), ('"slt"', '"ult"', '"olt"', "ult"), ("i32", "f32", "vector<2xi8>", "!llvm.ptr")
        )
    ]
    texts += [
        body("%n: i32", f"%p = llvm.alloca {slot}")
        for slot in (
            "%n x f32 : (i32) -> !llvm.ptr<5>",
            "inalloca %n x f32 {alignment = 16} : (i32) -> !llvm.ptr",
            "%n x f32 {alignment = 0 : i32} : (i32) -> !llvm.ptr",
            "%n x f32 {alignment = 16 : i32} : (i32) -> !llvm.ptr",
            "%n x f32 : (i32, i32) -> !llvm.ptr",
            "%n x f32 : (i32) -> i64",
            "%n x f32 : (i32) -> ()",
            "%n x !llvm.array<0xf32> : (i32) -> !llvm.ptr",
        )
    ]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_branches_with_several_targets():
    endings = (
        "llvm.switch %x : i32, ^end []",
        "llvm.switch %x : i32, ^end [1: ^end, -2: ^takes(%x : i32)]",
        "llvm.switch %x : i32, ^takes(%x : i32) [1: ^end, 1: ^end]",
        "llvm.switch %x : i32, ^end [1: ^takes]",
        "llvm.switch %x : i32, ^takes [1: ^end]",
        "llvm.switch %x : i32, ^end [1: ^takes(%c : i1)]",
        "llvm.switch %x : i32, ^end [18446744073709551616: ^end]",
        "llvm.switch %x : i32, ^end [1: ^end] {branch_weights = array<i32: 1, 2>}",
        "llvm.switch %x : i32, ^end [1: ^end] {branch_weights = array<i32: 1>}",
        "llvm.cond_br %c weights([1, 2]), ^end, ^end",
        "llvm.cond_br %c weights([0, 0]), ^end, ^end",
        "llvm.cond_br %c weights([1, 2, 3]), ^end, ^end",
        "llvm.cond_br %c weights([]), ^end, ^end",
        "llvm.indirectbr %p : !llvm.ptr, [^end, ^takes(%x : i32)]",
        "llvm.indirectbr %p : !llvm.ptr, [^takes]",
        '"llvm.switch"(%x)[^end, ^end] <{case_operand_segments = array<i32: 0>, case_values = dense<1> : vector<1xi8>,'
        " operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()",
    )
    texts = [body("%x: i32, %c: i1, %p: !llvm.ptr", f"{end}\n^takes(%y: i32):\nllvm.br ^end\n^end:") for end in endings]
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def test_each_mistake_is_marked_on_its_token():
    assert_marks("""
        llvm.func @f(%p: !llvm.ptr, %x: f32, %n: i32, %s: !llvm.struct<(i32)>) {
          %a = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, f32
          //                  ^^^ mlir/llvm-atomic-type
          %b = llvm.getelementptr %p[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32)>
          //                            ^ mlir/llvm-gep-index
          %c = llvm.zext %n : i32 to i16
          //                         ^^^ mlir/llvm-cast
          %d = llvm.extractvalue %s[1] : !llvm.struct<(i32)>
          //                       ^^^ mlir/llvm-member-position
          llvm.fence monotonic
          //         ^^^^^^^^^ mlir/llvm-atomic-ordering
          llvm.return
        }
    """)


def test_a_bitcast_between_spaces_is_fixed_to_the_right_cast():
    (found,) = problems(body("%p: !llvm.ptr<3>", "%q = llvm.bitcast %p : !llvm.ptr<3> to !llvm.ptr"))
    assert found.fix == "llvm.addrspacecast"
