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
