#include "bench/inspect/built_objects.h"

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "bench/inspect/code_object_reader.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kiln/internal/type_table.h"
#include "kiln/target.h"

namespace kiln::bench {
namespace {

std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

absl::StatusOr<DataType> TypeNamed(std::string_view name) {
  if (name == "any") return gpu::kAnyType;
  for (const internal::TypeInfo& info : internal::kTypes) {
    if (info.name == name) return info.type;
  }
  return absl::NotFoundError("a code object's name has an unknown type");
}

}  // namespace

absl::StatusOr<const BuiltObject::Kernels*> BuiltObject::Read() const {
  if (kernels.empty()) {
    auto read = ReadCodeObject(path, Variable("READOBJ"), Variable("OBJDUMP"));
    if (!read.ok()) return read.status();
    kernels = *std::move(read);
  }
  return &kernels;
}

std::vector<BuiltObject> BuiltObjects() {
  std::vector<BuiltObject> objects;
  for (const std::string_view path :
       absl::StrSplit(Variable("CODE_OBJECTS"), ' ', absl::SkipEmpty())) {
    const auto [target, type] = std::pair<std::string, std::string>(
        absl::StrSplit(std::filesystem::path(path).stem().string(), '_'));
    objects.push_back({std::string(path), target,
                       Target::Parse(gpu::FirstThatRuns(target)->name).value(),
                       TypeNamed(type).value()});
  }
  return objects;
}

}  // namespace kiln::bench
