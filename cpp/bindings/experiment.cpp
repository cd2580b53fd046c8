#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

SparseVector row_of(const SparseMatrix* matrix, int row) {
  SparseVector entries;
  if (matrix == nullptr) return entries;
  for (int k = matrix->start[row]; k < matrix->start[row + 1]; ++k)
    entries.push_back({matrix->index[k], matrix->value[k]});
  return entries;
}

Experiment make_experiment(const Model& model, const Outputs& outputs, const Array<double>& inputs,
                           const Array<double>& times) {
  return {model,
          outputs,
          {inputs.data(), inputs.data() + inputs.size()},
          {times.data(), times.data() + times.size()}};
}

void set_directions(Experiment& experiment, const SparseMatrix* inputs, const SparseMatrix* states,
                    double size, std::optional<double> displaced_at) {
  const SparseMatrix* either = inputs != nullptr ? inputs : states;
  experiment.directions.clear();
  for (int c = 0; either != nullptr && c < either->rows(); ++c)
    experiment.directions.push_back({row_of(inputs, c), row_of(states, c), size});
  experiment.displaced_at = displaced_at;
}

void equilibrate(Experiment& experiment, const LongRun& long_run, const SparseMatrix& inputs,
                 std::vector<int> replaced) {
  experiment.equilibration.emplace(Equilibration{long_run, row_of(&inputs, 0), std::move(replaced)});
}

// It adds to the graph, so it keeps the GIL.
void add_period(Experiment& experiment, Graph& graph, double start, const AssignmentSpec& changes) {
  if (!(start >= (experiment.periods.empty() ? 0 : experiment.periods.back().start)))
    throw py::value_error("periods start at 0 or later, and in order");
  experiment.periods.push_back({start, Assignment(graph, changes, "a change")});
}

void bind_conservation(py::module_& module) {
  py::class_<Reduction, std::shared_ptr<Reduction>>(module, "Reduction")
      .def(
          "of_pools",
          [](const std::shared_ptr<Reduction>& reduction, const Model& model, const Array<double>& inputs) {
            if (!model.algebra) return reduction;
            const Snapshot start = initial_snapshot(model, as_span(inputs));
            return std::make_shared<Reduction>(pool_reduction(model, *reduction, start.point()));
          },
          arg("model"), arg("inputs"))
      .def(py::init([](const SparseMatrix& stoichiometry) {
             std::shared_ptr<Reduction> found;
             interruptible([&](Cancellation& cancellation) {
               found = std::make_shared<Reduction>(stoichiometry, stoichiometry.rows(),
                                                   [&] { cancellation.check(); });
             });
             return found;
           }),
           arg("stoichiometry"))
      .def_readonly("independent", &Reduction::independent)
      .def_readonly("link", &Reduction::link)
      .def_readonly("laws", &Reduction::laws);

  py::class_<Conservation>(module, "Conservation")
      .def(py::init<Graph&, const Model&, SparseMatrix, std::vector<Conservation::Term>>(), arg("graph"),
           arg("model"), arg("numbers"), arg("terms"), py::keep_alive<1, 3>())
      .def(
          "stoichiometry",
          [](const Conservation& conservation, const Array<double>& inputs) {
            return conservation.stoichiometry(as_span(inputs));
          },
          arg("inputs"))
      .def(
          "reduction",
          [](const Conservation& conservation, const Array<double>& inputs, const Experiment* experiment) {
            std::shared_ptr<const Reduction> found;
            const auto directions =
                experiment != nullptr ? std::span(experiment->directions) : std::span<const Direction>();
            interruptible([&](Cancellation& cancellation) {
              found = conservation.reduction(as_span(inputs), directions, cancellation);
            });
            return std::const_pointer_cast<Reduction>(found);
          },
          arg("inputs"), arg("experiment") = py::none())
      .def(
          "kernel",
          [](const Conservation& conservation, const Array<double>& inputs) {
            SparseMatrix basis;
            interruptible([&](Cancellation& cancellation) {
              basis = conservation.kernel(as_span(inputs), cancellation);
            });
            return basis;
          },
          arg("inputs"));
}

}  // namespace

void bind_experiment(py::module_& module) {
  py::class_<Settings>(module, "Settings")
      .def(py::init<double, std::optional<double>, long, int, bool>(), arg("rtol"), arg("atol"),
           arg("max_steps"), arg("threads"), arg("exact_lu"));

  py::class_<Experiment> experiment(module, "Experiment");
  bind_conservation(module);
  // It adds to the graph, so it keeps the GIL.
  py::class_<LongRun>(module, "LongRun")
      .def(py::init<Graph&, const ModelSpec&, const Model&, const Conservation*, const Outputs&, int>(),
           arg("graph"), arg("spec"), arg("model"), arg("conservation"), arg("states"), arg("reacting"),
           py::keep_alive<1, 4>(), py::keep_alive<1, 5>(), py::keep_alive<1, 6>())
      .def_readonly("is_passive", &LongRun::is_passive)
      .def_readonly("has_events", &LongRun::has_events)
      .def_property_readonly("reads_time", [](const LongRun& long_run) { return long_run.timed.size() > 0; })
      .def(
          "reduction",
          [](const LongRun& long_run, const Array<double>& inputs) {
            std::shared_ptr<const Reduction> found;
            interruptible([&](Cancellation& cancellation) {
              found = long_run.reduction(as_span(inputs), cancellation);
            });
            return std::const_pointer_cast<Reduction>(found);
          },
          arg("inputs"));
  experiment
      .def(py::init(&make_experiment), arg("model"), arg("outputs"), arg("inputs"), arg("times"),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("set_directions", &set_directions, arg("inputs"), arg("states"), arg("size"), arg("displaced_at"))
      .def("equilibrate", &equilibrate, arg("long_run"), arg("inputs"), arg("replaced"),
           py::keep_alive<1, 2>())
      .def(
          "set_long_run", [](Experiment& own, const LongRun& long_run) { own.long_run = &long_run; },
          arg("long_run"), py::keep_alive<1, 2>())
      .def("add_period", &add_period, arg("graph"), arg("start"), arg("changes"))
      .def("nominal", [](const Experiment& own) { return to_array(nominal_sizes(own)); });
}

}  // namespace kinsens::bindings
