#include <pybind11/pybind11.h>

PYBIND11_MODULE(_core, module) { module.doc() = "The numerical core of kinsens. Private."; }
