"""Runs a lowered kernel on the CPU: one block after another, with a Python thread for each of its threads.

It has only the instructions that the examples use, and checks values: it is no judge of races or of fences.
"""

import re
import threading
from dataclasses import dataclass

from gpu import instructions
from gpu.arguments import TensorMap
from gpu.instructions import memory
from support.execution import Program

_PATIENCE = 60  # seconds, after which a thread that still waits counts as hung
_ORDERING_ONLY = re.compile(r"llvm\.nvvm\.(fence|wgmma\.(fence|commit_group|wait_group))\.")


class _Team:
    """A warp or a warpgroup."""

    def __init__(self, size):
        self._operands, self._results, self._compute = [None] * size, None, None
        self._meeting = threading.Barrier(size, self._execute, _PATIENCE)

    def _execute(self):
        self._results = self._compute(self._operands)

    def together(self, lane, operands, compute):
        """`compute` makes every lane's result of every lane's operands."""
        self._operands[lane], self._compute = operands, compute
        self._meeting.wait()
        return self._results[lane]


@dataclass
class _Mbarrier:
    count: int
    arrivals: int = 0
    pending_bytes: int = 0
    phase: int = 0


class _Block:
    def __init__(self, position, threads):
        self.position = position
        self.barrier = threading.Barrier(threads, timeout=_PATIENCE)
        self.teams = {size: [_Team(size) for _ in range(threads // size)] for size in (32, 128)}
        self.mbarriers, self.changed = {}, threading.Condition()
        self.last_tile = None

    def signal(self, address, arrivals, size):
        with self.changed:
            state = self.mbarriers[address]
            state.arrivals += arrivals
            state.pending_bytes += size
            if state.arrivals == state.count and not state.pending_bytes:
                self.mbarriers[address] = _Mbarrier(state.count, phase=state.phase + 1)
                self.changed.notify_all()

    def wait(self, address, parity):
        with self.changed:
            assert self.changed.wait_for(lambda: self.mbarriers[address].phase % 2 != parity, _PATIENCE)


class _Thread(threading.Thread):
    def __init__(self, index, block, tensor_maps, kernel):
        super().__init__(daemon=True)
        self.failure = None
        self._index, self._block, self._tensor_maps, self._kernel = index, block, tensor_maps, kernel
        self._open_copies, self._groups = [], []

    def run(self):
        try:
            self._kernel()
        except BaseException as error:
            self.failure = error

    def execute(self, name, operands):
        if _ORDERING_ONLY.match(name):
            return None
        for pattern, method in self._INSTRUCTIONS.items():
            if found := re.search(pattern, name):
                return method(self, operands, *found.groups())
        raise NotImplementedError(name)

    def _together(self, operands, compute, size=32):
        return self._block.teams[size][self._index // size].together(self._index % size, operands, compute)

    def _register(self, operands, name):
        x, y = self._block.position
        return {"tid.x": self._index, "laneid": self._index % 32, "ctaid.x": x, "ctaid.y": y}[name]

    def _barrier(self, operands):
        self._block.barrier.wait()

    def _shuffle_down(self, operands):
        _, value, distance, last = operands
        return self._together(value, lambda values: [values[n + distance * (n + distance <= last)] for n in range(32)])

    def _start_copy(self, operands, size):
        target, source, *limit = operands
        assert target % int(size) == source % int(size) == 0
        self._open_copies.append((target, source, int(size), *(limit or [int(size)])))

    def _commit(self, operands):
        self._groups.append(self._open_copies)
        self._open_copies = []

    def _wait_for_copies(self, operands):
        """The data arrives as late as it may, so that a missing wait shows."""
        while len(self._groups) > operands[0]:
            for target, source, size, limit in self._groups.pop(0):
                assert 0 <= limit <= size
                memory(target, size)[:] = [*memory(source, limit), *[0] * (size - limit)]

    def _ldmatrix(self, operands, tiles, transposed):
        return tuple(self._together(operands[0], lambda rows: instructions.ldmatrix(rows, int(tiles), transposed)))

    def _mma(self, operands, sparse):
        instruction = instructions.sparse_mma_m16n8k16 if sparse else instructions.mma_m16n8k16
        return tuple(self._together(operands, instruction))

    def _init(self, operands):
        self._block.mbarriers[operands[0]] = _Mbarrier(operands[1])

    def _expect(self, operands):
        self._block.signal(operands[0], 1, operands[1])

    def _wait_for_parity(self, operands):
        self._block.wait(*operands[:2])

    def _tma_load(self, operands):
        tile, barrier, tensor_map, column, row = operands[:5]
        self._block.last_tile = tile
        self._block.signal(barrier, 0, -instructions.tma_load(tile, self._tensor_maps[tensor_map], column, row))

    def _wgmma(self, operands, *transposes):
        flags = [flag == "1" for flag in transposes]
        return tuple(self._together(operands, lambda each: instructions.wgmma(each, flags, self._block.last_tile), 128))

    _INSTRUCTIONS = {  # noqa: RUF012
        r"sreg\.([\w.]+)": _register,
        r"barrier\.cta\.sync\.aligned\.all": _barrier,
        r"shfl\.sync\.down\.f32": _shuffle_down,
        r"cp\.async\.c[ag]\.shared\.global\.(\d+)": _start_copy,
        r"cp\.async\.commit\.group": _commit,
        r"cp\.async\.wait\.group": _wait_for_copies,
        r"ldmatrix\.sync\.aligned\.m8n8\.x([24])(\.trans)?\.b16": _ldmatrix,
        r"mma(\.sp)?\.m16n8k16\.row\.col\.f32\.f32": _mma,
        r"nvvm\.mbarrier\.init": _init,
        r"mbarrier\.arrive\.expect\.tx": _expect,
        r"mbarrier\.try_wait\.parity": _wait_for_parity,
        r"tensor\.g2s\.tile\.2d": _tma_load,
        r"wgmma\.mma_async\S+k16\.f32\.f16\.f16 .*, 1, 1, 1, ([01]), ([01]);": _wgmma,
    }


class Emulator:
    def launch(self, mlir, kernel, grid, threads, arguments):
        """As `Gpu.launch`."""
        program = Program(mlir, lambda name, operands: threading.current_thread().execute(name, operands))
        tensor_maps = {id(argument): argument for argument in arguments if isinstance(argument, TensorMap)}
        parameters = [id(argument) if id(argument) in tensor_maps else argument for argument in arguments]
        for position in ((x, y) for y in range(grid[1]) for x in range(grid[0])):
            block = _Block(position, threads)
            running = [_Thread(n, block, tensor_maps, lambda: program(kernel, *parameters)) for n in range(threads)]
            for thread in running:
                thread.start()
            for thread in running:
                thread.join()
            if failure := next((thread.failure for thread in running if thread.failure), None):
                raise failure
