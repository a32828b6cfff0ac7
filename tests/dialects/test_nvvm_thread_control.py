import itertools

from support.fixtures import assert_agrees_with_mlir, function, problems


def test_events_are_judged_as_by_mlir():
    ids, masks = ("", "id = -1", "id = 0", "id = 15", "id = 16"), ("", "mask = 0", "mask = 65535")
    events = [f"nvvm.pmevent {id_} {mask}" for id_, mask in itertools.product(ids, masks)]
    assert len(events) - assert_agrees_with_mlir(function("", event) for event in events) == 4


def test_register_counts_are_judged_as_by_mlir():
    counts = (-8, 0, 16, 23, 24, 28, 32, 255, 256, 264)
    assert assert_agrees_with_mlir(function("", f"nvvm.setmaxregister increase {count}") for count in counts) == 7


def test_a_register_count_between_two_steps_names_both():
    (found,) = problems(function("", "nvvm.setmaxregister decrease 44"))
    assert found.message.endswith("not 44; use 40 or 48")


def test_mapped_pointers_are_judged_as_by_mlir():
    texts = [
        function(f"%p: !llvm.ptr<{a}>, %n: i32", f"%r = nvvm.mapa %p, %n : !llvm.ptr<{a}> -> !llvm.ptr<{b}>")
        for a, b in itertools.product((0, 3, 7), repeat=2)
    ]
    assert assert_agrees_with_mlir(texts) == 7
