"""How a function runs: its control flow, which threads get where, their values, and what is still in flight.

The rules import from here.
"""

from nvvm_lsp.checks.flow.addresses import Address
from nvvm_lsp.checks.flow.graph import loops_around
from nvvm_lsp.checks.flow.memory import accesses, buffer_at, footprint, pattern_of, suspects, users_of
from nvvm_lsp.checks.flow.nodes import Merge
from nvvm_lsp.checks.flow.passes import Pass, Visit
from nvvm_lsp.checks.flow.pending import Pending
from nvvm_lsp.checks.flow.steps import Flow, Step, Steps, flow_of, in_order, proven, steps_in
from nvvm_lsp.checks.flow.sums import Numbers, Sum
from nvvm_lsp.checks.flow.thread_block import BLOCK_SIZES, MOST_THREADS, lowest, members, stated_sizes
from nvvm_lsp.checks.flow.uniformity import is_uniform

__all__ = ["BLOCK_SIZES", "MOST_THREADS", "Address", "Flow", "Merge", "Numbers", "Pass", "Pending", "Step"]
__all__ += ["Steps", "Sum", "Visit", "accesses", "buffer_at", "flow_of", "footprint", "in_order", "is_uniform"]
__all__ += ["loops_around", "lowest", "members", "pattern_of", "proven", "stated_sizes", "steps_in", "suspects"]
__all__ += ["users_of"]
