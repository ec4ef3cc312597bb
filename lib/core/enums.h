// Small facts about the public enums.

#ifndef KILN_LIB_CORE_ENUMS_H_
#define KILN_LIB_CORE_ENUMS_H_

#include <string_view>

#include "kiln/convolution.h"

namespace kiln::internal {

constexpr std::string_view Name(Direction direction) {
  switch (direction) {
    case Direction::kForward:
      return "forward";
    case Direction::kBackwardData:
      return "backward data";
    case Direction::kBackwardWeights:
      return "backward weights";
  }
  return "unknown";
}

}  // namespace kiln::internal

#endif  // KILN_LIB_CORE_ENUMS_H_
