#include "analysis/features/course.hpp"

#include "analysis/extremes.hpp"

namespace kinsens {
namespace {

// Where a signal leaves zero, its polynomial wavers by up to its floor. That counts up to this share of its
// peak.
constexpr double kWaveringShare = 1e-12;
constexpr int kPartsOfAStep = 8;  // in which a turn is sought
// A summit's shape shows in how much wider it is so many errors below its top than one error below: 100 times
// at a corner, 10 times at a smooth turn, and hardly at all on a plateau.
constexpr double kErrorsDown = 100;
constexpr double kWideningOfACorner = 30;
constexpr double kWideningOfATurn = 4;
// Summits within the first number of errors tie. One within the second, before them, shows a train of them
// that is still rising.
constexpr double kErrorsOfATie = 10;
constexpr double kErrorsOfATrain = 1e4;
constexpr size_t kMostRivals = 12;  // on a plateau, and among tied summits
constexpr double kFlanksOffAPlateau = 4;

}  // namespace

Course::Course(const Courses& courses, int signal, double sign) : Course(signal, sign, 0) {
  const auto& [pieces, jumps] = std::tie(courses.pieces, courses.jumps);
  for (const Courses::Piece& piece : pieces)
    wavering_ = std::max(wavering_, kWaveringShare * std::abs(piece.polynomial.at(piece.to, signal)));
  for (size_t j = 0; j < jumps.size(); ++j) {
    const size_t end = j + 1 < jumps.size() ? jumps[j + 1].next_piece : pieces.size();
    const double error = pieces.empty() ? 0 : error_in(pieces[std::min(jumps[j].next_piece, end - 1)]);
    if (j > 0) knots_.back().kind = Mark::Kind::kBefore;
    knots_.push_back({jumps[j].time, sign * jumps[j].values[signal], error, nullptr, Mark::Kind::kAfter});
    for (size_t k = jumps[j].next_piece; k < end; ++k) add_piece(pieces[k]);
  }
}

double Course::error_in(const Courses::Piece& piece) const {
  return piece.error(signal_) + std::min(piece.floor(signal_), wavering_);
}

Course::Knot Course::knot_in(const Courses::Piece& piece, double time, Mark::Kind kind) const {
  return {time, sign_ * piece.polynomial.at(time, signal_), error_in(piece), &piece, kind};
}

double Course::rate(const Courses::Piece& piece, double time) const {
  return sign_ * piece.polynomial.between(time, time, signal_).rate.low;
}

void Course::add_piece(const Courses::Piece& piece) {
  const Interval rates = piece.polynomial.between(piece.from, piece.to, signal_).rate;
  for (int part = 0; part < kPartsOfAStep && rates.low < 0 && rates.high > 0; ++part) {
    const double from = std::lerp(piece.from, piece.to, part / double{kPartsOfAStep});
    const double to = std::lerp(piece.from, piece.to, (part + 1) / double{kPartsOfAStep});
    const bool rises = rate(piece, from) > 0;
    const auto is_before = [&](double time) { return (rate(piece, time) > 0) == rises; };
    if (!is_before(to)) knots_.push_back(knot_in(piece, bisect(from, to, is_before), Mark::Kind::kFixed));
  }
  knots_.push_back(knot_in(piece, piece.to, Mark::Kind::kFixed));
}

Course Course::until(double time) const {
  const auto later = std::ranges::upper_bound(knots_, time, {}, &Knot::time);
  Course part(signal_, sign_, wavering_);
  part.knots_.assign(knots_.begin(), later);
  const Knot& last = part.knots_.back();
  if (later != knots_.end() && last.time < time &&
      (last.piece != nullptr || !is_one_instant(last.time, time)))
    part.knots_.push_back(knot_in(*later->piece, time, Mark::Kind::kFixed));
  return part;
}

// On the way to this knot from the one before.
double Course::passage(size_t knot, double level) const {
  const Knot& end = knots_[knot];
  if (end.piece == nullptr) return end.time;
  const bool rises = end.value > knots_[knot - 1].value;
  return bisect(knots_[knot - 1].time, end.time, [&](double time) {
    return (sign_ * end.piece->polynomial.at(time, signal_) < level) == rises;
  });
}

Course::Span Course::around(size_t knot, double level) const {
  size_t first = knot;
  size_t last = knot;
  while (first > 0 && knots_[first - 1].value >= level) --first;
  while (last + 1 < knots_.size() && knots_[last + 1].value >= level) ++last;
  return {first, last, first > 0 ? passage(first, level) : knots_.front().time,
          last + 1 < knots_.size() ? passage(last + 1, level) : knots_.back().time};
}

std::vector<size_t> Course::highest_of_each_span(double level) const {
  std::vector<size_t> found;
  for (size_t k = 0; k < knots_.size(); ++k) {
    if (knots_[k].value < level) continue;
    if (k == 0 || knots_[k - 1].value < level) found.push_back(k);
    if (knots_[k].value > knots_[found.back()].value) found.back() = k;
  }
  return found;
}

std::vector<Crossing> Course::crossings(double level) const {
  std::vector<Crossing> found;
  for (size_t k = 1; k < knots_.size(); ++k) {
    const bool rises = knots_[k].value > level;
    if (rises == (knots_[k - 1].value > level)) continue;
    const double time = passage(k, level);
    const Courses::Piece* piece = knots_[k].piece;
    found.push_back(piece == nullptr
                        ? Crossing{mark_of(k), rises, kInfinity}
                        : Crossing{{time, Mark::Kind::kCrossing, signal_}, rises, rate(*piece, time)});
  }
  return found;
}

bool Course::jumps_after(size_t knot, double error) const {
  return knots_[knot].kind == Mark::Kind::kBefore &&
         std::abs(knots_[knot + 1].value - knots_[knot].value) > error;
}

// Many a switch leaves this signal as smooth as it was.
bool Course::is_corner(size_t knot, double error, double least_rate) const {
  if (jumps_after(knot, error)) return true;
  if (knots_[knot].kind != Mark::Kind::kBefore || knot + 2 >= knots_.size()) return false;
  const double before = rate(*knots_[knot].piece, knots_[knot].time);
  const double after = rate(*knots_[knot + 2].piece, knots_[knot].time);
  return std::abs(after - before) > std::max({least_rate, std::abs(before) / 2, std::abs(after) / 2});
}

// A plateau that the signal reaches outright has its summit there. One that it only approaches is still
// rising, and has it at the end, if the end of the run or a corner makes that a definite time.
Summit Course::plateau(size_t knot, double error, Span near, Span wide) const {
  const double entry = near.from - wide.from;
  const double exit = wide.to - near.to;
  const double least_change = kErrorsDown * error / 2;
  std::optional<size_t> place;
  if (knots_[near.first].piece == nullptr) place = near.first;
  for (size_t k = near.first; k <= near.last && !place && knots_[k].time <= near.from + entry; ++k) {
    if (is_corner(k, error, least_change / entry)) place = k;
  }
  if (!place && near.last + 1 == knots_.size()) place = near.last;
  for (size_t k = near.last; k > near.first && !place && knots_[k].time >= near.to - exit; --k) {
    if (jumps_after(k, error) || (exit > 0 && is_corner(k, error, least_change / exit))) place = k;
  }
  Summit summit{
      mark_of(place.value_or(knot)), knots_[place.value_or(knot)].value, error, place ? 0 : kInfinity, {}};
  const size_t stride = 1 + (near.last - near.first) / kMostRivals;
  for (size_t k = near.last; k > near.first; k -= std::min(stride, k)) {
    const double time = knots_[k].time;
    if (time >= near.from + kFlanksOffAPlateau * entry && time <= near.to - kFlanksOffAPlateau * exit)
      summit.rivals.push_back(mark_of(k));
  }
  return summit;
}

// Of the span about a knot that is the highest there.
Summit Course::summit_at(size_t knot, double error) const {
  const Span near = around(knot, knots_[knot].value - error);
  const Span wide = around(knot, knots_[knot].value - kErrorsDown * error);
  if (near.length() > 0 && wide.length() < kWideningOfATurn * near.length())
    return plateau(knot, error, near, wide);
  if (knots_[near.first].piece == nullptr)
    return {mark_of(near.first), knots_[near.first].value, error, 0, {}};
  const double time = knots_[knot].time;
  const bool is_sharp = time - wide.from >= kWideningOfACorner * (time - near.from) ||
                        wide.to - time >= kWideningOfACorner * (near.to - time);
  // The end of a step can be as high as the corner that comes just after it.
  std::optional<size_t> corner;
  for (size_t k = near.first; k <= near.last && is_sharp; ++k) {
    const bool can_be = knots_[k].kind != Mark::Kind::kFixed || k + 1 == knots_.size();
    if (can_be && (!corner || knots_[k].value > knots_[*corner].value)) corner = k;
  }
  knot = corner.value_or(knot);
  Summit summit{mark_of(knot), knots_[knot].value, error, corner ? 0 : near.length(), {}};
  if (!corner) summit.mark.kind = Mark::Kind::kTurn;
  if (wide.first == 0) summit.rivals.push_back(start());
  return summit;
}

Summit Course::summit() const {
  const Knot& top = *std::ranges::max_element(knots_, {}, &Knot::value);
  const double error = top.error;
  std::vector<size_t> tied = highest_of_each_span(top.value - kErrorsDown * error);
  std::erase_if(tied, [&](size_t k) { return knots_[k].value < top.value - kErrorsOfATie * error; });
  const size_t earliest = highest_of_each_span(top.value - kErrorsOfATrain * error).front();
  if (knots_[earliest].value < top.value - kErrorsOfATie * error) std::ranges::reverse(tied);
  Summit first = summit_at(tied.front(), error);
  for (size_t k = tied.size() - 1; k > 0; k -= std::min(k, 1 + tied.size() / kMostRivals)) {
    const Summit other = summit_at(tied[k], error);
    first.rivals.push_back(other.mark);
    first.rivals.insert(first.rivals.end(), other.rivals.begin(), other.rivals.end());
  }
  return first;
}

}  // namespace kinsens
