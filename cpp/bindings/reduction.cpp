#include "analysis/reduction.hpp"

#include "bindings/convert.hpp"

namespace kinsens::bindings {

void register_reduction(py::module_& module) {
  py::class_<Reduction>(module, "Reduction")
      .def(py::init<std::vector<int>, SparseMatrix>(), py::arg("independent"), py::arg("link"))
      .def_readonly("independent", &Reduction::independent)
      .def_readonly("link", &Reduction::link);
}

}  // namespace kinsens::bindings
