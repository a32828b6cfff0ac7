"""An LLVM module as text, in which each line remembers the operation that it came from.

Every instruction carries a `DILocation` whose line is its operation's number. LLVM keeps those through
optimization and prints them in PTX as `.loc`, which is how output lines map back to the source.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence

from nvvm_lsp.dialects.emitter import FunctionHeader, LlvmBlock, LlvmValue
from nvvm_lsp.ir.llvm_text import type_text
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import Record, field
from nvvm_lsp.ir.types import VOID, FloatType, IntegerType, Type
from nvvm_lsp.lowering.aliasing import with_true_promises

Line = tuple[str, Operation | None]
TRIPLE = "nvptx64-nvidia-cuda"
DATA_LAYOUT = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
ORIGIN_FILE = "nvvm-lsp.origin"
# LLVM gives code that it adds to a block the location of the block's terminator. This column tells such code apart.
TERMINATOR_COLUMN = 1
SYMBOL_LINE = re.compile(r'(?:(?:define|declare) [^@]*)?@("[^"]*"|[\w$.-]+)')
_TERMINATORS = ("br ", "ret ", "switch ", "unreachable")


def header_text(header: FunctionHeader, names: Sequence[str] = ()) -> str:
    parameters = [
        " ".join(filter(None, (type_text(parameter.type), parameter.attributes, names[position] if names else "")))
        for position, parameter in enumerate(header.parameters)
    ]
    signature = f"{header.name}({', '.join([*parameters, *['...'] * header.variadic])})"
    attributes = header.attributes + ["convergent"] * header.convergent
    return " ".join([*header.keywords, type_text(header.result), signature, *attributes])


class Module:
    def __init__(self) -> None:
        self.origins: list[Operation] = []  # by the line of a `DILocation`, less one
        self.globals: list[Line] = []
        self.functions: list[Line] = []
        self.declarations: dict[str, Line] = {}
        self.defined: set[str] = set()
        self.dynamic_shared: dict[str, int] = {}  # the bytes that a kernel's launch must give, by its name
        self.stand_ins: dict[str, LlvmValue] = {}  # the result of each instruction that a search may leave out
        self._numbers: dict[Operation, int] = {}
        self._metadata: list[str] = []
        self._loop_nodes: dict[str, str] = {}
        self._file = self.metadata(f'!DIFile(filename: "{ORIGIN_FILE}", directory: "")')
        unit = f"language: DW_LANG_C, file: {self._file}, emissionKind: DebugDirectivesOnly"
        self._unit = self.metadata(f"distinct !DICompileUnit({unit})")
        self._signature = self.metadata("!DISubroutineType(types: !{})")
        self._version = self.metadata('!{i32 2, !"Debug Info Version", i32 3}')

    def metadata(self, node: str) -> str:
        name = f"!{len(self._metadata)}"
        if node.startswith("distinct !{!self,"):
            # All the branches that close one loop must name the same node.
            if (known := self._loop_nodes.setdefault(node, name)) != name:
                return known
            node = node.replace("!self", name, 1)
        self._metadata.append(f"{name} = {node}")
        return name

    def _number(self, origin: Operation) -> int:
        if origin not in self._numbers:
            self.origins.append(origin)
            self._numbers[origin] = len(self.origins)
        return self._numbers[origin]

    def scope(self, origin: Operation) -> str:
        line = self._number(origin)
        fields = f'name: "f", file: {self._file}, line: {line}, scopeLine: {line}, type: {self._signature}'
        return self.metadata(f"distinct !DISubprogram({fields}, spFlags: DISPFlagDefinition, unit: {self._unit})")

    def location(self, origin: Operation, scope: str, *, is_terminator: bool) -> str:
        """What follows an instruction. `moved_code.py` says why the number stands twice."""
        number = self._number(origin)
        if is_terminator:
            return f"!dbg !DILocation(line: {number}, column: {TERMINATOR_COLUMN}, scope: {scope})"
        return f'!dbg !DILocation(line: {number}, scope: {scope}), !annotation !{{!"op {number}"}}'

    def lines(self) -> list[Line]:
        head = [f'target datalayout = "{DATA_LAYOUT}"', f'target triple = "{TRIPLE}"']
        tail = [f"!llvm.dbg.cu = !{{{self._unit}}}", f"!llvm.module.flags = !{{{self._version}}}", *self._metadata]
        declarations = [line for name, line in self.declarations.items() if name not in self.defined]
        return [
            *((text, None) for text in head),
            *self.globals,
            *declarations,
            *self.functions,
            *((text, None) for text in tail),
        ]

    def text(self, without: Container[Operation] = ()) -> str:
        """The instructions of the ops in `without` give way to values that LLVM knows nothing about."""
        return "\n".join(self._stand_in(text) if op in without else text for text, op in self.lines())

    def _stand_in(self, text: str) -> str:
        result = self.stand_ins.get(text)
        if result is None or result.type == VOID:
            return text if result is None else ""
        return f"  {result.text} = load volatile {type_text(result.type)}, ptr inttoptr (i64 4096 to ptr)"

    def symbols(self) -> dict[str, int]:
        """The number of the op behind each function and global."""
        named = ((SYMBOL_LINE.match(text), op) for text, op in self.lines())
        return {name[1].strip('"'): self._number(op) for name, op in named if name and op}


class _BlockText(Record, frozen=False):
    origin: Operation
    lines: list[Line] = field(default_factory=list)
    incoming: dict[LlvmBlock, Sequence[LlvmValue]] = field(default_factory=dict)


class Function:
    """The blocks of a function that is being written."""

    def __init__(self, module: Module, header: FunctionHeader, origin: Operation) -> None:
        self._module = module
        self._header = header
        self._origin = origin
        self._scope = module.scope(origin)
        self._uses: dict[str, int] = {}
        self._blocks: dict[LlvmBlock, _BlockText] = {}
        self._entered: dict[LlvmBlock, None] = {}
        self._pointers: set[str] = set()  # the values that may be or hold one
        self.parameters = [self.value(p.type, p.name or "arg") for p in header.parameters]
        self.entry = self.current = self.new_block("entry", (), origin)
        self.enter(self.entry)

    def fresh(self, hint: str) -> str:
        """A local name close to the source's, so that the LLVM IR reads like it."""
        stem = re.sub(r"\W", "_", hint.lstrip("%^"), flags=re.ASCII)[:40]
        stem = stem if stem[:1].isalpha() else f"v{stem}"
        self._uses[stem] = uses = self._uses.get(stem, 0) + 1
        return f"%{stem}" if uses == 1 else f"%{stem}.{uses}"

    def value(self, type_: Type, hint: str) -> LlvmValue:
        value = LlvmValue(type_, self.fresh(hint))
        if not isinstance(type_, IntegerType | FloatType):
            self._pointers.add(value.text)
        return value

    def new_block(self, name: str, arguments: Iterable[tuple[Type, str]], origin: Operation) -> LlvmBlock:
        block = LlvmBlock(self.fresh(name), [self.value(type_, hint) for type_, hint in arguments])
        self._blocks[block] = _BlockText(origin)
        return block

    def enter(self, block: LlvmBlock) -> None:
        self.current = block
        self._entered[block] = None

    def _located(self, text: str, origin: Operation) -> Line:
        location = self._module.location(origin, self._scope, is_terminator=text.startswith(_TERMINATORS))
        return f"  {text}, {location}", origin

    def append(self, text: str, origin: Operation, result: LlvmValue | None = None) -> None:
        line = self._located(text, origin)
        self._blocks[self.current].lines.append(line)
        if result is not None and not text.startswith(_TERMINATORS):
            self._module.stand_ins[line[0]] = result

    def prepend(self, text: str, origin: Operation) -> None:
        self._blocks[self.entry].lines.insert(0, self._located(text, origin))

    def edge(self, block: LlvmBlock, arguments: Sequence[LlvmValue], origin: Operation) -> str:
        source = self.current
        if arguments and source in self._blocks[block].incoming:
            # A phi cannot tell two edges from one block apart, so the second gets a block of its own.
            detour = self.new_block("edge", (), origin)
            self.enter(detour)
            self.append(f"br {self.edge(block, arguments, origin)}", origin)
            self.current = source
            return f"label {detour.label}"
        self._blocks[block].incoming[source] = arguments
        return f"label {block.label}"

    def finish(self) -> None:
        lines: list[Line] = []
        for block in self._entered:
            text = self._blocks[block]
            lines.append((f"{block.label[1:]}:", text.origin))
            for position, phi in enumerate(block.arguments):
                edges = ", ".join(
                    f"[{values[position].text}, {source.label}]" for source, values in text.incoming.items()
                )
                opcode, operands = ("phi", edges) if edges else ("freeze", "poison")  # a phi needs an edge
                lines.append(self._located(f"{phi.text} = {opcode} {type_text(phi.type)} {operands}", text.origin))
            lines += text.lines
        body = (text for text, _ in lines if text.startswith(" "))
        self._header.parameters = with_true_promises(self._header, self.parameters, body, self._pointers)
        header = header_text(self._header, [parameter.text for parameter in self.parameters])
        self._module.functions += [(f"define {header} !dbg {self._scope} {{", self._origin), *lines, ("}", None)]
        self._module.defined.add(self._header.name)
