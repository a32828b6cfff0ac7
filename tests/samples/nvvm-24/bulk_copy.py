from support.samples import Sample

SAMPLES = [Sample("%p: !llvm.ptr<3>, %n: i32", "nvvm.st.bulk %p, size = %n : !llvm.ptr<3>, i32", "st.bulk.shared::cta")]
