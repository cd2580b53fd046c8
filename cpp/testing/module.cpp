// Parts of the core by themselves, for their tests. The wheel omits this module.

#include <pybind11/complex.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "analysis/experiment.hpp"
#include "analysis/scales.hpp"
#include "linalg/schur.hpp"
#include "linalg/sylvester.hpp"
#include "linalg/threshold_lu.hpp"
#include "solver/dense_trajectory.hpp"
#include "testing/serial_reference.hpp"

namespace kinsens {
namespace {

namespace py = pybind11;
using Eigen::MatrixXd;
using Numbers = std::vector<double>;
using Rows = std::vector<Numbers>;

Rows rows_of(const MatrixXd& matrix) {
  Rows rows(matrix.rows(), Numbers(matrix.cols()));
  for (int i = 0; i < matrix.size(); ++i) rows[i % matrix.rows()][i / matrix.rows()] = matrix.data()[i];
  return rows;
}

// D, Q, S, the eigenvalues, the Q of the matrix itself, and Z for each of the decreasing `cuts`.
py::object decompose(const Rows& rows, const std::vector<int>& cuts) {
  MatrixXd matrix(rows.size(), rows.size());
  for (int i = 0; i < matrix.size(); ++i) matrix.data()[i] = rows[i % rows.size()][i / rows.size()];
  const auto schur = ordered_schur(matrix, [] {});
  if (!schur) return py::none();
  py::list decouplings;
  MatrixXd decoupling(schur->size(), 0);
  for (const int cut : cuts) decouplings.append(rows_of(decoupling = decouple(schur->s, decoupling, cut)));
  return py::make_tuple(rows_of(schur->balance), rows_of(schur->q), rows_of(schur->s), schur->eigenvalues,
                        rows_of(unbalanced_basis(*schur)), decouplings);
}

// (alpha M - gamma J)^-1 right; nothing if that is singular.
py::object solve_pencil(const SparseMatrix& jacobian, double gamma, double alpha, const SparseMatrix* mass,
                        Numbers right) {
  ThresholdLu lu(fill_reducing_order(jacobian));
  if (!lu.factor({jacobian, gamma, alpha, mass}, Numbers(right.size(), 1.0), 0)) return py::none();
  Numbers work(right.size());
  lu.solve(right.data(), right.data(), work.data());
  return py::cast(right);
}

// From the record of a run with columns: [time, the state and then each column, state], flat, and the start,
// the parameters and the events of each segment.
py::tuple read_record(const Experiment& experiment, const Settings& settings) {
  Cancellation cancellation([] { return false; });
  const Start start = initial_start(experiment, 0, experiment.columns());
  Integrator integrator(experiment.model, experiment.columns(), settings, cancellation);
  DenseTrajectory trajectory(true);
  integrator.record_with(
      [&](double from, double to, Stepper& stepper) { trajectory.append(from, to, stepper, integrator); });
  integrator.start(start.snapshot,
                   Scales(experiment.model, start.snapshot, start.nominal).tolerances(settings),
                   experiment.times.back());
  Snapshot at = integrator.advance_to(experiment.times.back());
  Numbers numbers;
  for (const double time : experiment.times) {
    trajectory.pieces()[trajectory.piece_at(time)].polynomial.evaluate(time, *settings.kernels,
                                                                       at.data.data());
    for (int c = -1; c < experiment.columns(); ++c) {
      for (int i = 0; i < at.shape.states; ++i) numbers.push_back(c < 0 ? at.data[i] : at.row(i)[c]);
    }
  }
  py::list segments;
  for (const auto& segment : trajectory.segments())
    segments.append(py::make_tuple(trajectory.pieces()[segment.first_piece].from, segment.parameters));
  return py::make_tuple(numbers, segments);
}

// The settings for each instruction set that this processor has, the baseline last.
py::dict on_each_simd_path(Settings settings) {
  py::dict all;
  for (const Kernels* kernels : supported_kernels()) {
    settings.kernels = kernels;
    all[kernels->name] = py::cast(settings, py::return_value_policy::copy);
  }
  return all;
}

Numbers by_stock_cvodes(const Experiment& experiment, double rtol, double atol) {
  return serial_reference(experiment.model, initial_start(experiment, 0, experiment.columns()).snapshot,
                          experiment.times, rtol, atol);
}

}  // namespace
}  // namespace kinsens

PYBIND11_MODULE(_testing, module) {
  pybind11::module_::import("kinsens._core");
  module.def("decompose", &kinsens::decompose);
  module.def("solve_pencil", &kinsens::solve_pencil);
  module.def("read_record", &kinsens::read_record);
  module.def("on_each_simd_path", &kinsens::on_each_simd_path);
  module.def("serial_reference", &kinsens::by_stock_cvodes);
}
