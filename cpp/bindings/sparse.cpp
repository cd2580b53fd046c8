#include "bindings/convert.hpp"
#include "linalg/dependent_rows.hpp"
#include "linalg/null_space.hpp"

namespace kinsens::bindings {

void register_sparse(py::module_& module) {
  py::class_<SparseMatrix>(module, "SparseMatrix")
      .def(py::init<int, std::vector<int>, std::vector<int>, std::vector<double>>(), py::arg("columns"),
           py::arg("start"), py::arg("index"), py::arg("value"))
      .def_readonly("columns", &SparseMatrix::columns)
      .def_property_readonly("start", [](const SparseMatrix& matrix) { return to_array(matrix.start); })
      .def_property_readonly("index", [](const SparseMatrix& matrix) { return to_array(matrix.index); })
      .def_property_readonly("value", [](const SparseMatrix& matrix) { return to_array(matrix.value); });

  module.def(
      "row_dependencies",
      [](const SparseMatrix& matrix) {
        EchelonBasis basis = interruptible([&](Cancellation& cancellation) {
          return row_dependencies(matrix, [&] { cancellation.check(); });
        });
        return std::pair(std::move(basis.rows), std::move(basis.pivots));
      },
      py::arg("matrix"));
  module.def(
      "left_null_space",
      [](const SparseMatrix& matrix) {
        return interruptible([&](Cancellation& cancellation) {
          return left_null_space(matrix, [&](double /*work*/) {
            cancellation.check();
            return false;
          });
        });
      },
      py::arg("matrix"));
  module.def(
      "dependent_rows",
      [](const SparseMatrix& matrix) {
        return interruptible([&](Cancellation& cancellation) {
          return dependent_rows(matrix, [&] { cancellation.check(); });
        });
      },
      py::arg("matrix"));
}

}  // namespace kinsens::bindings
