// The code objects of this build, as files. It takes their paths, and those of
// LLVM's tools, from the variables that built_objects.bzl has Bazel set.

#ifndef KILN_BENCH_INSPECT_BUILT_OBJECTS_H_
#define KILN_BENCH_INSPECT_BUILT_OBJECTS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/inspect/code_object_reader.h"
#include "kernels/gpu/family.h"
#include "kiln/target.h"

namespace kiln::bench {

struct BuiltObject {
  using Kernels = std::map<std::string, CompiledKernel>;

  // Disassembles it the first time. The result lives as long as this does.
  absl::StatusOr<const Kernels*> Read() const;

  std::string path;
  std::string compiled_for;  // An architecture, or a generic target.
  Target target;             // The first architecture that runs it.
  DataType type;
  mutable Kernels kernels = {};
};

std::vector<BuiltObject> BuiltObjects();

}  // namespace kiln::bench

#endif  // KILN_BENCH_INSPECT_BUILT_OBJECTS_H_
