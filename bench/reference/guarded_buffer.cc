#include "bench/reference/guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace kiln::reference {

absl::StatusOr<GuardedBuffer> GuardedBuffer::Create(size_t bytes, Guard guard,
                                                    bool sparse) {
  // Wide enough that a stray row, and not only a stray element, lands in it.
  constexpr size_t kMoat = size_t{2} << 20;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = (bytes + page - 1) / page * page;
  const size_t length = kMoat + usable + kMoat;
  const auto failure = [&] {
    return absl::ResourceExhaustedError(
        absl::StrCat("could not allocate ", bytes, " bytes"));
  };
  void* const address =
      mmap(nullptr, length, PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | (sparse ? MAP_NORESERVE : 0), -1, 0);
  if (address == MAP_FAILED) return failure();
  Mapping mapping(static_cast<std::byte*>(address), Unmapper{length});
  std::byte* const first = mapping.get() + kMoat;
  if (usable > 0 && mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) {
    return failure();
  }
  // Failing only costs memory.
  if (sparse) madvise(first, usable, MADV_NOHUGEPAGE);
  return GuardedBuffer(
      std::move(mapping),
      {guard == Guard::kAfter ? first + usable - bytes : first, bytes});
}

void GuardedBuffer::Unmapper::operator()(std::byte* mapping) const {
  munmap(mapping, length);
}

}  // namespace kiln::reference
