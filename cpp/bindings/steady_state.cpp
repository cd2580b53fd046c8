#include "analysis/steady_state.hpp"

#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

py::tuple find(const Model& model, const Reduction& reduction, const Array<double>& inputs,
               const std::vector<int>& species, bool confirm, const Settings& settings) {
  const auto values = as_span(inputs);
  const SteadyState found = interruptible([&](Cancellation& cancellation) {
    return find_steady_state(model, reduction, values, species, confirm, settings, cancellation);
  });
  using py::arg;
  const py::dict stats(arg("method") = found.by_newton ? "newton" : "integration",
                       arg("rtol") = settings.rtol, arg("atol") = settings.atol,
                       arg("max_steps") = settings.max_steps, arg("steps") = found.steps,
                       arg("factorizations") = found.factorizations);
  return py::make_tuple(to_array(found.state), found.reached, stats);
}

void respond_steadily(const Model& model, const Reduction& reduction, const Outputs& outputs,
                      const Array<double>& inputs, const Array<double>& state,
                      const std::vector<int>& directions, int threads, Array<double>& values,
                      Array<double>& coefficients) {
  const ResponseArrays arrays{static_cast<int>(directions.size()), values.mutable_data(),
                              coefficients.mutable_data()};
  interruptible([&](Cancellation& cancellation) {
    steady_response(model, reduction, outputs, as_span(inputs), as_span(state), directions, threads, arrays,
                    cancellation);
  });
}

Snapshot snapshot_at(const Model& model, const Array<double>& inputs, const Array<double>& state) {
  Snapshot snapshot = initial_snapshot(model, as_span(inputs), {});
  std::ranges::copy(as_span(state), snapshot.data.begin());
  snapshot.modes = modes_at(model, snapshot.point());
  return snapshot;
}

SparseMatrix reduced_jacobian(const Model& model, const Reduction& reduction, const Array<double>& inputs,
                              const Array<double>& state) {
  const Snapshot snapshot = snapshot_at(model, inputs, state);
  Dynamics dynamics(model);
  dynamics.hold(snapshot);
  if (!dynamics.linearize(0, state.data(), nullptr)) throw Failure("The Jacobian is not finite");
  return reduction.sparse_jacobian(dynamics.jacobian());
}

SparseMatrix state_slopes(const Model& model, const Outputs& outputs, const Array<double>& inputs,
                          const Array<double>& state) {
  Evaluator evaluator(outputs.functions);
  evaluator.evaluate(snapshot_at(model, inputs, state).point());
  evaluator.differentiate();
  SparseMatrix slopes;
  slopes.columns = model.state_count();
  for (int k = 0; k < outputs.functions.size(); ++k) {
    for (const auto& slope : outputs.functions.slopes(k)) {
      if (slope.kind == Op::kState) slopes.add(slope.index, evaluator.slope(slope));
    }
    slopes.end_row();
  }
  return slopes;
}

}  // namespace

void register_steady_state(py::module_& module) {
  using py::arg;
  module.def("find_steady_state", &find, arg("model"), arg("reduction"), arg("inputs"), arg("species"),
             arg("confirm"), arg("settings"), "The state, whether the trajectory reached it, and the stats.");
  module.def("steady_response", &respond_steadily, arg("model"), arg("reduction"), arg("outputs"),
             arg("inputs"), arg("state"), arg("directions"), arg("threads"), arg("values").noconvert(),
             arg("coefficients").noconvert(), "Fills the last two arrays.");
  module.def("reduced_jacobian", &reduced_jacobian, arg("model"), arg("reduction"), arg("inputs"),
             arg("state"));
  module.def("state_slopes", &state_slopes, arg("model"), arg("outputs"), arg("inputs"), arg("state"));
  module.def(
      "respond_carrying",
      [](const Model& model, const Outputs& outputs, const Array<double>& inputs,
         const Array<int>& directions, double nominal, const Array<double>& times, const Settings& settings,
         Array<double>& values, Array<double>& coefficients, const Array<int>& states,
         const Array<double>& start, const Array<double>& derivatives) {
        const CarriedStates carried{as_span(states), as_span(start), as_span(derivatives)};
        const Starter starter =
            carrying(start_from_inputs(model, as_span(inputs), as_span(directions), nominal), carried);
        const ResponseArrays arrays{static_cast<int>(directions.size()), values.mutable_data(),
                                    coefficients.mutable_data()};
        return to_stats(interruptible([&](Cancellation& cancellation) {
                          return respond(model, outputs, starter, as_span(times), settings, arrays,
                                         cancellation);
                        }),
                        settings);
      },
      arg("model"), arg("outputs"), arg("inputs"), arg("directions"), arg("nominal"), arg("times"),
      arg("settings"), arg("values").noconvert(), arg("coefficients").noconvert(), arg("states"),
      arg("start"), arg("derivatives"), "respond, with some states and their derivatives given at t = 0.");
}

}  // namespace kinsens::bindings
