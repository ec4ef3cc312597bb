#include "bench/reference/operations/exact.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "bench/reference/fusion.h"
#include "bench/reference/operations/bounded.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/members.h"
#include "bench/reference/operations/spec.h"
#include "bench/reference/pattern.h"
#include "kiln/convolution.h"
#include "kiln/fusion.h"
#include "kiln/operation.h"

namespace kiln::reference {
namespace {

using enum OperationKind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The first of the greatest keys, where a NaN is greater than any number.
size_t Winner(Members members, absl::FunctionRef<double(int64_t)> key) {
  size_t best = 0;
  for (size_t i = 1; i < members.size() && !std::isnan(key(members[best]));
       ++i) {
    if (!(key(members[i]) <= key(members[best]))) best = i;
  }
  return best;
}

Bounded Slope(const ActivationFunction& function, double x, double y) {
  const auto [activation, a, b, g] = function;
  const Bounded one = {1};
  // These go by the output, which need not be that of x.
  if (activation == Activation::kLogistic) return y * (one - Bounded{y});
  if (activation == Activation::kTanh) {
    return b == 0 ? Bounded{} : a * (Bounded{b} - y * Bounded{y} / b);
  }
  if (activation == Activation::kElu) return x > 0 ? one : Rounded(y + a);
  if (activation == Activation::kPower) {
    return g * (b * Power(Bounded{a} + b * Bounded{x}, g - 1.0));
  }
  // A difference from the left, which is the side that MIOpen takes at a kink.
  // The two hard ones are PyTorch's, and take the outer side.
  const bool is_hard = activation == Activation::kHardSwish ||
                       activation == Activation::kHardSigmoid;
  const double step =
      std::max(std::abs(x), 0.5) * (is_hard && x > 0 ? 0x1p-26 : -0x1p-26);
  const Fusion fusion = {.activation = activation, .a = a, .b = b, .g = g};
  return {(Activate(fusion, x + step) - Activate(fusion, x)) / step, 0x1p-20};
}

// Of one set of a batch normalisation.
struct Statistics {
  // A kernel subtracts some pivot from x, and later the rest of the mean. So
  // its errors follow the range of x, and do not grow with the mean.
  static Statistics Of(const Values& x, Members members) {
    const auto count = static_cast<double>(members.size());
    double mean = 0;
    for (const int64_t i : members) mean += x[i];
    mean /= count;
    double range = 0;
    Total squares;
    for (const int64_t i : members) {
      range = std::max(range, std::abs(x[i] - mean));
      squares += {(x[i] - mean) * (x[i] - mean)};
    }
    const Bounded mean_square = squares.get() / count;
    return {{mean, 0x1p-20 * range},
            {mean_square.value, mean_square.error + 0x1p-19 * range * range}};
  }

  Bounded InverseDeviation(double epsilon) const {
    return Power(variance + Bounded{epsilon}, -0.5);
  }

  Bounded mean;
  Bounded variance;
};

class Evaluator {
 public:
  explicit Evaluator(const OperationData& data)
      : data_(data), spec_(data.spec()) {}

  ExactOutputs Run() && {
    switch (spec_.kind) {
      case kFill:
      case kCombine:
      case kActivate:
      case kActivateBackward:
        Elementwise();
        break;
      case kReduce:
        Reduce();
        break;
      case kPool:
        Pool();
        break;
      case kPoolBackward:
        PoolBackward();
        break;
      case kLocalResponseNorm:
        LocalResponseNorm();
        break;
      case kBatchNormInference:
      case kBatchNormTraining:
        BatchNormForward();
        break;
      case kBatchNormBackward:
        BatchNormBackward();
        break;
      case kSoftmaxForward:
        SoftmaxForward();
        break;
      case kSoftmaxBackward:
        SoftmaxBackward();
        break;
    }
    return std::move(outputs_);
  }

 private:
  const Values& Input(const std::string& name) const {
    return data_.buffer(name).before;
  }
  double Parameter(const std::string& name, size_t set,
                   double if_absent) const {
    return spec_.inputs.contains(name) ? Input(name)[set] : if_absent;
  }
  const Dims& LengthsOf(const std::string& name) const {
    return (spec_.inputs.contains(name) ? spec_.inputs : spec_.outputs)
        .at(name)
        .lengths;
  }
  std::vector<Bounded>& Output(const std::string& name, const Dims& lengths) {
    return outputs_[name] = std::vector<Bounded>(CountOf(lengths));
  }

  // An input at each place of the output, or zeros if there is no such input.
  Values Broadcast(const std::string& name, const Dims& lengths) const {
    if (!spec_.inputs.contains(name)) return Values(CountOf(lengths));
    const Values& input = Input(name);
    Values values;
    for (const int64_t i : OffsetsOf(lengths, PitchesOf(LengthsOf(name)))) {
      values.push_back(input[i]);
    }
    return values;
  }

  Bounded Combined(double first, double second) const {
    const auto [kind, a_scale, b_scale] = spec_.combination;
    const Bounded a = a_scale * Bounded{first};
    const Bounded b = b_scale * Bounded{second};
    if (kind == Combination::kAdd) return a + b;
    if (kind == Combination::kMultiply) return a * b;
    const bool takes_a =
        std::isnan(a.value) ||
        (kind == Combination::kMin ? a.value < b.value : a.value > b.value);
    return takes_a ? a : b;
  }

  void Elementwise() {
    const auto& [name, tensor] = *spec_.outputs.begin();
    const Dims& lengths = tensor.lengths;
    const bool combines = spec_.kind == kCombine;
    const Values x = Broadcast(combines ? "a" : "x", lengths);
    const Values y = Broadcast(combines ? "b" : "y", lengths);
    const Values dy = Broadcast("dy", lengths);
    const auto [activation, a, b, g] = spec_.function;
    std::vector<Bounded>& output = Output(name, lengths);
    for (size_t i = 0; i < output.size(); ++i) {
      if (spec_.kind == kFill) {
        output[i] = {spec_.value};
      } else if (combines) {
        output[i] = Combined(x[i], y[i]);
      } else if (spec_.kind == kActivate) {
        output[i] = Fuse({.activation = activation, .a = a, .b = b, .g = g},
                         {x[i]}, 0, 0);
      } else {
        output[i] = dy[i] * Slope(spec_.function, x[i], y[i]);
      }
    }
  }

  // The result, and for an extreme its index.
  std::pair<Bounded, size_t> Reduced(const Values& x, Members members) const {
    const Reduction::Kind kind = spec_.reduction.kind;
    if (kind >= Reduction::kMin && kind <= Reduction::kMaxMagnitude) {
      const double sign = kind == Reduction::kMin ? -1 : 1;
      const auto key = [&](int64_t i) {
        if (spec_.reduction.skips_nan && std::isnan(x[i])) return -kInfinity;
        return kind == Reduction::kMaxMagnitude ? std::abs(x[i]) : sign * x[i];
      };
      const size_t winner = Winner(members, key);
      return {{sign * key(members[winner])}, winner};
    }
    Bounded product = {1};
    Total total;
    for (const int64_t i : members) {
      product = x[i] * product;
      total += {kind == Reduction::kNorm2   ? x[i] * x[i]
                : kind == Reduction::kNorm1 ? std::abs(x[i])
                                            : x[i]};
    }
    if (kind == Reduction::kProduct) return {product, 0};
    if (kind == Reduction::kNorm2) return {Power(total.get(), 0.5), 0};
    const size_t divisor = kind == Reduction::kMean ? members.size() : 1;
    return {total.get() / static_cast<double>(divisor), 0};
  }

  void Reduce() {
    std::vector<Bounded>& y = Output("y", LengthsOf("y"));
    std::vector<Bounded>& indexes = Output("indexes", LengthsOf("y"));
    ForEachSet(LengthsOf("x"), LengthsOf("y"),
               [&](size_t set, Members members) {
                 const auto [result, index] = Reduced(Input("x"), members);
                 y[set] = result;
                 indexes[set] = {static_cast<double>(index)};
               });
  }

  void Pool() {
    const Values& x = Input("x");
    std::vector<Bounded>& y = Output("y", LengthsOf("y"));
    std::vector<Bounded>& indexes = Output("indexes", LengthsOf("y"));
    const auto pool = [&](int64_t output, const Window& window) {
      if (spec_.pooling.kind != Pooling::kMax) {
        Total total;
        for (const int64_t i : window.members) total += {x[i]};
        y[output] = total.get() / window.divisor;
      } else if (window.members.empty()) {
        y[output] = {-kInfinity};
        indexes[output] = {0, 0x1p40};  // Any will do.
      } else {
        const size_t winner =
            Winner(window.members, [&](int64_t i) { return x[i]; });
        y[output] = {x[window.members[winner]]};
        indexes[output] = {static_cast<double>(window.positions[winner])};
      }
    };
    ForEachWindow(OnEveryDimension(spec_.pooling, LengthsOf("x").size()),
                  LengthsOf("x"), LengthsOf("y"), pool);
  }

  // It scatters, where the library gathers.
  void PoolBackward() {
    const Dims& lengths = LengthsOf("dx");
    const Values& dy = Input("dy");
    std::vector<Total> totals(CountOf(lengths));
    const auto scatter = [&](int64_t output, const Window& window) {
      for (size_t i = 0; i < window.members.size(); ++i) {
        if (spec_.pooling.kind != Pooling::kMax) {
          totals[window.members[i]] += Bounded{dy[output]} / window.divisor;
        } else if (static_cast<int64_t>(Input("indexes")[output]) ==
                   window.positions[i]) {
          totals[window.members[i]] += {dy[output]};
        }
      }
    };
    ForEachWindow(OnEveryDimension(spec_.pooling, lengths.size()), lengths,
                  LengthsOf("dy"), scatter);
    std::ranges::transform(totals, Output("dx", lengths).begin(), &Total::get);
  }

  void LocalResponseNorm() {
    const auto [size, alpha, beta, k, across_channels] = spec_.response;
    const Dims& lengths = LengthsOf("x");
    const Dims ones(lengths.size(), 1);
    Pooling pooling = {Pooling::kAverageWithPadding, ones, ones,
                       Dims(lengths.size(), 0)};
    for (size_t i = 1; i < lengths.size(); ++i) {
      if (across_channels != (i == 1)) continue;
      pooling.window[i] = size;
      pooling.pad[i] = (size - 1) / 2;
    }
    const Values& x = Input("x");
    std::vector<Bounded>& y = Output("y", lengths);
    ForEachWindow(
        pooling, lengths, lengths, [&](int64_t output, const Window& window) {
          Total squares;
          for (const int64_t i : window.members) squares += {x[i] * x[i]};
          y[output] =
              x[output] *
              Power(Bounded{k} + alpha * squares.get() / window.divisor, -beta);
        });
  }

  Dims BatchNormSets() const {
    Dims sets = LengthsOf("x");
    if (!spec_.norm.per_activation) std::fill(sets.begin() + 2, sets.end(), 1);
    sets[0] = 1;
    return sets;
  }

  void BatchNormForward() {
    const Values& x = Input("x");
    std::vector<Bounded>& y = Output("y", LengthsOf("x"));
    ForEachSet(
        LengthsOf("x"), BatchNormSets(), [&](size_t set, Members members) {
          const Statistics statistics =
              spec_.kind == kBatchNormTraining
                  ? Statistics::Of(x, members)
                  : Statistics{{Input("mean")[set]}, {Input("variance")[set]}};
          const Bounded inverse =
              statistics.InverseDeviation(spec_.norm.epsilon);
          const Bounded factor = Parameter("scale", set, 1) * inverse;
          const Bounded bias = {Parameter("bias", set, 0)};
          for (const int64_t i : members) {
            y[i] = factor * (Bounded{x[i]} - statistics.mean) + bias;
          }
          const auto count = static_cast<double>(members.size());
          outputs_["mean"].push_back(statistics.mean);
          outputs_["inverse_deviation"].push_back(inverse);
          outputs_["running_mean"].push_back(statistics.mean);
          outputs_["running_variance"].push_back(count * statistics.variance /
                                                 std::max(count - 1, 1.0));
        });
  }

  void BatchNormBackward() {
    const Values& x = Input("x");
    const Values& dy = Input("dy");
    std::vector<Bounded>& dx = Output("dx", LengthsOf("x"));
    ForEachSet(
        LengthsOf("x"), BatchNormSets(), [&](size_t set, Members members) {
          const Statistics found = Statistics::Of(x, members);
          const bool is_saved = spec_.inputs.contains("mean");
          const Bounded mean =
              is_saved ? Bounded{Input("mean")[set]} : found.mean;
          const Bounded inverse =
              is_saved ? Bounded{Input("inverse_deviation")[set]}
                       : found.InverseDeviation(spec_.norm.epsilon);
          const auto normalized = [&](int64_t i) {
            return (Bounded{x[i]} - mean) * inverse;
          };
          Total dscale;
          Total dbias;
          for (const int64_t i : members) {
            dscale += dy[i] * normalized(i);
            dbias += {dy[i]};
          }
          outputs_["dscale"].push_back(dscale.get());
          outputs_["dbias"].push_back(dbias.get());
          const auto count = static_cast<double>(members.size());
          const Bounded slope = dscale.get() / count;
          const Bounded offset = dbias.get() / count;
          const Bounded factor = Parameter("scale", set, 1) * inverse;
          for (const int64_t i : members) {
            dx[i] = spec_.statistics_are_constant
                        ? dy[i] * factor
                        : factor *
                              (Bounded{dy[i]} - offset - normalized(i) * slope);
          }
        });
  }

  Dims SoftmaxSets() const {
    Dims sets = LengthsOf("y");
    for (const int64_t dimension : spec_.softmax.dimensions) {
      sets[dimension] = 1;
    }
    return sets;
  }

  void SoftmaxForward() {
    const Values& x = Input("x");
    std::vector<Bounded>& y = Output("y", LengthsOf("y"));
    ForEachSet(
        LengthsOf("y"), SoftmaxSets(), [&](size_t /*set*/, Members members) {
          const Bounded max = {
              x[members[Winner(members, [&](int64_t i) { return x[i]; })]]};
          Total total;
          for (const int64_t i : members) total += Exp(Bounded{x[i]} - max);
          const Bounded log =
              Through([](double v) { return std::log(v); }, total.get());
          const Bounded share = Power(total.get(), -1);
          for (const int64_t i : members) {
            const Bounded shifted = Bounded{x[i]} - max;
            y[i] = spec_.softmax.is_log ? shifted - log : Exp(shifted) * share;
          }
        });
  }

  void SoftmaxBackward() {
    const Values& y = Input("y");
    const Values& dy = Input("dy");
    const bool is_log = spec_.softmax.is_log;
    std::vector<Bounded>& dx = Output("dx", LengthsOf("y"));
    ForEachSet(LengthsOf("y"), SoftmaxSets(),
               [&](size_t /*set*/, Members members) {
                 Total total;
                 for (const int64_t i : members) {
                   total += {is_log ? dy[i] : y[i] * dy[i]};
                 }
                 const Bounded sum = total.get();
                 for (const int64_t i : members) {
                   dx[i] = is_log ? Bounded{dy[i]} - Exp({y[i]}) * sum
                                  : y[i] * (Bounded{dy[i]} - sum);
                 }
               });
  }

  const OperationData& data_;
  const OperationSpec& spec_;
  ExactOutputs outputs_;
};

}  // namespace

ExactOutputs ExactOutputsOf(const OperationData& data) {
  return Evaluator(data).Run();
}

Values SomeIndexes(const OperationSpec& spec) {
  const Dims& x = spec.outputs.at("dx").lengths;
  Values indexes;
  ForEachWindow(OnEveryDimension(spec.pooling, x.size()), x,
                spec.inputs.at("dy").lengths,
                [&](int64_t output, const Window& window) {
                  const std::vector<int64_t>& all = window.positions;
                  indexes.push_back(static_cast<double>(
                      all.empty() ? 0 : all[Scramble(output) % all.size()]));
                });
  return indexes;
}

}  // namespace kiln::reference
