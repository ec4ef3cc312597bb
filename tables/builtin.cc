#include "tables/builtin.h"

#include "tables/builtin_data.h"
#include "tables/key.h"
#include "tables/table.h"

namespace kiln::tables {

// The lookup runs in the compiler: this is the gfx1030 file's record.
static_assert(builtin_data::GetTable()
                  .Find(ArchitectureCode("gfx1030"),
                        {.spatial_rank = 2,
                         .in_channels = 256,
                         .input = {32, 32, 1},
                         .filter = {5, 5, 1},
                         .out_channels = 256,
                         .batch = 1024,
                         .pad = {2, 2, 0},
                         .stride = {1, 1, 0},
                         .dilation = {1, 1, 0},
                         .groups = 1,
                         .direction = KeyDirection::kBackwardWeights})
                  ->winograd_f2x3_groups == 36);

Table BuiltinTable() { return builtin_data::GetTable(); }

}  // namespace kiln::tables
