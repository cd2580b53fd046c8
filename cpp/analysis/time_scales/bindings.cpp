#include "analysis/time_scales/candidates.hpp"
#include "analysis/time_scales/reduced_run.hpp"
#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

// The arrays of a result by name, each with a row for each time.
class Rows {
 public:
  explicit Rows(const py::dict& arrays) {
    for (const auto& [key, array] : arrays) {
      const std::string name = py::str(key);
      rows_[name] = {target(arrays, name.c_str()), array.cast<py::array>().size() / py::len(array)};
    }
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
  for (int i = 0; i < modes.units.size(); ++i) rows("relaxed", time)[i] = split.relaxed[i] / modes.units[i];
  double* parts = rows("eigenvalues", time);
  double* scales = rows("time_scales", time);
  for (const auto& value : modes.schur.eigenvalues) {
    *parts++ = value.real();
    *parts++ = value.imag();
    *scales++ = std::abs(value.real()) > modes.schur.noise ? -1 / value.real() : kInfinity;
  }
}

py::dict split_modes(const Experiment& experiment, const Reduction& reduction,
                     const SparseMatrix& stoichiometry, const SplitCriteria& criteria,
                     const Settings& settings, const py::dict& arrays) {
  const Rows rows(arrays);
  const auto report = [&](int time, const Snapshot& snapshot, const Modes& modes) {
    write_split(modes, rows, time);
    for (int i = 0; i < experiment.model.state_count(); ++i)
      rows("values", time)[i] = snapshot.data[i] / modes.units[i];
    const Reactions reactions(experiment.model, experiment.outputs.functions, stoichiometry, snapshot);
    write_reaction_time_scales(reactions, rows("reaction_time_scales", time));
    write_species_time_scales(modes.jacobian, rows("species_time_scales", time));
    tabulate(modes, reduction, reactions,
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
  RunReport run;
  interruptible([&](Cancellation& cancellation) {
    run = find_modes_along(experiment, reduction, criteria, settings, cancellation, report);
  });
  return to_stats(run, settings);
}

py::tuple run_reduced(const Experiment& experiment, const Reduction& reduction, const SplitCriteria& criteria,
                      std::optional<std::vector<int>> fast_species, double drift, double max_error,
                      const Settings& settings, const py::dict& arrays, const py::function& show) {
  const ReducedModelOptions options{criteria, std::move(fast_species), drift};
  const ReducedArrays targets{target(arrays, "values"), target(arrays, "full_values"),
                              target(arrays, "n_slow"), target(arrays, "error")};
  ReducedReport report;
  ReducedProgress progress;
  interruptible(
      [&](Cancellation& cancellation) {
        report = simulate_reduced(experiment, reduction, options, max_error, settings, targets, progress,
                                  cancellation);
      },
      [&] { show(progress.round, progress.time); });
  if (report.is_too_large) {
    warn(
        "Nothing was reduced: with so many species, one split would take far longer than the simulation. "
        "Use " +
        term("kinsens.reduce") + ", or give a demand such as " + term("max_distance") +
        " to split at any cost.");
  }
  const py::dict stats = to_stats(report.run, settings);
  stats["rounds"] = report.rounds;
  stats["splits"] = report.splits;
  stats["full_steps"] = report.full_run.counts.steps;
  stats["max_distance"] = report.criteria.max_distance;
  stats["relative_tolerance"] = report.criteria.relative_tolerance;
  return py::make_tuple(stats, to_array(report.fallback_times));
}

py::tuple rank_candidates(const Experiment& experiment, const SparseMatrix& stoichiometry,
                          const Settings& settings) {
  std::optional<Candidates> found;
  interruptible([&](Cancellation& cancellation) {
    found = find_candidates(experiment, stoichiometry, settings, cancellation);
  });
  const auto arrays = [](const Candidates::Merits& merits) {
    return py::make_tuple(to_array(merits.time_scale), to_array(merits.first_time_scale),
                          to_array(merits.departure));
  };
  return py::make_tuple(arrays(found->reactions), arrays(found->states), found->shares);
}

}  // namespace

void bind_time_scales(py::module_& module) {
  py::class_<SplitCriteria>(module, "SplitCriteria")
      .def(py::init<double, double, double, double, double>(), arg("tolerance"), arg("relative_tolerance"),
           arg("max_distance"), arg("min_gap"), arg("faster_than"));
  module.def("ildm", &split_modes, arg("experiment"), arg("reduction"), arg("stoichiometry"), arg("criteria"),
             arg("settings"), arg("arrays"));
  module.def("simulate_reduced", &run_reduced, arg("experiment"), arg("reduction"), arg("criteria"),
             arg("fast_species"), arg("drift"), arg("max_error"), arg("settings"), arg("arrays"),
             arg("show"));
  module.def("find_candidates", &rank_candidates, arg("experiment"), arg("stoichiometry"), arg("settings"));
}

}  // namespace kinsens::bindings
