#ifndef KILN_BENCH_SUITES_RATES_H_
#define KILN_BENCH_SUITES_RATES_H_

#include "benchmark/benchmark.h"

namespace kiln::bench {

// Reports the work of one iteration as rates.
inline void SetRates(benchmark::State& state, double flops, double bytes) {
  constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
  if (flops > 0) state.counters["FLOP"] = benchmark::Counter(flops, kRate);
  state.counters["bytes"] = benchmark::Counter(bytes, kRate);
}

}  // namespace kiln::bench

#endif  // KILN_BENCH_SUITES_RATES_H_
