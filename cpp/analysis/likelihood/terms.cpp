#include "analysis/likelihood/terms.hpp"

namespace kinsens {
namespace {

// Of a term, or of 1 if that is more.
constexpr double kAllowedError = 1e-5;

// The chain rule, for the formulas of one measurement.
struct Chain {
  // Calls by_reading(place in [time, output], slope) and by_parameter(estimated parameter, slope).
  template <typename ByReading, typename ByParameter>
  void follow(Series::Quantity quantity, ByReading by_reading, ByParameter by_parameter) const {
    for (const auto& slope : series.formulas.slopes(quantity)) {
      const double factor = at.slope(slope);
      if (factor == 0) continue;  // a reading in a branch that is not taken may have no value
      if (slope.kind == Op::kState) {
        by_reading(first_place + series.readings[slope.index], factor);
      } else if (slope.index < estimated) {
        by_parameter(slope.index, factor);
      }
    }
  }

  [[nodiscard]] double resolution(Series::Quantity quantity) const {
    double sum = 0;
    follow(
        quantity, [&](size_t place, double factor) { sum += std::abs(factor) * outcome.resolution[place]; },
        [](int /*parameter*/, double /*factor*/) {});
    return sum;
  }

  void differentiate(Series::Quantity quantity, double* row) const {
    const size_t columns = outcome.columns.size();
    std::fill_n(row, estimated, 0.0);
    follow(
        quantity,
        [&](size_t place, double factor) {
          for (size_t c = 0; c < columns; ++c)
            row[outcome.columns[c]] += factor * outcome.coefficients[place * columns + c];
        },
        [&](int parameter, double factor) { row[parameter] += factor; });
  }

  [[nodiscard]] bool has_an_unresolved_reading() const {
    return std::ranges::any_of(series.readings, [&](int k) {
      return outcome.resolution[first_place + k] > std::abs(outcome.values[first_place + k]);
    });
  }

  const Series& series;
  const Evaluator& at;
  const Outcome& outcome;
  size_t first_place;
  int estimated;
};

}  // namespace

Slopes compare(const Problem& problem, const Trial& trial, std::span<const double> parameters,
               const Outcome& outcome, const LikelihoodArrays& arrays) {
  Slopes slopes{std::vector<double>(outcome.values.size()), std::vector<double>(problem.estimated)};
  for (const Series& series : trial.series) {
    const size_t readings = series.readings.size();
    const size_t numbers = series.numbers.size() / series.rows.size();
    std::vector<double> arguments(readings + numbers);
    const Point point{0, arguments, parameters, {}, {}};
    Evaluator at(series.formulas);
    for (size_t k = 0; k < series.rows.size(); ++k) {
      const size_t row = series.rows[k];
      const Chain chain{series, at, outcome, series.times[k] * trial.outputs.names.size(), problem.estimated};
      for (size_t i = 0; i < readings; ++i)
        arguments[i] = outcome.values[chain.first_place + series.readings[i]];
      std::copy_n(&series.numbers[k * numbers], numbers, arguments.data() + readings);
      k == 0 ? at.evaluate(point) : at.move_to(point);
      at.differentiate();
      for (int quantity = 0; quantity < Series::kQuantities; ++quantity)
        arrays.quantities[quantity * arrays.rows + row] = at.value(quantity);
      arrays.resolution[row] = chain.resolution(Series::kSimulated);
      arrays.errors[row] = chain.resolution(Series::kTerm) / (kSafety * kThreeDigits);
      if (arrays.jacobians != nullptr) {
        for (const auto quantity : {Series::kSimulated, Series::kNoise})
          chain.differentiate(quantity,
                              arrays.jacobians + (quantity * arrays.rows + row) * problem.estimated);
      }
      const double term = at.value(Series::kTerm);
      if (!std::isfinite(term) || arrays.errors[row] > kAllowedError * std::max(1.0, std::abs(term)))
        slopes.wants_digits = slopes.wants_digits || chain.has_an_unresolved_reading();
      if (!std::isfinite(term)) continue;
      chain.follow(
          Series::kTerm, [&](size_t place, double factor) { slopes.by_reading[place] += factor; },
          [&](int parameter, double factor) { slopes.by_parameter[parameter] += factor; });
    }
  }
  return slopes;
}

}  // namespace kinsens
