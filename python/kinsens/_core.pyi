from typing import Any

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
