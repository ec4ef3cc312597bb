// Succeeds if a failed allocation inside the archive comes back as a status,
// which it can only if the archive has kept its unwinding tables.

#include <cstddef>
#include <new>

#include "miopen/miopen.h"

// NOLINTNEXTLINE(misc-new-delete-overloads): nothing is ever there to delete.
void* operator new(size_t /*bytes*/) { throw std::bad_alloc(); }

int main() {
  miopenTensorDescriptor_t tensor = nullptr;
  return miopenCreateTensorDescriptor(&tensor) == miopenStatusAllocFailed ? 0
                                                                          : 1;
}
