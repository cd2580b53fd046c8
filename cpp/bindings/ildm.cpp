#include <pybind11/complex.h>

#include <map>

#include "analysis/reduced_model.hpp"
#include "bindings/convert.hpp"
#include "linalg/sylvester.hpp"

namespace kinsens::bindings {
namespace {

using Eigen::MatrixXd;

// The arrays of a result by name, each with a row for each time.
class Rows {
 public:
  explicit Rows(std::map<std::string, Array<double>>& arrays) {
    for (auto& [name, array] : arrays) rows_[name] = {array.mutable_data(), array.size() / array.shape(0)};
  }

  // Null if the array was not asked for.
  double* operator()(const std::string& name, int time) const {
    const auto found = rows_.find(name);
    return found == rows_.end() ? nullptr : found->second.first + time * found->second.second;
  }

 private:
  std::map<std::string, std::pair<double*, py::ssize_t>> rows_;
};

void write_split(const Modes& modes, const Rows& rows, int time) {
  const Split& split = modes.split;
  *rows("n_slow", time) = split.slow();
  *rows("error", time) = split.error.absolute;
  *rows("relative_error", time) = split.error.relative;
  *rows("distance", time) = split.distance.absolute;
  *rows("relative_distance", time) = split.distance.relative;
  *rows("gap", time) = split.gap;
  *rows("condition", time) = split.condition;
  *rows("rounding", time) = modes.schur.noise;
  *rows("limited_by", time) = static_cast<int>(modes.limit);
  std::ranges::copy(Eigen::VectorXd(split.relaxed.cwiseQuotient(modes.units)), rows("relaxed", time));
  double* parts = rows("eigenvalues", time);
  double* scales = rows("time_scales", time);
  for (const auto& value : modes.schur.eigenvalues) {
    *parts++ = value.real();
    *parts++ = value.imag();
    *scales++ = std::abs(value.real()) > modes.schur.noise ? -1 / value.real() : kInfinity;
  }
}

py::dict ildm(const Model& model, const Reduction& reduction, const Outputs& rates,
              const SparseMatrix& effects, const Array<double>& inputs, const Array<double>& times,
              const SplitCriteria& criteria, const Settings& settings,
              std::map<std::string, Array<double>> arrays) {
  const Rows rows(arrays);
  const auto report = [&](int time, const Snapshot& snapshot, const Modes& modes) {
    write_split(modes, rows, time);
    for (int i = 0; i < model.state_count(); ++i) rows("values", time)[i] = snapshot.data[i] / modes.units[i];
    tabulate(modes, reduction, {rates.functions, effects}, snapshot,
             {.species_in_modes = rows("species_in_modes", time),
              .modes_in_species = rows("modes_in_species", time),
              .reactions_in_modes = rows("reactions_in_modes", time),
              .modes_in_reactions = rows("modes_in_reactions", time),
              .slow_space = rows("slow_space", time),
              .fast_space = rows("fast_space", time),
              .reactions_slow_space = rows("reactions_slow_space", time),
              .reactions_fast_space = rows("reactions_fast_space", time),
              .fast_species_pointer = rows("fast_species_pointer", time),
              .fast_reaction_pointer = rows("fast_reaction_pointer", time)});
  };
  const auto start = as_span(inputs);
  const auto at = as_span(times);
  return to_stats(interruptible([&](Cancellation& cancellation) {
                    return find_modes_along(model, reduction, start, at, criteria, settings, cancellation,
                                            report);
                  }),
                  settings);
}

py::tuple reduced(const Model& model, const Reduction& reduction, const Outputs& outputs,
                  const Array<double>& inputs, const Array<double>& times, const SplitCriteria& criteria,
                  std::optional<std::vector<int>> fast_species, double drift, const Settings& settings,
                  Filled<double>& values, Filled<double>& full_values, Filled<double>& dimensions) {
  const ReducedModelOptions options{criteria, std::move(fast_species), drift};
  const ReducedArrays arrays{values.mutable_data(), full_values.mutable_data(), dimensions.mutable_data()};
  const auto start = as_span(inputs);
  const auto at = as_span(times);
  const ReducedReport report = interruptible([&](Cancellation& cancellation) {
    return simulate_reduced(model, reduction, outputs, start, at, options, settings, arrays, cancellation);
  });
  const py::dict stats = to_stats(report.run, settings);
  stats["splits"] = report.splits;
  stats["full_steps"] = report.full_run.counts.steps;
  return py::make_tuple(stats, to_array(report.fallback_times));
}

Array<double> from_matrix(const MatrixXd& matrix) {
  return Array<double>({matrix.rows(), matrix.cols()}, MatrixXd(matrix.transpose()).data());
}

// The linear algebra alone, for its tests: D, Q, S, the eigenvalues, the Q of the matrix itself, and Z for
// each of the decreasing `cuts`.
py::object decompose(const Array<double>& matrix, const std::vector<int>& cuts) {
  const auto schur =
      ordered_schur(MatrixXd::Map(matrix.data(), matrix.shape(1), matrix.shape(0)).transpose(), [] {});
  if (!schur) return py::none();
  py::list decouplings;
  MatrixXd decoupling(schur->size(), 0);
  for (const int cut : cuts)
    decouplings.append(from_matrix(decoupling = decouple(schur->s, decoupling, cut)));
  return py::make_tuple(from_matrix(schur->balance), from_matrix(schur->q), from_matrix(schur->s),
                        schur->eigenvalues, from_matrix(unbalanced_basis(*schur)), decouplings);
}

}  // namespace

void register_ildm(py::module_& module) {
  using py::arg;
  py::class_<SplitCriteria>(module, "SplitCriteria")
      .def(py::init<double, double, double, double, double>(), arg("tolerance"), arg("relative_tolerance"),
           arg("max_distance"), arg("min_gap"), arg("faster_than"));
  module.def("ildm", &ildm, "Fills the arrays, which must be contiguous, and returns the stats.");
  module.def("simulate_reduced", &reduced,
             "Fills the last three arrays, and returns the stats and the times of the fallbacks.");
  module.def("decompose", &decompose);
}

}  // namespace kinsens::bindings
