"""libSBML, which is slow to import: import this module where it is needed, not at the top."""

import warnings

with warnings.catch_warnings():
    # Its SWIG layer warns as it loads, and crashes the interpreter if warnings are errors.
    warnings.filterwarnings("ignore", "builtin type .* has no __module__", DeprecationWarning)
    import libsbml

__all__ = ["libsbml"]
