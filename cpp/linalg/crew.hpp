#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace kinsens {

// Threads that share the loops of a step, which last from microseconds to a millisecond. A loop is cut into
// parts that write to different places and sum nothing together, so no number depends on who does which.
class Crew {
 public:
  // A part is about this many multiply-adds, and a loop of fewer parts than that stays on its own thread.
  static constexpr size_t kPartWork = 1 << 14;
  static constexpr size_t kFewestParts = 4;

  // The calling thread is one of them. The others start with the first loop that needs them.
  explicit Crew(int threads = 1) : threads_(threads) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  [[nodiscard]] bool would_share(size_t work) const {
    return threads_ > 1 && work >= kFewestParts * kPartWork;
  }

  // Calls part(begin, end), which must not throw, on stretches that make up 0 to `count`.
  template <typename Part>
  void share(size_t count, size_t work, const Part& part) {
    if (!would_share(work)) return part(size_t{0}, count);
    const size_t parts = std::min({count, work / kPartWork, kMostParts});
    const auto by_number = [&](size_t k) { part(count * k / parts, count * (k + 1) / parts); };
    run(parts, &by_number, [](const void* self, size_t k) { (*static_cast<decltype(&by_number)>(self))(k); });
  }

 private:
  using Call = void (*)(const void* self, size_t part);
  static constexpr size_t kMostParts = 64;

  struct Parts {
    uint32_t begin;
    uint32_t end;
  };

  void run(size_t parts, const void* self, Call call);
  bool do_a_part(bool first);
  void help();

  int threads_;
  std::vector<std::thread> helpers_;
  const void* self_ = nullptr;
  Call call_ = nullptr;
  std::atomic<uint64_t> open_ = 0;  // the Parts that nobody has taken
  std::atomic<size_t> unfinished_ = 0;
  std::atomic<uint32_t> loops_ = 0;
  std::atomic<bool> is_dismissed_ = false;
};

}  // namespace kinsens
