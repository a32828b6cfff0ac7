from itertools import product

from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function

SIZES = "blocks in (%n, %n, %n) threads in (%n, %n, %n)"
GRID = (
    "blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n)"
)
CLUSTERS = "clusters(%cx, %cy, %cz) in (%kx = %n, %ky = %n, %kz = %n)"
WORKGROUP, PRIVATE = "#gpu.address_space<workgroup>", "#gpu.address_space<private>"
BUFFERS = ["f32", "memref<4xf32>", "memref<*xf32>", "memref<?xf32, 3>", "memref<4xf32, 5>"]
BUFFERS += [f"memref<4xf32, {space}>" for space in (WORKGROUP, PRIVATE, "#gpu.address_space<global>")]


def matrix(shape, role):
    return f'!gpu.mma_matrix<{shape}, "{role}">'


def program(launch, container="attributes {gpu.container_module}"):
    return f"""
        module {container} {{
          gpu.module @kernels {{
            gpu.func @fill(%x: f32) kernel {{ gpu.return }}
            gpu.func @helper(%x: f32) {{ gpu.return }}
            llvm.func @converted(%x: i64) attributes {{gpu.kernel}} {{ llvm.return }}
            llvm.func @unmarked(%x: f32) attributes {{nvvm.kernel}} {{ llvm.return }}
            memref.global @table : memref<4xf32>
          }}
          module @plain {{
            func.func @fill(%x: f32) attributes {{gpu.kernel}} {{ return }}
          }}
          gpu.binary @compiled [#gpu.object<#nvvm.target, "">]
          func.func @main(%n: index, %x: f32, %i: i32, %c: i1, %t: !gpu.async.token) {{
            {launch}
            return
          }}
        }}
    """


def test_a_launch_is_held_to_its_kernel_as_by_mlir():
    members = ("fill", "helper", "converted", "unmarked", "table", "absent")
    names = [f"@kernels::@{name}" for name in members] + ["@plain::@fill", "@compiled::@any", "@no::@fill", "@kernels"]
    arguments = ("", "args(%x : f32)", "args(%i : i32)", "args(%x : f32, %x : f32)")
    launches = [f"gpu.launch_func {name} {SIZES} {given}" for name, given in product(names, arguments)]
    nested = [f"scf.if %c {{ {launch} }}" for launch in launches]
    assert assert_agrees_with_mlir(map(program, launches + nested)) >= 31


def test_the_forms_of_launch_func_are_judged_as_by_mlir():
    call, in_i32 = f"@kernels::@fill {SIZES} args(%x : f32)", SIZES.replace("%n", "%i")
    launches = [
        f"%done = gpu.launch_func async [%t] {call}",
        f"gpu.launch_func async {call}",
        f"gpu.launch_func [%t] {call}",
        f"gpu.launch_func <%i : i32> {call}",
        f"gpu.launch_func @kernels::@fill {in_i32} : i32 args(%x : f32)",
        f"gpu.launch_func @kernels::@fill {in_i32} args(%x : f32)",
        f"gpu.launch_func @kernels::@fill clusters in (%i, %i, %i) {in_i32} : i32 args(%x : f32)",
        f"gpu.launch_func @kernels::@fill clusters in (%n, %n, %n) {SIZES} dynamic_shared_memory_size %i args(%x : f32)",
        f"gpu.launch_func @kernels::@fill {SIZES} dynamic_shared_memory_size %n args(%x : f32)",
        f"gpu.launch_func @kernels::@converted {SIZES} args()",
    ]
    texts = [*map(program, launches), program(launches[0], ""), function("%n: index, %x: f32", launches[-1])]
    assert assert_agrees_with_mlir(texts) == 5


def test_a_wrong_argument_is_marked_on_its_type():
    assert_marks("""
        module attributes {gpu.container_module} {
          gpu.module @kernels {
            gpu.func @fill(%x: f32) kernel {
              gpu.return
            }
          }
          func.func @main(%n: index) {
            gpu.launch_func @kernels::@fill blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%n : index)
            //                                                                                       ^^^^^ mlir/gpu-launched-kernel
            gpu.launch_func @kernels::@fil blocks in (%n, %n, %n) threads in (%n, %n, %n)
            //              ^^^^^^^^^^^^^^ mlir/undefined-symbol
            return
          }
        }
    """)


def test_a_kernel_that_is_broken_gives_its_launch_no_second_error():
    text = program(f"gpu.launch_func @kernels::@fill {SIZES} args(%x : f32)").replace(
        "@fill(%x: f32) kernel", "@fill(%x f32) kernel"
    )
    assert codes(text) == ["mlir/syntax"]


def test_functions_are_judged_as_by_mlir():
    heads = [f"@f() {keyword}(%b: {type_})" for keyword, type_ in product(("workgroup", "private"), BUFFERS)]
    heads += ["@f(f32)", "@f() -> f32", "@f() -> f32 kernel", "@f() workgroup() private() kernel", "@f(%x: f32 {a})"]
    heads += ["@f() private() workgroup()", "@f() workgroup(%b: memref<4xf32, 3> {llvm.align = 16}) kernel"]
    sizes = ("array<i32: 1, 2, 3>", "array<i32: 1>", "array<i64: 1, 2, 3>", "[1, 2, 3]")
    names = ("known_block_size", "gpu.known_block_size", "gpu.known_grid_size", "gpu.known_cluster_size")
    heads += [f"@f() kernel attributes {{{name} = {size}}}" for name, size in product(names, sizes)]
    functions = [f"gpu.func {head} {{\ngpu.return\n}}" for head in heads]
    functions += ["gpu.func @f()", "gpu.func @f() {\n}", "gpu.func @f(%x: f32) kernel {\ngpu.return %x : f32\n}"]
    functions += ["gpu.func @f(%x: f32) -> f32 {\ngpu.return %x : f32\n}", "gpu.func @f() {\nreturn\n}"]
    generic = '"gpu.func"() <{function_type = () -> ()}> ({\ngpu.return\n}) {%s} : () -> ()'
    functions += [generic % names for names in ('sym_name = "f"', "", 'sym_name = "f", workgroup_attributions = 1')]
    texts = [f"gpu.module @m {{\n{text}\n}}" for text in functions] + functions[:1]
    assert 25 < assert_agrees_with_mlir(texts) < len(texts) - 15


def test_launches_are_judged_as_by_mlir():
    heads = [f"{GRID} {keyword}(%b: {type_})" for keyword, type_ in product(("workgroup", "private"), BUFFERS)]
    heads += [f"{CLUSTERS} {GRID}", f"{CLUSTERS} {GRID} workgroup(%b: memref<4xf32, 3>)", f"async {GRID}"]
    heads += [f"{GRID} dynamic_shared_memory_size {size}" for size in ("%i", "%n")]
    heads += [f"{GRID} module(@m) function(@f)", f"{GRID} function(@f) module(@m)", GRID.replace(", %bz", "")]
    heads += [GRID.replace("%sx = %n", "%sx = %i"), GRID.replace("%tx", "%bx")]
    launches = [f"gpu.launch {head} {{\ngpu.terminator\n}}" for head in heads]
    launches += [
        f"gpu.launch {GRID} {{\n{end}\n}}"
        for end in (
            "",
            "gpu.return",
            "gpu.yield",
            "func.return",
            "llvm.unreachable",
            "llvm.return",
            "ub.unreachable",
            '"other.op"() : () -> ()',
        )
    ]
    assert 15 < assert_agrees_with_mlir(function("%n: index, %i: i32", text) for text in launches) < len(launches) - 10


def test_a_mistake_in_a_launch_leaves_its_body_in_place():
    broken = f"gpu.launch {GRID.replace('threads', 'thread')} {{\ngpu.terminator\n}}"
    assert codes(function("%n: index", broken)) == ["mlir/syntax"]


def test_modules_are_judged_as_by_mlir():
    targets = ("[#nvvm.target]", "[]", '["sm_90"]', "[1]", "[#nvvm.target, #gpu.address_space<global>]", "")
    texts = [f"gpu.module @m {target} {{\n}}" for target in targets]
    texts += ["gpu.module @m attributes {gpu.container_module} {\n}", "gpu.module @m <#gpu.select_object<0>> {\n}"]
    assert assert_agrees_with_mlir(texts) == 5


def test_host_and_shared_memory_ops_are_judged_as_by_mlir():
    shapes = ("4xf32", "?xf32", "8xf32", "4xi32", "4x1xf32")
    texts = [
        function(f"%a: memref<{a}>, %b: memref<{b}>", f"gpu.memcpy %a, %b : memref<{a}>, memref<{b}>")
        for a, b in product(shapes, shapes)
    ]
    layouts = ("4xf32", "?xf32", "4xf32, strided<[1], offset: ?>", "4xf32, affine_map<(d)[s] -> (d + s)>")
    operands = ("()", "(%n)", "()[%n]", "(%n, %n)")
    texts += [function("%n: index", f"%m = gpu.alloc {o} : memref<{t}>") for o, t in product(operands, layouts)]
    shared = ("?xi8", "?xi8, 3", f"?xi8, {WORKGROUP}", f"4xi8, {WORKGROUP}", f"?xf32, {WORKGROUP}", f"?xi8, {PRIVATE}")
    texts += [function("", f"%m = gpu.dynamic_shared_memory : memref<{type_}>") for type_ in shared]
    assert assert_agrees_with_mlir(texts) == 16 + 12 + 5


def test_matrix_types_and_ops_are_judged_as_by_mlir():
    shapes = [f"16x16x{element}" for element in ("f16", "bf16", "f32", "f64", "i8", "si8", "ui8", "i32", "ui32")]
    shapes += ["16xf16", "2x16x16xf16", "?x16xf16", "16 x 16 x f16", "0x16xf16"]
    texts = [f"func.func private @f({matrix(shape, role)})" for shape, role in product(shapes, ("AOp", "DOp"))]
    roles = [("AOp", "BOp", "COp"), ("BOp", "AOp", "COp"), ("AOp", "BOp", "AOp")]
    for sizes, names in product(
        [("32x16", "16x8", "32x8"), ("32x16", "8x8", "32x8"), ("32x16", "16x8", "8x32")], roles
    ):
        a, b, c = (matrix(f"{size}xf16", role) for size, role in zip(sizes, names, strict=True))
        texts.append(
            function(f"%a: {a}, %b: {b}, %c: {c}", f"%d = gpu.subgroup_mma_compute %a, %b, %c : {a}, {b} -> {c}")
        )
    layouts = ("", ", strided<[64, 1]>", ", strided<[1, 32]>", ", strided<[?, ?]>", ", affine_map<(i, j) -> (j, i)>")
    layouts += (", affine_map<(i, j) -> (i, j)>", ", affine_map<(i, j)[s] -> (i * s + j)>")
    for layout, role, indices in product(layouts, ("AOp", "COp"), ("%i, %i", "%i")):
        memref, tile, place = (
            f"memref<32x32xf16{layout}>",
            matrix("16x16xf16", role),
            f"%m[{indices}] {{leadDimension = 32 : index}}",
        )
        given = f"%m: {memref}, %t: {tile}, %i: index"
        texts.append(function(given, f"%r = gpu.subgroup_mma_load_matrix {place} : {memref} -> {tile}"))
        texts.append(function(given, f"gpu.subgroup_mma_store_matrix %t, {place} : {tile}, {memref}"))
    assert 40 < assert_agrees_with_mlir(texts) < len(texts) - 15


def test_reductions_and_lane_ops_are_judged_as_by_mlir():
    kinds = ("add", "mul", "minsi", "maxui", "xor", "minnumf", "maximumf", "sum", "")
    ops = [f"gpu.subgroup_reduce {k} %{t} : ({t}) -> {t}" for k, t in product(kinds, ("i32", "f32"))]
    ops += [f"gpu.all_reduce {k} %{t} uniform {{}} : ({t}) -> {t}" for k, t in product(kinds, ("i32", "f32"))]
    clusters = ("cluster(size = 4)", "cluster(size = 3)", "cluster(size = 0)", "cluster(size = 4, stride = 2)")
    clusters += ("cluster(size = 4, stride = 3)", "{cluster_stride = 2 : i32}")
    ops += [f"gpu.subgroup_reduce add %f32 {cluster} : (f32) -> f32" for cluster in clusters]
    bodies = product(
        ("", "add"),
        ("%a: f32, %b: f32", "%a: f32", "%a: f32, %b: i32"),
        ("gpu.yield %a : f32", "gpu.yield", "llvm.unreachable"),
    )
    ops += [f"gpu.all_reduce {kind} %f32 {{\n^bb0({given}):\n{end}\n}} : (f32) -> f32" for kind, given, end in bodies]
    ops += [f"gpu.rotate %f32, {numbers} : f32" for numbers in ("3, 4", "4, 4", "1, 3")]
    ops += [
        f"gpu.subgroup_broadcast %f32, {k} {lane} : f32"
        for k, lane in product(("first_active_lane", "specific_lane"), ("", "%i32"))
    ]
    assert 35 < assert_agrees_with_mlir(function("%i32: i32, %f32: f32", op) for op in ops) < len(ops) - 20


def test_warp_regions_are_judged_as_by_mlir():
    types = (
        "f32",
        "vector<64xf32>",
        "vector<2xf32>",
        "vector<3xf32>",
        "vector<2xi32>",
        "vector<4x16xf32>",
        "vector<1x2xf32>",
    )
    head = "gpu.warp_execute_on_lane_0(%n)[32]"
    texts = [
        function(f"%n: index, %v: {a}", f"%r = {head} -> ({b}) {{\ngpu.yield %v : {a}\n}}")
        for a, b in product(types, types)
    ]
    texts += [
        function(f"%n: index, %v: {b}", f"{head} args(%v : {b}) {{\n^bb0(%w: {a}):\n}}")
        for a, b in product(types, types)
    ]
    others = (
        f"{head} {{\n}}",
        f"%r = {head} -> (index) {{\n}}",
        f"{head} args(%n : index) {{\n}}",
        f"{head} {{\ngpu.yield %n : index\n}}",
    )
    texts += [function("%n: index", op) for op in others]
    assert assert_agrees_with_mlir(texts) == 2 * 40 + 3
