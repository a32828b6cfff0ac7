from support.samples import Sample

_GROUP = "!nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>"
_PREDICATES = ("", ", predicate = %p")


def _types(rank):
    tile = f"memref<{'4x' * rank}f32, 3>"
    tensor_map = (
        f"!nvgpu.tensormap.descriptor<tensor = {tile}, swizzle = none, l2promo = none, oob = zero, interleave = none>"
    )
    return tile, tensor_map, f"%map: {tensor_map}, %tile: {tile}, %g: {_GROUP}, %i: index, %mask: i16, %p: i1"


def _load(rank, options):
    tile, tensor_map, given = _types(rank)
    box = ", ".join(["%i"] * rank)
    body = f"nvgpu.tma.async.load %map[{box}], %g[%i] to %tile {options} : {tensor_map}, {_GROUP} -> {tile}"
    return Sample(given, body, f"cp.async.bulk.tensor.{rank}d.shared::cluster.global")


def _store(rank, options):
    tile, tensor_map, given = _types(rank)
    body = f"nvgpu.tma.async.store %tile to %map[{', '.join(['%i'] * rank)}]{options} : {tile} -> {tensor_map}"
    return Sample(given, body, f"cp.async.bulk.tensor.{rank}d.global.shared::cta")


_, _MAP, _GIVEN = _types(2)
SAMPLES = [
    *(copy(rank, predicate) for copy in (_load, _store) for rank in range(1, 6) for predicate in _PREDICATES),
    *(_load(2, f"multicast_mask = %mask{predicate}") for predicate in _PREDICATES),
    *(Sample(_GIVEN, f"nvgpu.tma.prefetch.descriptor %map{p} : {_MAP}", "prefetch.tensormap") for p in _PREDICATES),
    Sample(_GIVEN, f"nvgpu.tma.fence.descriptor %map : {_MAP}", "fence.proxy.tensormap::generic.acquire.sys"),
]
