from hypothesis import given, settings
from hypothesis import strategies as st

from nvvm_lsp.ir.dominance import Dominators

NODES = range(9)


def reached(edges, without=None):
    seen, pending = set(), [0]
    while pending:
        if (node := pending.pop()) not in seen and node != without:
            seen.add(node)
            pending += edges[node]
    return seen


@settings(max_examples=1000)
@given(st.tuples(*[st.lists(st.sampled_from(NODES), min_size=1, max_size=3)] * len(NODES)))
def test_a_node_dominates_those_that_cannot_be_reached_without_it(edges):
    dominators = Dominators(0, edges.__getitem__)
    assert set(dominators.order) == reached(edges)
    for above in NODES:
        assert {below for below in NODES if not dominators.dominates(above, below)} == reached(edges, without=above)
    for position, node in enumerate(dominators.order[1:], 1):
        strict = [above for above in dominators.order[:position] if dominators.dominates(above, node)]
        assert dominators.immediate(node) == strict[-1]
