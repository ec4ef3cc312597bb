#ifndef KILN_TARGET_H_
#define KILN_TARGET_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace kiln {
namespace internal {
class Access;
}  // namespace internal

// What a plan is for. Any target can be planned for on any machine.
class Target {
 public:
  // The best instruction set that this machine can run.
  static Target Cpu();

  // Takes "cpu" for the above; an instruction set, such as "portable", "avx2"
  // or "avx512"; or an AMD GPU such as "gfx942", which has the CUs of its
  // largest product unless a count follows, as in "gfx942@228".
  static absl::StatusOr<Target> Parse(std::string_view name);

  // Such as "avx2" or "gfx942". The view stays valid for ever.
  std::string_view architecture() const;
  bool is_gpu() const { return compute_units_ > 0; }
  int compute_units() const { return compute_units_; }  // 0 for a CPU.

  friend bool operator==(const Target&, const Target&) = default;

 private:
  friend class internal::Access;
  Target(uint8_t index, int compute_units)
      : index_(index), compute_units_(compute_units) {}

  uint8_t index_;  // Counts the instruction sets, and then the GPUs.
  int compute_units_;
};

}  // namespace kiln

#endif  // KILN_TARGET_H_
