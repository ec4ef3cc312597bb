#ifndef KILN_LIB_CPU_FINGERPRINT_H_
#define KILN_LIB_CPU_FINGERPRINT_H_

#include <cstdint>
#include <ranges>

namespace kiln::internal {

// A hash that is the same in every process, for telling packings apart.
class Fingerprint {
 public:
  // Takes integers, enumerators, and ranges of them.
  template <typename... Values>
  void Add(const Values&... values) {
    (AddOne(values), ...);
  }

  uint64_t value() const { return hash_; }

 private:
  template <typename Value>
  void AddOne(const Value& value) {
    if constexpr (std::ranges::range<Value>) {
      for (const auto element : value) AddOne(element);
    } else {
      hash_ = (hash_ ^ hash_ >> 32 ^ static_cast<uint64_t>(value)) *
              0x9e3779b97f4a7c15;
    }
  }

  uint64_t hash_ = 1;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_FINGERPRINT_H_
