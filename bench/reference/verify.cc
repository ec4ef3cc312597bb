#include "bench/reference/verify.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "bench/reference/elements.h"
#include "bench/reference/fusion.h"
#include "bench/reference/matrix_arithmetic.h"
#include "bench/reference/operands.h"
#include "bench/reference/reference.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"
#include "kiln/problem.h"

namespace kiln::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Counts through a tensor with the first two dimensions fastest.
Index NthIndex(absl::Span<const int64_t> lengths, int64_t number) {
  Index index = {};
  for (size_t i = 0; i < lengths.size(); ++i) {
    const size_t dimension = i < 2 ? 1 - i : lengths.size() + 1 - i;
    index[dimension] = number % lengths[dimension];
    number /= lengths[dimension];
  }
  return index;
}

// First every corner. Then random places, with a third of their coordinates
// within two of an edge.
Index SampledIndex(absl::Span<const int64_t> lengths, int64_t number) {
  Index index = {};
  for (size_t i = 0; i < lengths.size(); ++i) {
    const int64_t last = lengths[i] - 1;
    const auto draw =
        static_cast<int64_t>(Scramble(number * index.size() + i) >> 1);
    if (number < int64_t{1} << lengths.size()) {
      index[i] = (number >> i & 1) * last;
    } else if (draw % 3 == 0) {
      const int64_t inset = std::min(draw / 6 % 3, last);
      index[i] = draw / 3 % 2 == 0 ? inset : last - inset;
    } else {
      index[i] = draw / 3 % lengths[i];
    }
  }
  return index;
}

struct Finding {
  double share() const { return error / tolerance; }

  Index index = {};
  double actual = 0;
  double exact = 0;
  double error = -1;
  double tolerance = 1;
};

// The largest finite magnitude in an input.
double Peak(const Operands& operands, Role role) {
  constexpr int64_t kPatternSample = 1 << 14;
  const Tensor& tensor = operands.tensor(role);
  double peak = 0;
  const auto see = [&](double value) {
    if (std::isfinite(value)) peak = std::max(peak, std::abs(value));
  };
  if (operands.options().sparse) {
    for (int64_t i = 0; i < kPatternSample; ++i) {
      see(operands.pattern(role).ValueAt(i));
    }
    return peak;
  }
  ForEachRange(tensor, [&](int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; ++i) {
      see(ReadElement(tensor.type(), operands.bytes(role).data(), i));
    }
  });
  return peak;
}

// Whether the data and the plan leave nothing to round but the output.
bool SumsIntegers(const Operands& operands) {
  return operands.options().small_integers && operands.keeps_integers() &&
         !operands.options().fusion.has_value();
}

// What the plan's algorithm adds to the tolerance of every sum.
double TransformTolerance(const Convolution& convolution,
                          const Operands& operands) {
  if (operands.winograd() == Winograd::kNone) return 0;
  double peaks = 1;
  for (const Role role : kRoles) {
    if (role != operands.output()) peaks *= Peak(operands, role);
  }
  // The longest that a sum can be, were nothing in the padding.
  const auto count = [&](Role role, size_t first) {
    double product = 1;
    for (const int64_t length :
         operands.tensor(role).lengths().subspan(first)) {
      product *= static_cast<double>(length);
    }
    return product;
  };
  const int64_t channels = operands.output() == kY ? convolution.in_channels
                                                   : convolution.out_channels;
  const int64_t outer = operands.output() == kW ? convolution.batch
                                                : channels / convolution.groups;
  const Role summed = operands.output() != kW  ? kW
                      : convolution.transposed ? kX
                                               : kY;
  // Transforms of small integers lose nothing by being rounded to 16 bits.
  const Winograd winograd =
      SumsIntegers(operands) ? Winograd::kFp32Transforms : operands.winograd();
  return WinogradTolerance(convolution.type, winograd,
                           static_cast<double>(outer) * count(summed, 2),
                           peaks);
}

// The output must be the rounding of a number within `drift` of `exact`. With a
// drift of 0 that is one value. With a small one, 257 may round to either 256
// or 258 in bf16, and 0 may come out as a tiny number.
Finding JudgeInteger(DataType type, const Index& index, double actual,
                     double exact, double drift) {
  const auto round = [&](double value) {
    uint32_t rounded = 0;
    WriteElement(type, value, &rounded, 0);
    return ReadElement(type, &rounded, 0);
  };
  const double nearest =
      std::fmin(std::fmax(actual, round(exact - drift)), round(exact + drift));
  return {index, actual, round(exact), Distance(type, actual, nearest),
          std::numeric_limits<float>::denorm_min()};
}

// For an int8 layer whose output is not its sums.
Finding JudgeRescaled(const Operands& operands, const Index& index,
                      double actual, double sum) {
  const FusionOptions options =
      operands.options().fusion.value_or(FusionOptions());
  const auto of_channel = [&](DataType type, size_t buffer) {
    return ReadElement(type, operands.bytes(buffer).data(), index[1]);
  };
  if (options.has_bias) sum += of_channel(DataType::kInt32, kBias);
  if (options.has_channel_scales) {
    sum *= of_channel(DataType::kFp32, kChannelScales);
  }
  const Fusion& fusion = options.parameters;
  const Bounded real = Fuse(fusion, {sum}, 0, 0);
  const DataType type = operands.tensor(kY).type();
  if (internal::IsFloat(type)) {
    return {index, actual, real.value, Distance(type, actual, real.value),
            ToleranceAfterRounding(type, real)};
  }
  const double steps =
      std::clamp(real.value * fusion.output_scale + fusion.output_zero_point,
                 static_cast<double>(internal::LeastOf(type)),
                 static_cast<double>(internal::MostOf(type)));
  return {index, actual, steps, std::abs(actual - steps),
          0.5 + std::abs(fusion.output_scale) *
                    ToleranceAfterRounding(DataType::kFp32, real)};
}

Finding Judge(const Operands& operands, Reference& reference, double slack,
              const Index& index) {
  const Tensor& tensor = operands.tensor(operands.output());
  int64_t offset = 0;
  for (size_t i = 0; i < tensor.strides().size(); ++i) {
    offset += index[i] * tensor.strides()[i];
  }
  const double actual = ReadElement(
      tensor.type(), operands.bytes(operands.output()).data(), offset);
  const Sum exact = reference.At(index);
  if (operands.rescales()) {
    return JudgeRescaled(operands, index, actual, exact.value);
  }
  const bool is_rdna3 = operands.arithmetic() == MatrixArithmetic::kRdna3Wmma;
  if (is_rdna3 || operands.arithmetic() == MatrixArithmetic::kRdna4Wmma) {
    slack += WmmaDrift(exact);
  }
  if (const auto& fusion = operands.options().fusion; fusion.has_value()) {
    const bool has_residual =
        fusion->residual != FusionOptions::Residual::kNone;
    const Bounded fused = Fuse(
        fusion->parameters,
        {exact.value, Tolerance(DataType::kFp32, exact) + slack},
        has_residual ? operands.pattern(operands.output()).ValueAt(offset) : 0,
        fusion->has_bias
            ? ReadElement(tensor.type(), operands.bytes(kBias).data(), index[1])
            : 0);
    return {index, actual, fused.value,
            Distance(tensor.type(), actual, fused.value),
            ToleranceAfterRounding(tensor.type(), fused)};
  }
  if (SumsIntegers(operands) && internal::IsFloat(tensor.type())) {
    return JudgeInteger(tensor.type(), index, actual, exact.value,
                        is_rdna3 ? slack : 0);
  }
  return {
      index, actual, exact.value, Distance(tensor.type(), actual, exact.value),
      std::isfinite(exact.value) ? Tolerance(tensor.type(), exact) + slack : 1};
}

struct Summary {
  void Add(const Summary& other) {
    if (other.worst.share() > worst.share()) worst = other.worst;
    largest_error = std::max(largest_error, other.largest_error);
    largest_value = std::max(largest_value, other.largest_value);
  }

  Finding worst;
  double largest_error = 0;
  double largest_value = 0;
};

}  // namespace

double Tolerance(DataType output, const Sum& sum) {
  if (!internal::IsFloat(output)) return 0.5;
  const auto terms = static_cast<double>(sum.terms);
  const double summing =
      0x1p-24 *
          (8 * sum.magnitude + 4 * std::sqrt(terms) * std::abs(sum.value)) +
      0x1p-149 * terms;
  const FloatFormat format = FormatOf(output);
  const double rounding = std::ldexp(
      std::abs(sum.value) + summing + std::ldexp(1, format.min_exponent),
      -format.precision);
  return summing + rounding;
}

double ToleranceAfterRounding(DataType output, const Bounded& result) {
  const double tolerance =
      result.error + Tolerance(output, {std::abs(result.value) + result.error});
  return std::isfinite(tolerance) ? tolerance : 1;
}

double Distance(DataType type, double actual, double exact) {
  if (!internal::IsFloat(type)) {
    const double modulus = std::ldexp(1, 8 * internal::SizeOf(type));
    return std::abs(std::remainder(actual - exact, modulus));
  }
  if (std::isnan(exact)) return std::isnan(actual) ? 0 : kInfinity;
  if (std::isinf(actual) && actual * exact > 0) {
    // Infinity stands for everything that rounds to it.
    const FloatFormat format = FormatOf(type);
    const double threshold = std::ldexp(2 - std::ldexp(1, -format.precision),
                                        1 - format.min_exponent);
    return std::max(threshold - std::abs(exact), 0.0);
  }
  const double error = std::abs(actual - exact);
  return std::isnan(error) ? kInfinity : error;
}

std::string CheckPoison(const Tensor& tensor, std::span<const std::byte> bytes,
                        std::byte poison, bool check_elements) {
  const auto size = int64_t{internal::SizeOf(tensor.type())};
  std::string failure;
  const auto expect = [&](bool poisoned, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end && failure.empty(); ++i) {
      const bool is_poison =
          std::ranges::all_of(bytes.subspan(i * size, size),
                              [&](std::byte b) { return b == poison; });
      if (is_poison == poisoned) continue;
      failure = poisoned ? absl::StrCat("the gap at offset ", i, " was written")
                         : absl::StrCat("offset ", i, " was never written");
    }
  };
  int64_t next = 0;
  ForEachRange(tensor, [&](int64_t offset, int64_t count) {
    expect(true, next, offset);
    next = offset + count;
    if (check_elements) expect(false, offset, next);
  });
  return failure;
}

double WinogradTolerance(DataType type, Winograd winograd, double terms,
                         double peaks) {
  const double rounded = winograd == Winograd::kRoundedTransforms
                             ? std::ldexp(4, -FormatOf(type).precision)
                             : 0;
  return peaks * (0x1p-24 * (2 * terms + 128 * std::sqrt(terms)) +
                  rounded * std::sqrt(terms));
}

double WmmaDrift(const Sum& sum) {
  const auto terms = static_cast<double>(sum.terms);
  return 3 * 0x1p-24 * sum.magnitude +
         0x1p-27 * (terms * std::abs(sum.value) +
                    2 * std::sqrt(terms) * sum.magnitude);
}

double FlopCount(const Convolution& convolution, const Problem& problem) {
  double flops = 2 * static_cast<double>(convolution.batch);
  for (const int64_t length : problem.w().lengths()) {
    flops *= static_cast<double>(length);
  }
  for (const int64_t length : problem.y().lengths().subspan(2)) {
    flops *= static_cast<double>(length);
  }
  return flops;
}

Verdict Verify(const Convolution& convolution, const Operands& operands,
               const VerifyOptions& options) {
  const absl::Span<const int64_t> lengths =
      operands.tensor(operands.output()).lengths();
  Verdict verdict;
  if (std::ranges::min(lengths) == 0) return verdict;
  verdict.elements = 1;
  for (const int64_t length : lengths) verdict.elements *= length;
  verdict.compared = verdict.elements;
  const double flops = FlopCount(convolution, operands.problem());
  if (!options.only.empty()) {
    verdict.compared = std::ssize(options.only);
  } else if (flops > options.max_flops) {
    // Scattered elements miss the cache, so they get a fifth of the budget.
    const double affordable =
        static_cast<double>(verdict.elements) * options.max_flops / flops / 5;
    verdict.compared =
        std::min(verdict.elements,
                 static_cast<int64_t>(std::clamp(affordable, 256.0, 2e5)));
  }
  const bool sampled = verdict.compared < verdict.elements;

  const auto nth = [&](int64_t i) {
    if (!options.only.empty()) return options.only[i];
    return sampled ? SampledIndex(lengths, i) : NthIndex(lengths, i);
  };

  const double slack = TransformTolerance(convolution, operands);
  const int64_t chunk = verdict.compared / 256 + 1;
  std::atomic<int64_t> next = 0;
  std::vector<Summary> summaries(options.threads);
  const auto work = [&](int thread) {
    Reference reference(convolution, operands);
    for (int64_t begin = next.fetch_add(chunk); begin < verdict.compared;
         begin = next.fetch_add(chunk)) {
      for (int64_t i = begin; i < std::min(begin + chunk, verdict.compared);
           ++i) {
        const Finding finding = Judge(operands, reference, slack, nth(i));
        summaries[thread].Add(
            {finding, finding.error, std::abs(finding.exact)});
      }
      if (thread == 0 && options.progress) {
        options.progress(static_cast<double>(begin) /
                         static_cast<double>(verdict.compared));
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (int i = 1; i < options.threads; ++i) helpers.emplace_back(work, i);
    work(0);
  }

  Summary all;
  for (const Summary& summary : summaries) all.Add(summary);
  const Finding& found = all.worst;
  if (all.largest_value > 0) {
    verdict.relative_error = all.largest_error / all.largest_value;
  }
  verdict.error = found.error;
  verdict.tolerance = found.tolerance;
  if (found.error < found.tolerance) {
    const Tensor& output = operands.tensor(operands.output());
    // Any byte can be an 8-bit result, so there poison proves nothing.
    const bool check_elements = sampled && internal::SizeOf(output.type()) > 1;
    if (options.only.empty()) {
      verdict.failure = CheckPoison(output, operands.bytes(operands.output()),
                                    operands.poison(), check_elements);
    }
    if (!verdict.ok()) verdict.error = kInfinity;
  } else {
    verdict.failure = absl::StrFormat(
        "element (%s) is %.9g, but the reference gives %.9g",
        absl::StrJoin(std::span(found.index).first(lengths.size()), ", "),
        found.actual, found.exact);
  }
  return verdict;
}

}  // namespace kiln::reference
