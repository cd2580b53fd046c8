"""Sensitivity, control, time-scale and uncertainty analysis of reaction networks along their trajectories."""

from ._errors import ArgumentError as ArgumentError
from ._errors import IntegrationError as IntegrationError
from ._errors import KinsensError as KinsensError
from ._errors import KinsensWarning as KinsensWarning
from ._errors import ModelError as ModelError
from ._errors import UnsupportedError as UnsupportedError
