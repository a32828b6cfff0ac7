"""The chips and the PTX version that each instruction and modifier needs, as `ptxas` has them.

A row's key is an instruction's name, or `*` for any, and then the words of `ptx_text.Instruction` that it must have.
`a|b` is either word, and `!a` its absence. All rows that match count. What sm_75 with PTX 6.3 has needs no row.
"""

from __future__ import annotations

from nvvm_lsp.catalog.chips import Requirement, families, only, since


def _version(ptx: int) -> Requirement:
    return since(0, ptx=ptx)


_SM_80, _SM_90, _SM_100 = since(80, ptx=70), since(90, ptx=78), since(100, ptx=86)
_BLACKWELL = families(100, 110, 120, ptx=86)
_TENSOR_MEMORY = families(100, 110, ptx=86)
_EXACT_TENSOR_MEMORY = only("sm_100a", "sm_101a", "sm_103a", "sm_107a", "sm_110a", ptx=86)
_SM_107 = only("sm_107a", "sm_107f", ptx=94)
_PACKED_FP8, _PACKED_BELOW_FP8 = "e4m3x2|e5m2x2", "e2m1x2|e2m3x2|e3m2x2"
_HALVES, _BF16, _FP8 = "f16|f16x2|bf16|bf16x2", "bf16|bf16x2", "e4m3|e5m2"
_NEW_TILES = "tile::gather4|im2col::w"
_CLUSTER_REGISTERS = "%clusterid|%nclusterid|%cluster_ctaid|%cluster_nctaid|%cluster_ctarank|%cluster_nctarank"

_ANY_INSTRUCTION = {
    "* shared::cta": _version(78),
    "* shared::cluster|cluster": _SM_90,
    "* param::entry|param::func": _version(83),
    "* L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate": _version(74),
    "* L2::64B|L2::128B": since(75, ptx=74),
    "* L2::256B|L2::cache_hint": since(80, ptx=74),
    "* b128": _version(83),
    "* b128 sys": _version(84),
    "* multicast::cluster::32b": _SM_107,
    "* mmio": _version(82),
    f"* {_CLUSTER_REGISTERS}|%is_explicit_cluster": _SM_90,
    "* %aggr_smem_size": since(90, ptx=81),
    "* %current_graph_exec": _version(80),
}
_ARITHMETIC = {
    "add|min|max s16x2|u16x2": since(90, ptx=80),
    "add|sub|mul|fma f32x2": _SM_100,
    "add|sub|fma f32 f16|bf16": _SM_100,
    f"add|sub|mul|tanh|ex2|set|setp {_BF16}": _SM_90,
    f"fma|abs|neg {_BF16}|relu": _SM_80,
    "add|sub|mul|fma f32x2 f16x2|bf16x2": _SM_107,
    "add|sub|min|max|neg s8x4|u8x4": families(120, ptx=92) | _SM_107,
    "add sat u32|s16x2|u16x2": families(120, ptx=92) | _SM_107,
    "clmad": since(80, ptx=93),
    "fma oob": since(90, ptx=81),
    "abs f16|f16x2": _version(65),
    f"min|max {_HALVES}|NaN": _SM_80,
    "min|max xorsign": since(86, ptx=72),
    "min|max relu": since(90, ptx=80),
    "min|max operands=4": since(100, ptx=88),
    "tanh": since(75, ptx=70),
    "ex2 f16|f16x2": since(75, ptx=70),
    "set f16|f16x2 to=u16|to=s16|to=u32|to=s32": _version(65),
    "lop3 or|and": _version(82),
    "szext|bmsk": _version(76),
}
_CONVERSIONS = {
    f"cvt {_BF16}|tf32|relu|to=f16x2": _SM_80,
    "cvt bf16 to=f32": since(80, ptx=71),
    "cvt bf16 to=f32 ftz": _SM_90,
    "cvt bf16 !f32": _SM_90,
    "cvt tf32 rn|rz": _SM_90,
    "cvt tf32 rn|rz satfinite": _SM_100,
    "cvt satfinite to=f16|to=f16x2|to=bf16|to=bf16x2|to=tf32": _version(81),
    f"cvt {_PACKED_FP8}": _SM_90 | since(89, ptx=81),
    f"cvt {_PACKED_BELOW_FP8}|ue8m0x2": _BLACKWELL,
    f"cvt {_PACKED_BELOW_FP8} f16x2 !to=f16x2": _version(91),
    f"cvt {_PACKED_FP8}|{_PACKED_BELOW_FP8} bf16x2": families(100, 110, 120, ptx=91),
    f"cvt {_PACKED_FP8}|{_PACKED_BELOW_FP8} to=bf16x2": _version(92),
    f"cvt {_PACKED_FP8}|{_PACKED_BELOW_FP8} rz": _SM_107,
    "cvt ue5m3x2|pzo": _SM_107,
    "cvt s2f6x2": _EXACT_TENSOR_MEMORY & _version(91) | only("sm_120a", "sm_121a", ptx=91),
    "cvt rs": only("sm_100a", "sm_103a", "sm_107a", ptx=87),
    "cvt pack": _version(65),
    "cvta|isspacep param": _version(77),
    "mapa|getctarank": _SM_90,
}
_MEMORY = {
    "ld|st v8 b32|u32|s32|f32": since(100, ptx=88),
    "ld|st v4 b64|u64|s64|f64": since(100, ptx=88),
    "st|red async": since(90, ptx=81),
    "st|red async release": since(100, ptx=87),
    "st async b128": _version(92),
    "ld|st volatile local": _version(91),
    "st bulk": _SM_100,
    "prefetch L2::evict_last|L2::evict_normal": since(80, ptx=74),
    "prefetch tensormap": since(90, ptx=80),
    "createpolicy|applypriority|discard": since(80, ptx=74),
    f"atom|red {_BF16}|b128": _SM_90,
    "atom|red v2|v4|v8": since(90, ptx=81),
    "multimem": since(90, ptx=81),
    "atom|red noftz f32": since(90, ptx=94),
    "multimem cp": _version(91),
    "multimem async !cp": since(100, ptx=93),
    "multimem acc::f32": _version(82),
    f"multimem {_FP8}|e4m3x2|e5m2x2|e4m3x4|e5m2x4": _TENSOR_MEMORY | only("sm_120a", "sm_121a", ptx=86),
    "alloca|stacksave|stackrestore": _version(73),
}
_COPIES = {
    "cp async": _SM_80,
    "cp bulk": since(90, ptx=80),
    "cp bulk to=shared::cta": _version(86),
    f"cp bulk cp_mask|{_NEW_TILES}": _SM_100,
    f"cp bulk {_NEW_TILES} !to=shared::cta": _TENSOR_MEMORY,
    "cp bulk cta_group::1|cta_group::2|tile::scatter4|im2col::w::128": _TENSOR_MEMORY,
    "cp bulk ignore_oob": _version(92),
    "tensormap": since(90, ptx=83),
    "tensormap replace": only("sm_90a", ptx=83) | _BLACKWELL,
    "tensormap swizzle_atomicity": _BLACKWELL,
}
_SYNCHRONIZATION = {
    "bar|barrier cta": _version(78),
    "barrier cluster relaxed|release|acquire": _version(80),
    "fence acquire|release !proxy !mbarrier_init": since(90, ptx=86),
    "fence mbarrier_init|async": since(90, ptx=80),
    "fence|membar proxy": _version(75),
    "fence tensormap::generic": since(90, ptx=83),
    "fence async::generic": since(90, ptx=86),
    "mbarrier": _SM_80,
    "mbarrier parity|_": _version(71),
    "mbarrier try_wait": _SM_90,
    "mbarrier arrive|arrive_drop operands=3 !noComplete": _SM_90,
    "mbarrier expect_tx|complete_tx|shared::cluster": since(90, ptx=80),
    "mbarrier release|acquire|cta|cluster": _version(80),
    "mbarrier arrive|arrive_drop|test_wait|try_wait relaxed": since(90, ptx=86),
    "mbarrier layout::v1|phase_type::primary|phase_type::conditional": since(90, ptx=93),
    "elect": since(90, ptx=80),
    "redux": _SM_80,
    "redux f32": families(100, ptx=86),
    "griddepcontrol": _SM_90,
    "setmaxnreg": only("sm_90a", ptx=80) | _BLACKWELL,
    "clusterlaunchcontrol": _SM_100,
    "clusterlaunchcontrol multicast::cluster::all": _BLACKWELL,
}
_MATRICES = {
    "ldmatrix": since(75, ptx=65),
    "stmatrix": _SM_90,
    "ldmatrix|stmatrix b8|b8x16": _BLACKWELL,
    "ldmatrix s4": only("sm_90a", ptx=94) | families(100, 110, 120, ptx=94),
    "movmatrix": since(75, ptx=78),
    "mma": _version(64),
    "mma m16n8k8|m8n8k16|m8n8k32": since(75, ptx=65),
    "mma m8n8k128": since(75, ptx=70),
    "mma m16n8k4|m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256": _SM_80,
    "mma|wmma bf16|tf32|f64": _SM_80,
    "mma|wmma and": since(80, ptx=71),
    "mma f64 !m8n8k4": _SM_90,
    "mma sp": since(80, ptx=71),
    "mma sp::ordered_metadata": since(80, ptx=85),
    f"mma {_FP8}": since(89, ptx=84),
    f"mma {_FP8} m16n8k16|to=f16": _version(87),
    "mma block_scale|e2m1|e2m3|e3m2": families(120, ptx=87),
    "mma scale_vec::4X ue8m0": _version(91),
    "wgmma": only("sm_90a", ptx=80),
    "wgmma sp": _version(82),
    "wgmma s8 u8": _version(84),
    "tcgen05": _TENSOR_MEMORY,
    "tcgen05 red": only("sm_103a", "sm_103f", ptx=88) | _SM_107 | families(110, ptx=88),
    "tcgen05 shift|scale_vec::1X|scale_vec::2X|scale_vec::4X": _EXACT_TENSOR_MEMORY,
    "tcgen05 kind::i8": only("sm_100a", "sm_101a", "sm_110a", ptx=86),
    "tcgen05 kind::mxf4nvf4": _version(87),
    "tcgen05 exclusive": _version(94),
    "tcgen05 kind::ti16|sync_restrict::shared::read::mma::a": _SM_107,
    "tcgen05 collector::b::fill|collector::b::use|collector::b::lastuse|collector::b::discard": _SM_107,
    "tcgen05 block16|block32": _version(88),
}
ROWS = _ANY_INSTRUCTION | _ARITHMETIC | _CONVERSIONS | _MEMORY | _COPIES | _SYNCHRONIZATION | _MATRICES
