"""Sensitivity, control, time-scale and uncertainty analysis of reaction networks along their trajectories."""

import importlib as _importlib
import typing as _typing

from . import _response  # noqa: F401

__version__ = "0.1.0"

# Beyond the path from a file to a response, a module is imported when one of its names is first used.
_SUBMODULES = ("examples", "samples")
_NAMES_IN = {
    "_coefficients": ("Coefficients",),
    "_control": ("control", "control_operator"),
    "_errors": (
        "ArgumentError",
        "IntegrationError",
        "Interrupted",
        "KinsensError",
        "KinsensWarning",
        "ModelError",
        "UnsupportedError",
    ),
    "_fundamental": ("FundamentalMatrix", "fundamental_matrix"),
    "_ildm": ("ildm",),
    "_kernel": ("control_kernel",),
    "_limit_cycle": ("LimitCycle", "limit_cycle"),
    "_modes": ("Modes",),
    "_network": ("Network", "load"),
    "_nonlinear": ("CheckedUncertainty",),
    "_propagate": ("propagate",),
    "_reduced_model": ("ReducedTrajectory", "simulate_reduced"),
    "_report": ("report",),
    "_response": ("response", "simulate"),
    "_elasticities": ("elasticities",),
    "_result": ("Result",),
    "_series": ("Response", "Trajectory"),
    "_steady_state": ("SteadyState", "steady_state"),
    "_storage": ("load_result",),
    "_sweep": ("sweep",),
    "_sweep_result": ("Sweep",),
    "_theorems": ("TheoremResiduals", "check_theorems"),
    "_uncertainty": ("Uncertainty", "VarianceShares"),
}
_MODULE_OF = {name: module for module, names in _NAMES_IN.items() for name in names}

if _typing.TYPE_CHECKING:
    from . import examples as examples
    from . import samples as samples
    from ._coefficients import Coefficients as Coefficients
    from ._control import control as control
    from ._control import control_operator as control_operator
    from ._elasticities import elasticities as elasticities
    from ._errors import ArgumentError as ArgumentError
    from ._errors import IntegrationError as IntegrationError
    from ._errors import Interrupted as Interrupted
    from ._errors import KinsensError as KinsensError
    from ._errors import KinsensWarning as KinsensWarning
    from ._errors import ModelError as ModelError
    from ._errors import UnsupportedError as UnsupportedError
    from ._fundamental import FundamentalMatrix as FundamentalMatrix
    from ._fundamental import fundamental_matrix as fundamental_matrix
    from ._ildm import ildm as ildm
    from ._kernel import control_kernel as control_kernel
    from ._limit_cycle import LimitCycle as LimitCycle
    from ._limit_cycle import limit_cycle as limit_cycle
    from ._modes import Modes as Modes
    from ._network import Network as Network
    from ._network import load as load
    from ._nonlinear import CheckedUncertainty as CheckedUncertainty
    from ._propagate import propagate as propagate
    from ._reduced_model import ReducedTrajectory as ReducedTrajectory
    from ._reduced_model import simulate_reduced as simulate_reduced
    from ._report import report as report
    from ._response import response as response
    from ._response import simulate as simulate
    from ._result import Result as Result
    from ._series import Response as Response
    from ._series import Trajectory as Trajectory
    from ._steady_state import SteadyState as SteadyState
    from ._steady_state import steady_state as steady_state
    from ._storage import load_result as load_result
    from ._sweep import sweep as sweep
    from ._sweep_result import Sweep as Sweep
    from ._theorems import TheoremResiduals as TheoremResiduals
    from ._theorems import check_theorems as check_theorems
    from ._uncertainty import Uncertainty as Uncertainty
    from ._uncertainty import VarianceShares as VarianceShares
else:
    __all__ = sorted([*_SUBMODULES, *_MODULE_OF])

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'kinsens' has no attribute {name!r}", name=name)
        module = _importlib.import_module(f".{_MODULE_OF.get(name, name)}", __name__)
        return globals().setdefault(name, module if name in _SUBMODULES else getattr(module, name))

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
