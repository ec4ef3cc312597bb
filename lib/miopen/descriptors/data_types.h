// Between miopenDataType_t and Kiln's DataType. MIOpen's types are taken as
// integers, since a caller or a saved solution may give any number.

#ifndef KILN_LIB_MIOPEN_DESCRIPTORS_DATA_TYPES_H_
#define KILN_LIB_MIOPEN_DESCRIPTORS_DATA_TYPES_H_

#include <cstdint>
#include <optional>

#include "kiln/data_type.h"

namespace kiln::c_api {

// None if Kiln lacks the type, or if the number is no type.
std::optional<DataType> KilnTypeOf(int64_t miopen_type);

// An element's bytes, for the types that Kiln lacks too. 0 if it is no type.
int64_t ElementBytes(int64_t miopen_type);

// The type of y in a convolution whose x has this type.
int64_t OutputTypeOf(int64_t miopen_type);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_DESCRIPTORS_DATA_TYPES_H_
