from collections.abc import Sequence
from typing import Any, TypeAlias

from ._result import Floats

def __getattr__(name: str) -> Any: ...
def displace(
    model: Any,
    outputs: Any,
    inputs: Floats,
    displacements: Any,
    times: Floats,
    settings: Any,
    values: Floats,
    coefficients: Floats,
) -> dict[str, Any]: ...
def find_steady_state(
    model: Any, reduction: Any, inputs: Floats, species: Sequence[int], confirm: bool, settings: Any
) -> tuple[Floats, bool, dict[str, Any]]: ...
def limit_cycle(
    model: Any,
    reduction: Any,
    outputs: Any,
    inputs: Floats,
    directions: Sequence[int],
    nominal: float,
    forcing: Any,
    reference: int,
    settings: Any,
    arrays: dict[str, Any],
) -> tuple[float, Any, int, dict[str, Any]]: ...
def find_drift(
    times: Floats, values: Floats, coefficients: Floats, nominal: Floats
) -> tuple[int, int] | None: ...

Graph: TypeAlias = Any
Op: TypeAlias = Any
Outputs: TypeAlias = Any

class SplitCriteria:
    def __init__(
        self,
        tolerance: float,
        relative_tolerance: float,
        max_distance: float,
        min_gap: float,
        faster_than: float,
    ) -> None: ...

def ildm(
    model: Any,
    reduction: Any,
    rates: Outputs,
    effects: Any,
    inputs: Floats,
    times: Floats,
    criteria: SplitCriteria,
    settings: Any,
    arrays: dict[str, Floats],
    /,
) -> dict[str, Any]: ...
def simulate_reduced(
    model: Any,
    reduction: Any,
    outputs: Outputs,
    inputs: Floats,
    times: Floats,
    criteria: SplitCriteria,
    fast_species: list[int] | None,
    drift: float,
    settings: Any,
    values: Floats,
    full_values: Floats,
    dimensions: Floats,
    /,
) -> tuple[dict[str, Any], Floats]: ...
