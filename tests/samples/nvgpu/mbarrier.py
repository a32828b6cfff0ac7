from support.samples import Sample

_GROUP = "!nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 4>"
_TOKEN = "!nvgpu.mbarrier.token"
_GIVEN = f"%g: {_GROUP}, %i: index, %n: index, %p: i1, %t: {_TOKEN}"

SAMPLES = [
    Sample("", f"%r = nvgpu.mbarrier.create -> {_GROUP}", "__mbarrier", _GROUP),
    *(Sample(_GIVEN, f"%r = nvgpu.mbarrier.get %g[%i] : {_GROUP} -> {t}", "st.param", t) for t in ("i32", "i64")),
    *(
        Sample(_GIVEN, f"nvgpu.mbarrier.{op} %g[%i], %n{predicate} : {_GROUP}", f"mbarrier.{op}")
        for op in ("init", "arrive.expect_tx")
        for predicate in ("", ", predicate = %p")
    ),
    Sample(_GIVEN, f"%s = nvgpu.mbarrier.arrive %g[%i] : {_GROUP} -> {_TOKEN}", "mbarrier.arrive.shared"),
    Sample(
        _GIVEN,
        f"%s = nvgpu.mbarrier.arrive.nocomplete %g[%i], %n : {_GROUP} -> {_TOKEN}",
        "mbarrier.arrive.noComplete",
    ),
    Sample(_GIVEN, f"%r = nvgpu.mbarrier.test.wait %g[%i], %t : {_GROUP}, {_TOKEN}", "mbarrier.test_wait", "i1"),
    Sample(_GIVEN, f"nvgpu.mbarrier.try_wait.parity %g[%i], %p, %n : {_GROUP}", "mbarrier.try_wait.parity"),
]
