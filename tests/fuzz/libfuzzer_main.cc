// Usage: NAME_fuzzer CORPUS_FOLDER [libFuzzer's flags]

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <string>

#include "tests/fuzz/fuzz.h"

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  int number = 0;
  for (const std::string& seed : kiln::fuzz::Seeds()) {
    // After a file's name, as for a single input, this opens nothing.
    if (*argc > 1) {
      std::ofstream((*argv)[1] + ("/seed" + std::to_string(++number))) << seed;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kiln::fuzz::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
