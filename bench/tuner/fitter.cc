#include "bench/tuner/fitter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>

#include "kiln/plan.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/model/costs.h"

namespace kiln::bench {
namespace {

constexpr size_t kTerms = cpu::kTermCount;
using Vector = std::array<double, kTerms>;

double Predict(const Sample& sample, const Vector& costs) {
  return std::inner_product(costs.begin(), costs.end(), sample.counts.begin(),
                            0.0);
}

double BestTime(const Samples& samples) {
  return std::ranges::min(samples, {}, &Sample::picoseconds).picoseconds;
}

Vector ToVector(const cpu::Costs& costs) {
  Vector vector;
  std::ranges::copy(costs, vector.begin());
  return vector;
}

// The normal equations of a weighted least-squares problem.
class LeastSquares {
 public:
  // Asks for row . x = value.
  void Add(const Vector& row, double value, double weight) {
    for (size_t i = 0; i < kTerms; ++i) {
      right_[i] += weight * row[i] * value;
      for (size_t j = 0; j < kTerms; ++j) {
        left_[i][j] += weight * row[i] * row[j];
      }
    }
  }

  // Improves one unknown at a time, and keeps each from going below 0.
  Vector SolveFrom(Vector x) const {
    for (int pass = 0; pass < 5000; ++pass) {
      for (size_t i = 0; i < kTerms; ++i) {
        const double made =
            std::inner_product(x.begin(), x.end(), left_[i].begin(), 0.0);
        x[i] = std::max(x[i] + (right_[i] - made) / left_[i][i], 0.0);
      }
    }
    return x;
  }

 private:
  std::array<Vector, kTerms> left_ = {};
  Vector right_ = {};
};

// The model only has to rank the plans of one problem. An error that they all
// share, as from a slow spell of the machine, is harmless. So each plan asks
// that its error be the same as their mean error, and the problem as a whole,
// with less weight, that this mean be 0. The fastest plans weigh the most.
//
// The error is log(modelled / measured), made linear around `costs`.
void AddProblem(const Samples& samples, const Vector& costs,
                LeastSquares& equations) {
  constexpr double kWeightOfTheMean = 0.15;
  const double best = BestTime(samples);
  const auto weight_of = [&](const Sample& sample) {
    return std::pow(best / sample.picoseconds, 2);
  };
  const auto error_of = [&](const Sample& sample) {
    return std::log(Predict(sample, costs) / sample.picoseconds);
  };
  double all = 0;
  for (const Sample& sample : samples) all += weight_of(sample);
  Vector mean_row = {};
  double mean_error = 0;
  for (const Sample& sample : samples) {
    const double share = weight_of(sample) / all;
    const double time = Predict(sample, costs);
    for (size_t i = 0; i < kTerms; ++i) {
      mean_row[i] += share * sample.counts[i] / time;
    }
    mean_error += share * error_of(sample);
  }
  equations.Add(mean_row, 1 - mean_error, kWeightOfTheMean);
  for (const Sample& sample : samples) {
    const double time = Predict(sample, costs);
    Vector row;
    for (size_t i = 0; i < kTerms; ++i) {
      row[i] = sample.counts[i] / time - mean_row[i];
    }
    equations.Add(row, mean_error - error_of(sample), weight_of(sample) / all);
  }
}

}  // namespace

// The model is linear, so a count is its time when only that term has a cost.
// The cost is large, to keep the model's rounding small.
Vector CountTerms(const Plan& plan) {
  constexpr int32_t kUnit = 1 << 12;
  Vector counts;
  for (size_t term = 0; term < kTerms; ++term) {
    cpu::Costs costs = {};
    costs[term] = kUnit;
    counts[term] = static_cast<double>(internal::CpuSolverOf(plan).SerialTime(
                       internal::SettingOf(plan), costs)) /
                   kUnit;
  }
  return counts;
}

cpu::Costs FitCosts(std::span<const Samples> problems,
                    const cpu::Costs& start) {
  constexpr double kWeightOfTheStart = 0.003;
  Vector costs = ToVector(start);
  for (int round = 0; round < 20; ++round) {
    LeastSquares equations;
    for (const Samples& samples : problems) {
      AddProblem(samples, costs, equations);
    }
    for (size_t i = 0; i < kTerms; ++i) {
      Vector row = {};
      row[i] = 1 / (start[i] + 100.0);
      equations.Add(row, row[i] * start[i], kWeightOfTheStart);
    }
    // Half a step, since the equations hold only near `costs`.
    const Vector solved = equations.SolveFrom(costs);
    for (size_t i = 0; i < kTerms; ++i) costs[i] = (costs[i] + solved[i]) / 2;
  }
  cpu::Costs rounded;
  std::ranges::transform(costs, rounded.begin(), [](double cost) {
    return static_cast<int32_t>(std::lround(cost));
  });
  return rounded;
}

FitQuality QualityOf(std::span<const Samples> problems,
                     const cpu::Costs& costs) {
  const Vector vector = ToVector(costs);
  const auto modelled = [&](const Sample& sample) {
    return Predict(sample, vector);
  };
  double error = 0;
  double regret = 0;
  for (const Samples& samples : problems) {
    for (const Sample& sample : samples) {
      error += std::abs(std::log(modelled(sample) / sample.picoseconds)) /
               static_cast<double>(samples.size());
    }
    regret += std::log(std::ranges::min(samples, {}, modelled).picoseconds /
                       BestTime(samples));
  }
  const auto count = static_cast<double>(problems.size());
  return {std::exp(error / count), std::exp(regret / count)};
}

}  // namespace kiln::bench
