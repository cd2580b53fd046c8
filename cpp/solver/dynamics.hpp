#pragma once

#include <memory>
#include <vector>

#include "solver/consistency.hpp"
#include "solver/equations.hpp"
#include "solver/failure.hpp"
#include "solver/snapshot.hpp"

namespace kinsens {

class ByLane;

// The value of a switch whose argument is `argument`.
double branch_at(const Regime& regime, int index, double argument);
inline bool same_branch(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }
// The branches that hold at a point. Of its own, only those are kept that a window has decided.
std::vector<double> branches_at(const Regime& regime, Point point);

// A model's smooth equations at given parameters and branches: f = N v, J = N dv/dx and B = N dv/dp
// dp/dcolumn.
class Dynamics final : public Equations {
 public:
  explicit Dynamics(const Model& model) : Dynamics(model, model) {}
  Dynamics(const Model& model, const Regime& regime);
  Dynamics(const Dynamics&) = delete;
  Dynamics& operator=(const Dynamics&) = delete;
  ~Dynamics() override;

  void share_among(Crew& crew) { crew_ = &crew; }
  // Evaluates these formulas from now on, once it has been given parameters.
  void enter(const Regime& regime);
  [[nodiscard]] const Regime& regime() const { return *regime_; }

  // Takes the snapshot's parameters and branches. It must outlive their use, and so must not be a temporary.
  void set_parameters(const Snapshot& snapshot);
  // set_parameters(), and takes the columns from its parameter tangents.
  void set_directions(const Snapshot& snapshot);

  [[nodiscard]] Point point_at(double time, const double* state) const;
  bool rates(double time, const double* state, double* rates) override;
  bool linearize(double time, const double* state, const double* panel) override;

  [[nodiscard]] const SparseMatrix& jacobian() const override { return jacobian_; }
  [[nodiscard]] const double* drive() const override { return drive_.data(); }
  [[nodiscard]] const std::vector<int>& elimination_order() const override {
    return model_.elimination_order;
  }
  [[nodiscard]] const SparseMatrix& conservation() const override { return model_.conservation; }
  [[nodiscard]] const SparseMatrix* mass() const override {
    return consistency_ ? &consistency_->mass() : nullptr;
  }
  [[nodiscard]] std::span<const int> algebraic_rows() const override {
    return model_.algebra ? model_.algebra->rows : std::span<const int>();
  }
  bool solve_for_rates(double time, const double* state, PanelShape shape, double* rates) override;

  // Null if the model has no algebraic equations. These three are then rates(), rates() and jacobian().
  [[nodiscard]] Consistency* consistency() const { return consistency_.get(); }
  // dx/dt, at a state that meets them.
  bool velocity(double time, const double* state, double* rates);
  // See Consistency::to_tendencies().
  bool tendencies(double time, const double* state, double* rates);
  // That of the pools among themselves, after linearize() at the snapshot's own point.
  [[nodiscard]] SparseMatrix pool_jacobian() const;

  // Makes value() ready for these of the model's parameter slopes, at less cost than linearize().
  void evaluate_parameter_slopes(double time, const double* state, std::span<const FluxSlope> slopes);

  // One of the model's fluxes after rates(), or of their slopes after linearize() with a panel.
  [[nodiscard]] double value(Product product) const {
    const double plain = registers_[product.fixed] * registers_[product.core];
    return std::isfinite(plain) || limits_.empty() ? plain : limit(product, plain);
  }
  // What was not finite in the last call, if that failed.
  [[nodiscard]] const std::optional<Failure>& trouble() const { return trouble_; }

 private:
  void fold(const Point& point);
  template <typename Evaluate, typename ByLimits>
  bool evaluate_with_care(double time, const double* state, Evaluate evaluate, ByLimits by_limits);
  bool evaluate_rates(double* rates);
  bool evaluate_slopes(bool with_drive);
  ByLane& by_lane();
  void take_limits(std::vector<Product> products);
  [[nodiscard]] double limit(Product product, double otherwise) const;
  bool rates_by_limits(double* rates);
  bool slopes_by_limits(bool with_drive);
  bool lift_exhausted_states();
  [[nodiscard]] bool moves(const double* panel, int state) const;
  bool mend_slopes(const double* panel);
  void blame(double time, const double* state, const double* panel);

  const Model& model_;
  Crew* crew_ = nullptr;
  const Regime* regime_ = nullptr;
  const Regime* evaluated_ = nullptr;  // that, or for a batch its single model
  const LinearMap* rate_map_ = nullptr;
  const LinearMap* jacobian_map_ = nullptr;
  std::unique_ptr<ByLane> by_lane_;
  std::unique_ptr<Consistency> consistency_;
  const Snapshot* snapshot_ = nullptr;
  bool branches_are_borrowed_ = false;
  Registers registers_;
  AlignedVector rate_weights_;
  AlignedVector jacobian_weights_;
  AlignedVector drive_weights_;
  std::vector<double> rates_;
  bool slopes_are_folded_ = false;
  bool fixed_rates_are_finite_ = true;
  bool fixed_slopes_are_finite_ = true;
  SparseMatrix jacobian_;
  LinearMap drive_map_;
  AlignedVector drive_;
  std::vector<std::pair<Product, double>> limits_;  // of the products that are not finite, in their order
  std::optional<Failure> trouble_;
};

}  // namespace kinsens
