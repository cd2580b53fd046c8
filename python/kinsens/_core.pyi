"""The numerical core, as its bindings define it. A node of the graph is an int."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, type_check_only

import numpy as np
from numpy.typing import NDArray

from kinsens._base.labels import Floats
from kinsens._errors import IntegrationError

_Stats: TypeAlias = dict[str, Any]
_Arrays: TypeAlias = dict[str, Any]  # by name, for the core to fill

@type_check_only
class _Bound(type): ...  # pybind11's

class SparseMatrix(metaclass=_Bound):
    def __init__(
        self, columns: int, start: Sequence[int], index: Sequence[int], value: Sequence[float]
    ) -> None: ...
    @property
    def columns(self) -> int: ...
    @property
    def arrays(self) -> tuple[Floats, NDArray[np.intc], NDArray[np.intc]]: ...
    def transposed(self) -> SparseMatrix: ...

class Graph(metaclass=_Bound):
    def __init__(self) -> None: ...
    def constant(self, value: float, /) -> int: ...
    def number(self, node: int, /) -> float | None: ...
    def state(self, index: int, /) -> int: ...
    def parameter(self, index: int, /) -> int: ...
    def gradient(self, root: int, /) -> list[tuple[int, int]]: ...
    def one_sided(self, root: int, leaf: int, side: float, /) -> int: ...
    def has_kinks(self, root: int, /) -> bool: ...
    def varies(self, node: int, /) -> bool: ...
    def reads(self, roots: Sequence[int], /) -> tuple[list[int], list[int], bool, bool]: ...
    def cone(self, roots: Sequence[int], /) -> list[int]: ...

class Operators(metaclass=_Bound):
    def __init__(self, graph: Graph, stopped_clock: float | None = None) -> None: ...
    def apply(self, name: str, arguments: Sequence[int], /) -> int: ...
    def spline(self, knots: Sequence[float], pieces: Sequence[Sequence[float]], x: int, /) -> int: ...

class AssignmentSpec(metaclass=_Bound):
    def __init__(self, targets: Sequence[int], values: Sequence[int]) -> None: ...

class EventSpec(metaclass=_Bound):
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
    @property
    def trigger(self) -> int: ...
    initial_value_in: int | None

INERTIA: float

class AlgebraicEquation(metaclass=_Bound):
    def __init__(self, name: str, state: int, flux: int, is_reaction: bool) -> None: ...

class AlgebraSpec(metaclass=_Bound):
    def __init__(
        self,
        equations: Sequence[AlgebraicEquation],
        mass: Sequence[tuple[int, int, int]],
        directions: Sequence[tuple[int, int, int]],
        effects: SparseMatrix,
    ) -> None: ...

class ModelSpec(metaclass=_Bound):
    algebra: AlgebraSpec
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
        species: Sequence[int],
        constraint_names: Sequence[str],
        constraints: Sequence[int],
    ) -> None: ...

class Model(metaclass=_Bound):
    def __init__(self, graph: Graph, spec: ModelSpec) -> None: ...
    @property
    def rates_read_time(self) -> bool: ...
    @property
    def rates_switch_with_state(self) -> bool: ...
    def initial_point(self, inputs: Floats) -> tuple[Floats, Floats]: ...

class Outputs(metaclass=_Bound):
    def __init__(
        self, graph: Graph, nodes: Sequence[int], names: Sequence[str], judged: int | None = None
    ) -> None: ...
    def at(self, time: float, state: Floats, parameters: Floats) -> Floats: ...

class Settings(metaclass=_Bound):
    def __init__(
        self, rtol: float, atol: float | None, max_steps: int, threads: int, exact_lu: bool
    ) -> None: ...

class Reduction(metaclass=_Bound):
    def __init__(self, stoichiometry: SparseMatrix) -> None: ...
    def of_pools(self, model: Model, inputs: Floats) -> Reduction: ...
    @property
    def independent(self) -> list[int]: ...
    @property
    def link(self) -> SparseMatrix: ...
    @property
    def laws(self) -> SparseMatrix: ...

class Conservation(metaclass=_Bound):
    def __init__(
        self, graph: Graph, model: Model, numbers: SparseMatrix, terms: Sequence[tuple[int, int, int]]
    ) -> None: ...
    def stoichiometry(self, inputs: Floats) -> SparseMatrix: ...
    def reduction(self, inputs: Floats, experiment: Experiment | None = None) -> Reduction: ...
    def kernel(self, inputs: Floats) -> SparseMatrix: ...

class LongRun(metaclass=_Bound):
    def __init__(
        self,
        graph: Graph,
        spec: ModelSpec,
        model: Model,
        conservation: Conservation | None,
        states: Outputs,
        reacting: int,
    ) -> None: ...
    @property
    def is_passive(self) -> list[bool]: ...
    @property
    def has_events(self) -> bool: ...
    @property
    def reads_time(self) -> bool: ...
    def reduction(self, inputs: Floats) -> Reduction: ...

class Experiment(metaclass=_Bound):
    def __init__(self, model: Model, outputs: Outputs, inputs: Floats, times: Floats) -> None: ...
    def set_directions(
        self,
        inputs: SparseMatrix | None,
        states: SparseMatrix | None,
        size: float,
        displaced_at: float | None,
    ) -> None: ...
    def equilibrate(self, long_run: LongRun, inputs: SparseMatrix, replaced: Sequence[int]) -> None: ...
    def set_long_run(self, long_run: LongRun) -> None: ...
    def add_period(self, graph: Graph, start: float, changes: AssignmentSpec) -> None: ...
    def nominal(self) -> Floats: ...

# cpp/analysis/response
def respond(experiment: Experiment, settings: Settings, arrays: _Arrays) -> _Stats: ...
def find_secular_growth(
    times: Floats, values: Floats, coefficients: Floats, nominal: Floats
) -> tuple[int, int] | None: ...

# cpp/analysis/adjoint
def adjoint_obstacle(experiment: Experiment) -> str: ...
def respond_adjoint(
    experiment: Experiment,
    settings: Settings,
    arrays: _Arrays,
    kernel_end: float | None,
    weights: Floats | None,
) -> _Stats: ...

# cpp/analysis/features
def add_features(
    outputs: Outputs,
    graph: Graph,
    spec: ModelSpec,
    signals: Sequence[str],
    requests: Sequence[tuple[int, int, int]],
) -> None: ...

# cpp/analysis/sweep
BATCH: int

class Batch(metaclass=_Bound):
    def __init__(self, model: Model, outputs: Outputs) -> None: ...

def suits_batches(experiment: Experiment) -> bool: ...
def batch_model(single: Model, graph: Graph, spec: ModelSpec) -> Model: ...
def batch_outputs(experiment: Experiment, graph: Graph) -> Outputs: ...
def sweep(
    experiment: Experiment,
    batch: Batch | None,
    settings: Settings,
    inputs: Sequence[int],
    table: Floats,
    rows: NDArray[np.int64],
    arrays: _Arrays,
    on_failure: Callable[[int, IntegrationError], object],
    on_progress: Callable[[int], object],
) -> _Stats: ...

# cpp/analysis/steady
def find_steady_state(
    experiment: Experiment, newton_first: bool, settings: Settings
) -> tuple[dict[str, Any], bool | None, _Stats]: ...
def steady_response(
    experiment: Experiment, rest: dict[str, Any], settings: Settings, arrays: _Arrays
) -> _Stats: ...
def reduced_jacobian(experiment: Experiment, reduction: Reduction, rest: dict[str, Any]) -> SparseMatrix: ...
def state_slopes(experiment: Experiment, rest: dict[str, Any]) -> SparseMatrix: ...

# cpp/analysis/cycle
def limit_cycle(
    experiment: Experiment,
    forcing: Outputs | None,
    reference: int,
    settings: Settings,
    arrays: _Arrays,
) -> tuple[float, NDArray[np.complex128], int, list[int], list[bool], _Stats]: ...

# cpp/analysis/time_scales
class SplitCriteria(metaclass=_Bound):
    def __init__(
        self,
        tolerance: float,
        relative_tolerance: float,
        max_distance: float,
        min_gap: float,
        faster_than: float,
    ) -> None: ...

def ildm(
    experiment: Experiment,
    reduction: Reduction,
    stoichiometry: SparseMatrix,
    criteria: SplitCriteria,
    settings: Settings,
    arrays: _Arrays,
) -> _Stats: ...
def simulate_reduced(
    experiment: Experiment,
    reduction: Reduction,
    criteria: SplitCriteria,
    fast_species: Sequence[int] | None,
    drift: float,
    max_error: float,
    settings: Settings,
    arrays: _Arrays,
    show: Callable[[int, float], object],
) -> tuple[_Stats, Floats]: ...
def find_candidates(
    experiment: Experiment, stoichiometry: SparseMatrix, settings: Settings
) -> tuple[tuple[Floats, Floats, Floats], tuple[Floats, Floats, Floats], SparseMatrix]: ...

# cpp/analysis/likelihood
class Problem(metaclass=_Bound):
    def __init__(self, estimated: int) -> None: ...
    def add_subject(
        self,
        model: Model,
        long_run: LongRun | None,
        inputs: Floats,
        slots: Sequence[int],
        felt: Sequence[int],
        carried: Sequence[tuple[int, int]],
    ) -> None: ...
    def add_trial(
        self,
        graph: Graph,
        outputs: Outputs,
        times: Sequence[float],
        settings: AssignmentSpec,
        periods: Sequence[tuple[float, AssignmentSpec]],
        read: Sequence[int],
        equilibration: int | None,
    ) -> None: ...
    def add_series(
        self,
        formulas: Outputs,
        readings: Sequence[int],
        rows: Sequence[int],
        times: Sequence[int],
        numbers: Sequence[float],
    ) -> None: ...
    def evaluate(self, parameters: Floats, method: str, settings: Settings, arrays: _Arrays) -> _Stats: ...
