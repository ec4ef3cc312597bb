#include "bench/simulator/runtime.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bench/simulator/lane.h"
#include "bench/simulator/programs.h"
#include "bench/simulator/simulator.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/internal/type_table.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/hip/api.h"
#include "lib/hip/code_objects.h"

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): HIP's.
struct ihipModuleSymbol_t {
  const ihipModule_t* module;
  const kiln::simulator::Program* program;
};

struct ihipEvent_t {
  int64_t workgroups;  // That had run when it was recorded.
};

struct ihipModule_t {
  const char* image;
  int device;
  std::deque<ihipModuleSymbol_t> symbols;
};
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

namespace kiln::simulator {
namespace {

using gpu::Family;

Runtime* installed = nullptr;
thread_local int current_device = 0;

// A simulated code object only says which it is.
struct Image {
  Family family() const { return gpu::FirstThatRuns(target)->family; }

  std::string_view target;
  DataType type;
};

Image ReadImage(const void* bytes) {
  Image image;
  std::memcpy(&image, bytes, sizeof(image));
  return image;
}

const std::vector<internal::CodeObject>& AllCodeObjects() {
  static std::deque<Image> images;
  static const auto kAll = [] {
    std::vector<internal::CodeObject> all;
    const auto add = [&](std::string_view target) {
      for (const internal::TypeInfo& info : internal::kTypes) {
        if (!gpu::HasCodeObject(info.type)) continue;
        images.push_back({target, info.type});
        const auto* begin = reinterpret_cast<const char*>(&images.back());
        all.push_back({target, info.type, begin, begin + sizeof(Image)});
      }
    };
    for (const gpu::Architecture& architecture : gpu::kArchitectures) {
      add(architecture.name);
      const std::string_view generic = gpu::GenericTarget(architecture.family);
      if (gpu::FirstThatRuns(generic) == &architecture) add(generic);
    }
    return all;
  }();
  return kAll;
}

std::span<const Program> Programs(Family family) {
  switch (family) {
    case Family::kCdna2:
      return ProgramsOf<Family::kCdna2>();
    case Family::kCdna3:
      return ProgramsOf<Family::kCdna3>();
    case Family::kCdna4:
      return ProgramsOf<Family::kCdna4>();
    case Family::kRdna2:
      return ProgramsOf<Family::kRdna2>();
    case Family::kRdna3:
      return ProgramsOf<Family::kRdna3>();
    case Family::kRdna4:
      return ProgramsOf<Family::kRdna4>();
  }
  return {};
}

// Does `work` if the call is not to fail. It needs `device` to exist.
template <typename Work>
hip::Error Call(int device, Work work) {
  if (installed == nullptr || installed->devices.empty()) {
    return hip::Error::kNoDevice;
  }
  if (++installed->calls == installed->failing_call) {
    return hip::Error::kOutOfMemory;
  }
  if (device < 0 || device >= std::ssize(installed->devices)) {
    return hip::Error::kInvalidDevice;
  }
  hip::Error error = hip::Error::kSuccess;
  work(installed->devices[device], error);
  return error;
}

}  // namespace

Device Device::Like(const Target& target) {
  const std::string name(target.architecture());
  if (gpu::IsCdna(internal::Access::GpuOf(target).family)) {
    return {name + ":sramecc+:xnack-", target.compute_units()};
  }
  return {name, (target.compute_units() + 1) / 2};
}

Runtime::Runtime(Simulator& shared_simulator, std::vector<Device> all_devices)
    : simulator(shared_simulator),
      devices(std::move(all_devices)),
      code_objects(AllCodeObjects()) {
  installed = this;
  current_device = 0;
}

Runtime::~Runtime() { installed = nullptr; }

}  // namespace kiln::simulator

namespace kiln::internal {

std::span<const CodeObject> BuiltCodeObjects() {
  return simulator::installed != nullptr ? simulator::installed->code_objects
                                         : simulator::AllCodeObjects();
}

}  // namespace kiln::internal

namespace kiln::hip {

using simulator::Call;
using simulator::current_device;
using simulator::Device;
using simulator::installed;

const char* GetErrorName(Error error) {
  if (error == Error::kOutOfMemory) return "hipErrorOutOfMemory";
  return error == Error::kLaunchFailure ? "hipErrorLaunchFailure" : "an error";
}

Error GetDeviceCount(int* count) {
  return Call(0, [&](const Device&, Error&) {
    *count = static_cast<int>(installed->devices.size());
  });
}

Error GetDevice(int* device) {
  return Call(0, [&](const Device&, Error&) { *device = current_device; });
}

Error SetDevice(int device) {
  return Call(device, [&](const Device&, Error&) { current_device = device; });
}

Error GetDeviceProperties(DeviceProperties* properties, int device) {
  return Call(device, [&](const Device& found, Error&) {
    *properties = {};
    found.architecture.copy(properties->architecture,
                            sizeof(properties->architecture) - 1);
  });
}

Error DeviceGetAttribute(int* value, Attribute /*attribute*/, int device) {
  return Call(device, [&](const Device& found, Error&) {
    *value = found.multiprocessors;
  });
}

Error ModuleLoadData(Module* module, const void* image) {
  return Call(current_device, [&](const Device& device, Error& error) {
    const std::string_view name = device.architecture;
    const gpu::Architecture* const architecture =
        gpu::FindArchitecture(name.substr(0, name.find(':')));
    const std::string_view target = simulator::ReadImage(image).target;
    if (std::ranges::count(simulator::AllCodeObjects(), image,
                           &internal::CodeObject::begin) > 0) {
      // HIP 6 would open the program's file.
      error = Error::kInvalidValue;
    } else if (architecture == nullptr || !gpu::RunsOn(target, *architecture) ||
               (target != architecture->name &&
                !installed->loads_generic_targets)) {
      error = Error::kNoBinaryForGpu;
    } else {
      *module =
          new ihipModule_t{static_cast<const char*>(image), current_device, {}};
      ++installed->loaded_modules;
    }
  });
}

Error ModuleUnload(Module module) {
  return Call(module->device, [&](const Device&, Error&) {
    delete module;
    --installed->loaded_modules;
  });
}

Error ModuleGetFunction(Function* function, Module module, const char* name) {
  return Call(module->device, [&](const Device&, Error& error) {
    const simulator::Image image = simulator::ReadImage(module->image);
    const auto programs = simulator::Programs(image.family());
    for (const gpu::Kernel& kernel : gpu::KernelsOf(image.type)) {
      const simulator::Program& program = programs[&kernel - gpu::kKernels];
      if (std::strcmp(program.name, name) != 0) continue;
      module->symbols.push_back({module, &program});
      *function = &module->symbols.back();
      return;
    }
    error = Error::kNotFound;
  });
}

Error ModuleLaunchKernel(Function function, unsigned grid_x, unsigned grid_y,
                         unsigned grid_z, unsigned threads_x,
                         unsigned threads_y, unsigned threads_z,
                         unsigned dynamic_lds_bytes, Stream stream,
                         void** parameters, void** extra) {
  return Call(current_device, [&](const Device&, Error& error) {
    const auto marker = [&](int i) {
      return reinterpret_cast<uintptr_t>(extra[i]);
    };
    if (function->module->device != current_device) {
      error = Error::kInvalidDevice;
    } else if (threads_y * threads_z != 1 || dynamic_lds_bytes != 0 ||
               parameters != nullptr || marker(0) != kLaunchBuffer ||
               marker(2) != kLaunchBufferSize || marker(4) != kLaunchEnd) {
      error = Error::kInvalidValue;
    } else {
      installed->last_stream = stream;
      // As HIP may, this reads the image again.
      const bool ran = installed->simulator.Launch(
          simulator::ReadImage(function->module->image).family(),
          *function->program, {grid_x, grid_y, grid_z}, threads_x,
          {static_cast<const std::byte*>(extra[1]),
           *static_cast<size_t*>(extra[3])});
      if (!ran) error = Error::kLaunchFailure;
    }
  });
}

Error Malloc(void** data, size_t bytes) {
  return Call(current_device, [&](const Device&, Error&) {
    *data = installed->simulator.AllocateWorkspace(bytes);
    ++installed->allocations;
  });
}

// The memory itself lasts as long as the simulator.
Error Free(void* /*data*/) {
  return Call(current_device,
              [](const Device&, Error&) { --installed->allocations; });
}

Error StreamIsCapturing(Stream /*stream*/, CaptureStatus* status) {
  return Call(current_device, [&](const Device&, Error&) {
    *status =
        installed->is_capturing ? CaptureStatus::kActive : CaptureStatus::kNone;
  });
}

Error EventCreate(Event* event) {
  return Call(current_device,
              [&](const Device&, Error&) { *event = new ihipEvent_t(); });
}

Error EventDestroy(Event event) {
  return Call(current_device, [&](const Device&, Error&) { delete event; });
}

Error EventRecord(Event event, Stream /*stream*/) {
  return Call(current_device, [&](const Device&, Error&) {
    event->workgroups = installed->simulator.counters().workgroups;
  });
}

Error EventSynchronize(Event /*event*/) {
  return Call(current_device, [](const Device&, Error&) {});
}

// The simulator has no clock, so each workgroup counts as a millisecond.
Error EventElapsedTime(float* milliseconds, Event start, Event stop) {
  return Call(current_device, [&](const Device&, Error&) {
    *milliseconds = static_cast<float>(stop->workgroups - start->workgroups);
  });
}

}  // namespace kiln::hip
