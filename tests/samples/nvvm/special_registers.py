from nvvm_lsp.dialects.nvvm.special_registers import REGISTERS
from support.samples import Sample


def in_ptx(name):
    stem, axis = (name[:-2], name[-2:]) if name[-2:] in (".x", ".y", ".z") else (name, "")
    return ", 32;" if name == "warpsize" else f"%{stem.replace('.', '_')}{axis}"


SAMPLES = [
    Sample("", f"%r = nvvm.read.ptx.sreg.{name} : {register.type}", in_ptx(name), str(register.type))
    for name, register in REGISTERS.items()
]
