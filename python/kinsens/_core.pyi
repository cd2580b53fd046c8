"""The numerical core, as cpp/bindings defines it. A node of the graph is an int."""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import IntegrationError
from ._result import Floats

_Stats: TypeAlias = dict[str, Any]
_Indices: TypeAlias = Sequence[int] | NDArray[np.integer[Any]]

class SparseMatrix:
    def __init__(
        self, columns: int, start: Sequence[int], index: Sequence[int], value: Sequence[float]
    ) -> None: ...
    @property
    def columns(self) -> int: ...
    @property
    def start(self) -> NDArray[np.intc]: ...
    @property
    def index(self) -> NDArray[np.intc]: ...
    @property
    def value(self) -> Floats: ...

def row_dependencies(matrix: SparseMatrix) -> tuple[SparseMatrix, list[int]]: ...
def left_null_space(matrix: SparseMatrix) -> SparseMatrix: ...
def dependent_rows(matrix: SparseMatrix) -> list[int]: ...

class Op(enum.Enum):
    time = ...
    state = ...
    parameter = ...
    negate = ...
    sqrt = ...
    exp = ...
    ln = ...
    sin = ...
    cos = ...
    tan = ...
    arcsin = ...
    arccos = ...
    arctan = ...
    sinh = ...
    cosh = ...
    tanh = ...
    arcsinh = ...
    arccosh = ...
    arctanh = ...
    gamma = ...
    floor = ...
    add = ...
    subtract = ...
    multiply = ...
    divide = ...
    power = ...
    less = ...
    less_equal = ...
    equal = ...
    search = ...
    lookup = ...
    select = ...

class Graph:
    def __init__(self) -> None: ...
    def constant(self, value: float, /) -> int: ...
    def leaf(self, op: Op, index: int, /) -> int: ...
    def apply(self, op: Op, a: int, b: int = 0, c: int = 0) -> int: ...
    def add_table(self, numbers: Sequence[float], /) -> int: ...
    def gradient(self, root: int, /) -> list[tuple[int, int]]: ...
    def varies(self, node: int, /) -> bool: ...
    def reads_time(self, node: int, /) -> bool: ...
    def is_smooth(self, root: int, /) -> bool: ...
    def cone(self, roots: Sequence[int], /) -> list[int]: ...

class AssignmentSpec:
    def __init__(self, targets: Sequence[int], values: Sequence[int]) -> None: ...

class EventSpec:
    def __init__(
        self,
        name: str,
        trigger: int,
        delay: int | None,
        priority: int | None,
        values: AssignmentSpec,
        steps: Sequence[AssignmentSpec],
        initial_value: bool,
        persistent: bool,
        values_from_trigger_time: bool,
    ) -> None: ...

class ModelSpec:
    def __init__(
        self,
        state_names: Sequence[str],
        flux_names: Sequence[str],
        parameter_names: Sequence[str],
        stoichiometry: SparseMatrix,
        fluxes: Sequence[int],
        state_units: Sequence[int],
        initial: AssignmentSpec,
        events: Sequence[EventSpec],
    ) -> None: ...

class Model:
    def __init__(self, graph: Graph, spec: ModelSpec) -> None: ...
    @property
    def rates_read_time(self) -> bool: ...
    @property
    def rates_switch_with_state(self) -> bool: ...
    @property
    def switch_count(self) -> int: ...
    def initial_point(self, inputs: Floats) -> tuple[Floats, Floats]: ...

class Outputs:
    def __init__(self, graph: Graph, nodes: Sequence[int], names: Sequence[str]) -> None: ...
    def __len__(self) -> int: ...
    def at(self, time: float, state: Floats, parameters: Floats) -> Floats: ...

class Settings:
    def __init__(
        self,
        rtol: float,
        atol: float | None,
        max_steps: int,
        threads: int,
        exact_lu: bool = False,
        simd: int = 0,
    ) -> None: ...
    @property
    def rtol(self) -> float: ...
    @property
    def atol(self) -> float | None: ...
    @property
    def threads(self) -> int: ...

class Reduction:
    def __init__(self, independent: Sequence[int], link: SparseMatrix) -> None: ...
    @property
    def independent(self) -> list[int]: ...
    @property
    def link(self) -> SparseMatrix: ...

class SplitCriteria:
    def __init__(
        self,
        tolerance: float,
        relative_tolerance: float,
        max_distance: float,
        min_gap: float,
        faster_than: float,
    ) -> None: ...

def simd_paths() -> list[str]: ...
def respond(
    model: Model,
    outputs: Outputs,
    inputs: Floats,
    directions: _Indices,
    nominal: float,
    times: Floats,
    settings: Settings,
    values: Floats,
    coefficients: Floats,
) -> _Stats: ...
def adjoint_obstacle(model: Model, directions: _Indices) -> str: ...
def respond_adjoint(
    model: Model,
    outputs: Outputs,
    inputs: Floats,
    directions: _Indices,
    times: Floats,
    settings: Settings,
    values: Floats,
    coefficients: Floats,
    kernel_end: float | None,
) -> _Stats: ...
def respond_carrying(
    model: Model,
    outputs: Outputs,
    inputs: Floats,
    directions: _Indices,
    nominal: float,
    times: Floats,
    settings: Settings,
    values: Floats,
    coefficients: Floats,
    states: _Indices,
    start: Floats,
    derivatives: Floats,
) -> _Stats: ...
def serial_reference(
    model: Model, inputs: Floats, directions: _Indices, times: ArrayLike, rtol: float, atol: float, /
) -> Floats: ...
def displace(
    model: Model,
    outputs: Outputs,
    inputs: Floats,
    displacements: SparseMatrix,
    times: Floats,
    settings: Settings,
    values: Floats,
    coefficients: Floats,
) -> _Stats: ...
def sweep(
    model: Model,
    outputs: Outputs,
    inputs: Floats,
    slots: _Indices,
    directions: _Indices,
    nominal: float,
    times: Floats,
    settings: Settings,
    samples: Floats,
    status: NDArray[np.int8],
    values: Floats,
    coefficients: Floats,
    nominals: Floats,
    on_failure: Callable[[int, IntegrationError], object],
    on_progress: Callable[[int], object],
) -> _Stats: ...
def find_steady_state(
    model: Model,
    reduction: Reduction,
    inputs: Floats,
    species: Sequence[int],
    confirm: bool,
    settings: Settings,
) -> tuple[Floats, bool, _Stats]: ...
def steady_response(
    model: Model,
    reduction: Reduction,
    outputs: Outputs,
    inputs: Floats,
    state: Floats,
    directions: Sequence[int],
    threads: int,
    values: Floats,
    coefficients: Floats,
) -> None: ...
def reduced_jacobian(model: Model, reduction: Reduction, inputs: Floats, state: Floats) -> SparseMatrix: ...
def state_slopes(model: Model, outputs: Outputs, inputs: Floats, state: Floats) -> SparseMatrix: ...
def limit_cycle(
    model: Model,
    reduction: Reduction,
    outputs: Outputs,
    inputs: Floats,
    directions: Sequence[int],
    nominal: float,
    forcing: Outputs | None,
    reference: int,
    settings: Settings,
    arrays: dict[str, Any],
) -> tuple[float, NDArray[np.complex128], int, _Stats]: ...
def find_drift(
    times: Floats, values: Floats, coefficients: Floats, nominal: Floats
) -> tuple[int, int] | None: ...
def ildm(
    model: Model,
    reduction: Reduction,
    rates: Outputs,
    effects: SparseMatrix,
    inputs: Floats,
    times: Floats,
    criteria: SplitCriteria,
    settings: Settings,
    arrays: Mapping[str, Floats],
    /,
) -> _Stats: ...
def simulate_reduced(
    model: Model,
    reduction: Reduction,
    outputs: Outputs,
    inputs: Floats,
    times: Floats,
    criteria: SplitCriteria,
    fast_species: Sequence[int] | None,
    drift: float,
    settings: Settings,
    values: Floats,
    full_values: Floats,
    dimensions: Floats,
    /,
) -> tuple[_Stats, Floats]: ...
def decompose(
    matrix: Floats, cuts: Sequence[int], /
) -> tuple[Floats, Floats, Floats, list[complex], Floats, list[Floats]] | None: ...
