"""Turns C++ predicates on types and attributes into nested lists such as `["any", ["type", "i32"], ...]`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from catalog_generator.records import NotUnderstoodError, Record, Records, is_a, plain

Constraint = list[Any]
ANYTHING: Constraint = ["all"]

_CLASSES = {
    "AffineMapAttr": "affine-map",
    "ArrayAttr": "array-attr",
    "BaseMemRefType": "any-memref",
    "BoolAttr": "bool",
    "DenseIntElementsAttr": "elements",
    "DictionaryAttr": "dictionary",
    "FixedVectorType": "fixed-vector",
    "FlatSymbolRefAttr": "flat-symbol",
    "FloatAttr": "float-attr",
    "FloatType": "float",
    "FunctionType": "function",
    "IntegerAttr": "integer-attr",
    "IntegerSetAttr": "integer-set",
    "IntegerType": "integer",
    "LLVM::LLVMFunctionType": "llvm-function",
    "LLVM::LLVMPointerType": "pointer",
    "LLVM::LLVMStructType": "struct",
    "LLVM::LLVMStructType, LLVM::LLVMArrayType": "aggregate",
    "MemRefType": "memref",
    "RankedTensorType": "ranked-tensor",
    "ScalableVectorType": "scalable-vector",
    "ShapedType": "shaped",
    "StringAttr": "string",
    "SymbolRefAttr": "symbol",
    "TensorType": "tensor",
    "TypeAttr": "type-attr",
    "TypedAttr": "typed-attr",
    "UnitAttr": "unit",
    "UnrankedMemRefType": "unranked-memref",
    "VectorType": "vector",
}
# Types that their dialects define in C++ alone.
_HAND_WRITTEN = {
    "gpu::AsyncTokenType": "gpu.async.token",
    "gpu::MMAMatrixType": "gpu.mma_matrix",
    "gpu::SparseDnTensorHandleType": "gpu.sparse.dntensor_handle",
    "gpu::SparseSpGEMMOpHandleType": "gpu.sparse.spgemmop_handle",
    "gpu::SparseSpMatHandleType": "gpu.sparse.spmat_handle",
    "LLVM::LLVMTokenType": "llvm.token",
}
_LEAVES: dict[str, Callable[..., Constraint]] = {
    r"true|isa<Type>\(@\)": lambda: ANYTHING,
    r"!@": lambda: ["any"],
    r"@\.isSignlessInteger\((\d+)\)": lambda bits: ["type", f"i{bits}"],
    r"@\.isSignedInteger\((\d+)\)": lambda bits: ["type", f"si{bits}"],
    r"@\.isUnsignedInteger\((\d+)\)": lambda bits: ["type", f"ui{bits}"],
    r"@\.isF(\d+)\(\)": lambda bits: ["type", f"f{bits}"],
    r"isa<BFloat16Type>\(@\)": lambda: ["type", "bf16"],
    r"isa<IndexType>\(@\)": lambda: ["type", "index"],
    r"@\.isSignlessInteger\(\)": lambda: ["kind", "signless-integer"],
    r"@\.isSignlessIntOrIndex\(\)": lambda: ["any", ["kind", "signless-integer"], ["type", "index"]],
    r"@\.hasTrait<ValueSemantics>\(\)": lambda: ["any", ["kind", "vector"], ["kind", "ranked-tensor"]],
    r"isa<Dense([IF]\d+)ArrayAttr>\(@\)": lambda element: ["dense-array", element.lower()],
    r"LLVM::isCompatibleOuterType\(@\)": lambda: ["kind", "llvm"],
    r"LLVM::isCompatibleFloatingPointType\(@\)": lambda: ["kind", "llvm-float"],
    r"LLVM::isCompatibleVectorType\(@\)": lambda: ["kind", "llvm-vector"],
    r"LLVM::isLoadableType\(@\)": lambda: ["kind", "loadable"],
    r"!isa<LLVM::LLVMVoidType, LLVM::LLVMFunctionType>\(@\)": lambda: ["kind", "first-class"],
    r"!LLVM::isScalableVectorType\(@\)": lambda: ["kind", "not-scalable"],
    r"cast<LLVM::LLVMPointerType>\(@\)\.getAddressSpace\(\) == (\d+)": lambda space: ["address-space", int(space)],
    r"cast<\w+>\(@\)\.getRank\(\) == (\d+)": lambda rank: ["rank", int(rank)],
    r"cast<\w+>\(@\)\.getRank\(\) >= (\d+)": lambda rank: ["min-rank", int(rank)],
    r"cast<\w+>\(@\)\.getRank\(\) > (\d+)": lambda rank: ["min-rank", int(rank) + 1],
    r"cast<\w+>\(@\)\.hasRank\(\)": lambda: ["min-rank", 0],
    r"cast<\w+>\(@\)\.hasStaticShape\(\)": lambda: ["kind", "static"],
    r"cast<MemRefType>\(@\)\.isStrided\(\)": lambda: ["kind", "strided"],
    r"isStrided\(cast<MemRefType>\(@\)\)": lambda: ["kind", "strided"],
    r"isa<VectorType>\(@\) && (!?)cast<VectorType>\(@\)\.isScalable\(\)": lambda negated: [
        "kind",
        "fixed-vector" if negated else "scalable-vector",
    ],
    r"cast<VectorType>\(@\)\.getNumElements\(\) == (\d+)": lambda count: ["count", int(count)],
    r"cast<\w*ArrayAttr>\(@\)\.size\(\) == (\d+)": lambda count: ["count", int(count)],
    r"cast<ArrayAttr>\(@\)\.size\(\) >= (\d+)": lambda count: ["min-count", int(count)],
    r"cast<IntegerAttr>\(@\)\.getInt\(\) >= (-?\d+)": lambda bound: ["min", int(bound)],
    r"cast<IntegerAttr>\(@\)\.getInt\(\) <= (-?\d+)": lambda bound: ["max", int(bound)],
    r"!cast<IntegerAttr>\(@\)\.getValue\(\)\.isNegative\(\)": lambda: ["min", 0],
    r"cast<IntegerAttr>\(@\)\.getValue\(\)\.isStrictlyPositive\(\)": lambda: ["min", 1],
    r"cast<IntegerAttr>\(@\)\.getValue\(\)\.isPowerOf2\(\)": lambda: ["kind", "power-of-two"],
}
# A predicate on a part of the subject: the text that selects the part, and the node that stands for it.
_PARTS = {
    r"cast<(?:Integer|Float)Attr>\(@\)\.getType\(\)": "typed",
    r"cast<TypeAttr>\(@\)\.getValue\(\)": "holds",
    r"cast<(?:VectorType|gpu::MMAMatrixType)>\(@\)\.getElementType\(\)": "element",
    r"LLVM::getVectorElementType\(@\)": "element",
}


def translate(records: Records, predicate: Record, *, strict: bool) -> Constraint:
    """Unless `strict`, a predicate that is not understood accepts everything."""
    children = [translate(records, records[child], strict=strict) for child in predicate.get("children", [])]
    try:
        if is_a(predicate, "CPred"):
            return _leaf(records, _subject_marked(predicate["predExpr"]))
        return _combine(predicate, children)
    except NotUnderstoodError:
        if strict:
            raise
        return ANYTHING


def _subject_marked(cpp: str) -> str:
    text = plain(cpp).replace("$_self", "@")
    return text[1:-1].strip() if text.startswith("(") and text.endswith(")") else text


def _combine(predicate: Record, children: list[Constraint]) -> Constraint:
    if is_a(predicate, "And", "Or"):
        return _flattened("all" if is_a(predicate, "And") else "any", children)
    if is_a(predicate, "Concat"):
        return [("each" if "all_of" in predicate["prefix"] else "element"), children[0]]
    if is_a(predicate, "SubstLeaves"):
        part = _subject_marked(predicate["replacement"])
        if part in ("elementType", "attr"):  # the parameter of the enclosing Concat's lambda
            return children[0]
        for pattern, node in _PARTS.items():
            if re.fullmatch(pattern, part):
                return [node, children[0]]
    raise NotUnderstoodError(f"predicate {predicate['!name']} of class {predicate['!superclasses'][-1]}")


def _flattened(node: str, children: list[Constraint]) -> Constraint:
    parts: list[Constraint] = []
    for child in children:
        parts += [part for part in (child[1:] if child[0] == node else [child]) if part not in parts]
    if node == "any" and ANYTHING in parts:
        return ANYTHING
    return parts[0] if len(parts) == 1 else [node, *parts]


def _leaf(records: Records, cpp: str) -> Constraint:
    for pattern, build in _LEAVES.items():
        if match := re.fullmatch(pattern, cpp):
            return build(*match.groups())
    if match := re.fullmatch(r"isa<(.+)>\(@\)", cpp):
        if match[1] in _CLASSES:
            return ["kind", _CLASSES[match[1]]]
        if match[1] in _HAND_WRITTEN:
            return ["named", _HAND_WRITTEN[match[1]]]
        if definition := records.definition(match[1]):
            return ["named", records.qualified_name(definition)]
    for pattern, node in _PARTS.items():
        if re.search(pattern, cpp):
            return [node, _leaf(records, re.sub(pattern, "@", cpp))]
    raise NotUnderstoodError(cpp)


_BUILT_TYPES: dict[str, Callable[..., str]] = {
    r"\$_builder\.getIndexType\(\)": lambda: "index",
    r"\$_builder\.get(?:IntegerType\((\d+)\)|I(\d+)Type\(\))": lambda bits, short: f"i{bits or short}",
    r"\$_builder\.getF(\d+)Type\(\)": lambda bits: f"f{bits}",
    r"\$_builder\.getType<LLVM::LLVMPointerType>\((\d+)\)": lambda space: f"!llvm.ptr<{space}>",
    r"VectorType::get\(\{(\d+)\},\$_builder\.getI(\d+)Type\(\)\)": lambda count, bits: f"vector<{count}xi{bits}>",
}


def built_type(records: Records, builder_call: str) -> str:
    """The MLIR spelling of the one type that a constraint admits, which the syntax may then leave out."""
    cpp = plain(builder_call)
    for pattern, spell in _BUILT_TYPES.items():
        if match := re.fullmatch(pattern, cpp):
            return spell(*match.groups())
    if match := re.fullmatch(r"\$_builder\.getType<(.+)>\(\)|(.+)::get\(\$_builder\.getContext\(\)\)", cpp):
        return "!" + str(_leaf(records, f"isa<{match[1] or match[2]}>(@)")[1])
    raise NotUnderstoodError(cpp)
