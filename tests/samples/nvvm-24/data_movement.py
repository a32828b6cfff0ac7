from support.samples import Sample

TRANSPOSE = "%r = nvvm.movmatrix %x, shape = <m = 8, n = 8>, element_type = <b16> : i32"
SAMPLES = [Sample("%x: i32", TRANSPOSE, "movmatrix.sync.aligned.m8n8.trans.b16", "i32")]

for pointer, space in (("!llvm.ptr", ""), ("!llvm.ptr<1>", ".global")):
    body = f"nvvm.prefetch.valid_addr level = L1, %p : {pointer}"
    SAMPLES.append(Sample(f"%p: {pointer}", body, f"prefetch{space}.L1::32B.valid_addr"))

for keywords, bits, opcode in (
    ("gpu", 8, "st.async.release.gpu"),
    ("sys", 16, "st.async.release.sys"),
    ("sys mmio = true", 32, "st.async.mmio.release.sys"),
    ("gpu multimem = true", 64, "multimem.st.async.release.gpu"),
):
    body = f"nvvm.store.async.global %p, %x scope = {keywords} : <1>, i{bits}"
    SAMPLES.append(Sample(f"%p: !llvm.ptr<1>, %x: i{bits}", body, f"{opcode}.global.b{bits}"))
for bits in (32, 64, 128):
    body = f"nvvm.store.async.shared %p, %x, mbarrier = %bar : <7>, i{bits}, <7>"
    opcode = f"st.async.shared::cluster.mbarrier::complete_tx::bytes.b{bits}"
    SAMPLES.append(Sample(f"%p: !llvm.ptr<7>, %x: i{bits}, %bar: !llvm.ptr<7>", body, opcode))

for dense, index_bits, metadata, kept, qualifiers in (
    ("vector<8xi8>", 2, "i32", "vector<4xi8>", "b8.b2.sp::2:4.x1"),
    ("vector<32xi16>", 4, "vector<2xi32>", "vector<16xi16>", "b16.b4.sp::2:4.x8"),
):
    body = f"%m, %r = nvvm.sparse.compress %rule, %d idx_size = {index_bits} : i32, {dense} -> {metadata}, {kept}"
    SAMPLES.append(Sample(f"%rule: i32, %d: {dense}", body, f"spcompress.{qualifiers}", kept))
for metadata, kept, keywords, dense, qualifiers in (
    ("i32", "vector<1xi8>", "2 num_tgt = 4", "vector<4xi8>", "b8.b2.sp::1:4.x1"),
    ("vector<1xi32>", "vector<8xi8>", "4 num_tgt = 16", "vector<32xi8>", "b8.b4.sp::4:16.x2"),
    ("vector<2xi32>", "vector<16xi16>", "4 num_tgt = 4", "vector<32xi16>", "b16.b4.sp::2:4.x8"),
):
    body = f"%r = nvvm.sparse.decompress %m, %k idx_size = {keywords} : {metadata}, {kept} -> {dense}"
    SAMPLES.append(Sample(f"%m: {metadata}, %k: {kept}", body, f"spdecompress.{qualifiers}", dense))
