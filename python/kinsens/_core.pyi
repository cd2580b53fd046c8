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
