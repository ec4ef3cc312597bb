// The micro-kernels of sweeps and stencils (kiln/internal/traversal.h), and
// their arguments. They work on words, or on 16-bit floats where those lie.

#ifndef KILN_KERNELS_CPU_OP_KERNELS_H_
#define KILN_KERNELS_CPU_OP_KERNELS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/data_type.h"
#include "kiln/internal/traversal.h"

namespace kiln::cpu {

using internal::Constants;

// A *table* holds many records (kernels/ops/formula.h), field by field. Field f
// of entry i is at word f * kTablePitch + i. Micro-kernels read and write its
// entries up to a whole vector.
inline constexpr int64_t kTableEntries = 1024;
inline constexpr int64_t kTablePitch = kTableEntries + kCacheLineWords;
inline constexpr int64_t kTableWords =
    internal::Sweep::kStateFields * kTablePitch;

// Something for each type that a micro-kernel's tensors may all have, by
// IndexOf. An instruction set may leave out any but fp32, which stands for
// words.
inline constexpr std::array kDirectTypes = {DataType::kFp32, DataType::kFp16,
                                            DataType::kBf16};
template <typename T>
using ByDirectType = std::array<T, kDirectTypes.size()>;

// Part of a sweep, as planes of rows of neighbouring elements. There are two
// ways to fill it:
//
//            a plane is   a row is            the lanes are
//   along    one set      some of its         neighbouring elements
//                         elements
//   across   (only one)   an element of       neighbouring sets
//                         each set
//
// Along a set, element i of a row goes to state i % kMaxLanes, whatever the
// width of a vector. So each set has kMaxLanes entries in a table of states.
struct Sheet {
  struct Place {
    void* first;
    int64_t plane_stride;
    int64_t row_stride;
  };

  int64_t planes;
  int64_t rows;
  int64_t lanes;
  std::array<Place, internal::Sweep::kInputs> inputs;
  Place output;
};

// Those of one formula. Each `Word*` is a table, and what the formula lacks is
// null.
struct SweepKernels {
  struct OfSheets {
    // Starts `states` afresh, and adds the rows in order.
    void (*reduce)(Constants, const Sheet&, const Word* parameters,
                   Word* states);
    void (*map)(Constants, const Sheet&, const Word* coefficients);
  };

  int64_t parameter_fields;
  int64_t state_fields;
  ByDirectType<OfSheets> along;
  ByDirectType<OfSheets> across;
  // Merges each entry of `later` into the same one of `states`.
  void (*merge)(Constants, const Word* later, int64_t count, Word* states);
  // Merges the kMaxLanes entries of each set into one, as a tree.
  void (*merge_lanes)(Constants, int64_t sets, Word* states);
  // `coefficients` may be `states`.
  void (*finish)(Constants, const Word* states, const Word* parameters,
                 int64_t sets, Word* results, Word* coefficients);
};

// A box of a stencil's outputs, and the box of the source that they take.
struct StencilBlock {
  struct Place {
    void* first;
    std::array<int64_t, 3> strides;  // Lanes are neighbours.
  };
  // What one output takes along one axis. Sources count from the box's first.
  struct Taps {
    int32_t first;
    int32_t count;
    uint32_t position;  // This axis's term, for the first.
    float factor;       // Of what an average divides by.
  };
  struct Axis {
    std::span<const Taps> outputs;
    uint32_t position_step;
    const float* shares;  // In a backward pass, 1 / each source's factor.
  };
  // The taps of a row of outputs lie on a few rows of the source, its *lines*.
  struct Line {
    const void* values;
    const Word* indexes;
    uint32_t position;  // The terms of the first two axes.
    float share;        // And their factor of a tap's share.
  };

  std::array<Axis, 3> axes;
  int64_t lanes;
  Place source;
  Place output;
  Place indexes;  // Always words.
  Line* lines;    // Room for as many as the source has rows.
  // A large window is cut into pieces. The block is then one output, and this
  // table holds its state from one piece to the next.
  Word* carried;
  bool is_first_piece;
  bool is_last_piece;
};

using StencilKernels = ByDirectType<void (*)(Constants, const StencilBlock&)>;

struct OpKernels {
  // By SweepFormula, and by StencilFormula.
  std::span<const SweepKernels> sweeps;
  std::span<const StencilKernels> stencils;
  // Those of kernels/ops/softmax_halves.h, in order.
  std::array<SweepKernels, 2> softmax_halves;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OP_KERNELS_H_
