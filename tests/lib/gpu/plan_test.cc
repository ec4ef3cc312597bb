// Plans for the GPUs, and their launches. Nothing runs.
//
// Further problem files, such as find-dbs, may be given in $KILN_PROBLEM_FILES,
// with colons between them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/kernels.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"
#include "lib/dispatch/table_key.h"
#include "lib/gpu/gpu_solver.h"
#include "tables/builtin.h"
#include "tables/generator.h"
#include "tables/key_parser.h"
#include "tables/packer.h"
#include "tables/record.h"
#include "tables/table.h"
#include "tables/text_file.h"
#include "tests/support/launch_limits.h"
#include "tests/support/problem_lists.h"
#include "tests/support/random_problem.h"
#include "tests/support/status.h"

namespace kiln {
namespace {

using internal::Access;
using testing::ElementsAre;
using testing::EndsWith;

constexpr const char* kPerfDb = "tables/gfx115128.db.txt";

Target Gpu(std::string_view name) { return Target::Parse(name).value(); }

std::vector<Problem> ValidProblems(const std::string& path) {
  std::vector<Problem> problems;
  for (const Convolution& convolution : test::ReadList(path)) {
    problems.push_back(Problem::Create(convolution).value());
  }
  return problems;
}

// The kernels that the plan launches, once each launch has been checked.
std::vector<std::string> CheckedLaunches(const Plan& plan) {
  std::vector<std::string> names;
  internal::ForEachLaunch(plan, {}, [&](const internal::Launch& launch) {
    EXPECT_TRUE(test::FitsHip(launch, plan.target()));
    names.emplace_back(launch.kernel->name);
    return absl::OkStatus();
  }).IgnoreError();
  return names;
}

TEST(GpuPlanTest, EveryListedProblemHasOneInsideHipsLimits) {
  std::map<std::string, size_t> files = {{kPerfDb, 4381},
                                         {"bench/speed.txt", 64},
                                         {"tests/data/known-faults.txt", 24},
                                         {"tests/data/reports.txt", 35}};
  if (const char* more = std::getenv("KILN_PROBLEM_FILES")) {
    for (const std::string_view path : absl::StrSplit(more, ':')) {
      files.emplace(path, 1);
    }
  }
  for (const auto& [path, least] : files) {
    const std::vector<Problem> problems = ValidProblems(path);
    EXPECT_GE(problems.size(), least) << path;
    for (const gpu::Architecture& architecture : gpu::kArchitectures) {
      SCOPED_TRACE(absl::StrCat(path, " on ", architecture.name));
      for (const Problem& problem : problems) {
        const auto plan = Plan::Create(problem, Gpu(architecture.name));
        ASSERT_TRUE(plan.ok()) << plan.status();
        ASSERT_LE(plan->workspace_size(), 256 << 20);
        ASSERT_FALSE(CheckedLaunches(*plan).empty());
      }
    }
  }
}

TEST(GpuPlanTest, OneWithNoWorkspaceAlwaysExists) {
  for (const char* path :
       {kPerfDb, "tests/data/known-faults.txt", "tests/data/reports.txt"}) {
    for (const Problem& problem : ValidProblems(path)) {
      ASSERT_EQ(Plan::Create(problem, Gpu("gfx1151"), {.workspace_limit = 0})
                    .value()
                    .workspace_size(),
                0);
    }
  }
}

TEST(GpuPlanTest, EachComposableKernelEntryConfiguresTheKernel) {
  const tables::Table table = tables::BuiltinTable();
  int entries = 0;
  int exact = 0;
  std::map<std::string, std::string> nearest;
  for (const Problem& problem : ValidProblems(kPerfDb)) {
    const tables::GemmEntry entry =
        table
            .Find(tables::ArchitectureCode("gfx1151"),
                  internal::TableKeyOf(problem))
            .value_or(tables::Record())
            .gemm[static_cast<size_t>(tables::GemmKind::kGroupedCk)];
    if (entry.empty()) continue;
    ++entries;
    const Plan plan =
        Plan::Create(problem, Gpu("gfx1151"),
                     {.solver = "ConvHipImplicitGemmGroupFwdXdlops"})
            .value();
    const internal::Choice& choice = Access::ChoiceOf(plan);
    ASSERT_EQ(choice.source, internal::Source::kImported);
    if (entry.slices > 0) {
      ASSERT_EQ(choice.config[2], entry.slices);
    }
    const std::string tile =
        absl::StrCat(choice.config[0], "x", choice.config[1]);
    const std::string wanted = absl::StrCat(entry.rows, "x", entry.columns);
    exact += tile == wanted ? 1 : 0;
    if (problem.x().type() == DataType::kFp16) nearest[wanted] = tile;
  }
  EXPECT_EQ(entries, 1039);
  EXPECT_GE(exact, 1039 * 76 / 100);
  EXPECT_EQ(nearest["128x96"], "128x128");
  EXPECT_EQ(nearest["256x64"], "128x64");
  EXPECT_EQ(nearest["64x32"], "128x32");  // It ties with 64x16 and 32x32.
}

TEST(GpuPlanTest, EachRecordForGfx942AndGfx950ConfiguresTheKernel) {
  for (const test::ShippedPerfDb& file : test::kCdnaPerfDbs) {
    const std::vector<Problem> problems = ValidProblems(file.path);
    EXPECT_EQ(problems.size(), file.records);
    for (const Problem& problem : problems) {
      const Plan forced =
          Plan::Create(problem, Gpu(file.target), {.solver = "gpu_igemm"})
              .value();
      ASSERT_EQ(Access::ChoiceOf(forced).source, internal::Source::kImported);
      ASSERT_FALSE(CheckedLaunches(forced).empty());
    }
  }
}

// The tile and the split that `gpu_igemm` takes from a record of `entries`.
std::string Imported(const Convolution& layer, const std::string& entries,
                     std::string_view target = "gfx942", Policy policy = {}) {
  const Problem problem = Problem::Create(layer).value();
  const std::string record = absl::StrCat(
      tables::FormatPerfDbKey(internal::TableKeyOf(problem)), "=", entries);
  tables::Generator generator;
  EXPECT_EQ(generator.Add("gfx942.db.txt", tables::SplitLines(record).value())
                .value(),
            "");
  const tables::PackedTable table = tables::Pack(generator.records());
  policy.solver = "gpu_igemm";
  const internal::Choice choice =
      internal::Dispatch({internal::Solvers(), table.View()}, problem,
                         Gpu(target), policy)
          .value();
  EXPECT_EQ(choice.source, internal::Source::kImported);
  return absl::StrCat(choice.config[0], "x", choice.config[1], "+",
                      choice.config[2]);
}

// An entry of MIOpen's assembly solver for `direction`.
std::string Assembly(std::string_view direction, std::string_view tile,
                     int split) {
  return absl::StrCat("ConvAsmImplicitGemmGTCDynamic", direction,
                      "XdlopsNHWC:dir,nhwc,fp16,0,1,", tile,
                      ",32,32,32,8,1,1,2,2,0,0,", split,
                      ",0,0,1,8,2,1,1,4,1,64,1,8,2,1,1,4,1,64,146;");
}

Convolution WideLayer(Direction direction) {
  return {.direction = direction,
          .type = DataType::kFp16,
          .batch = 64,
          .in_channels = 256,
          .out_channels = 256,
          .input = {32, 32},
          .filter = {1}};
}

TEST(GpuPlanTest, AnAssemblyEntryConfiguresTheKernel) {
  Convolution forward = WideLayer(Direction::kForward);
  forward.batch = 1;
  EXPECT_EQ(Imported(forward, Assembly("Fwd", "128,64", 2)), "128x64+4");
  // The 256 x 256 weights are 8 tiles, so 2 workgroups on each of 304 CUs are
  // 76 slices.
  const Convolution weights = WideLayer(Direction::kBackwardWeights);
  EXPECT_EQ(Imported(weights, Assembly("Wrw", "64,128", 2)), "128x64+76");
  EXPECT_EQ(Imported(weights, Assembly("Wrw", "64,128", 2), "gfx942@80"),
            "128x64+20");
  EXPECT_EQ(Imported(weights, Assembly("Wrw", "64,128", 0)), "128x64+1");
}

TEST(GpuPlanTest, TheCheapestEntryThatThePolicyAllowsWins) {
  const auto ck = [](std::string_view tile, int split) {
    return absl::StrCat(
        "ConvHipImplicitGemmGroupWrwXdlops:DeviceGroupedConvBwdWeight_Xdl_"
        "CShuffle<256, ",
        tile, ", 8, Default, 8>+", split, ";");
  };
  // Without a split, a few workgroups do all the work.
  const Convolution layer = WideLayer(Direction::kBackwardWeights);
  EXPECT_EQ(Imported(layer, ck("64, 64", 1) + Assembly("Wrw", "64,128", 1)),
            "128x64+38");
  const std::string entries = ck("64, 64", 16) + Assembly("Wrw", "64,128", 0);
  EXPECT_EQ(Imported(layer, entries), "64x64+16");
  EXPECT_EQ(Imported(layer, entries, "gfx942", {.workspace_limit = 0}),
            "128x64+1");
}

TEST(GpuPlanTest, LoadsAreWideWhereTheLayoutAllows) {
  const auto launches = [](Direction direction, Packed layout, int64_t filter,
                           int64_t stride) {
    const Convolution convolution = {.direction = direction,
                                     .type = DataType::kFp16,
                                     .batch = 2,
                                     .in_channels = 36,
                                     .out_channels = 20,
                                     .input = {30, 30},
                                     .filter = {filter},
                                     .stride = {stride},
                                     .pad = {filter / 2},
                                     .x_layout = layout,
                                     .w_layout = layout,
                                     .y_layout = layout};
    return CheckedLaunches(
        Plan::Create(
            convolution, Gpu("gfx942"),
            {.solver = "gpu_igemm",
             .config =
                 "tile_rows=128,tile_columns=128,split=1,wide_a=1,wide_b=1"})
            .value());
  };
  using enum Direction;
  using enum Packed;
  const auto is = [](const char* loads) {
    return ElementsAre(EndsWith(loads));
  };
  EXPECT_THAT(launches(kForward, kChannelsLast, 3, 2), is("_depth_depth"));
  EXPECT_THAT(launches(kBackwardData, kChannelsLast, 3, 2), is("_depth_outer"));
  EXPECT_THAT(launches(kBackwardWeights, kChannelsLast, 3, 2),
              is("_outer_outer"));
  EXPECT_THAT(launches(kForward, kChannelsFirst, 3, 1), is("_outer_depth"));
  EXPECT_THAT(launches(kForward, kChannelsFirst, 3, 2), is("_gather_depth"));
  EXPECT_THAT(launches(kBackwardData, kChannelsFirst, 1, 1),
              is("_outer_outer"));
  EXPECT_THAT(launches(kBackwardData, kChannelsFirst, 3, 2),
              is("_outer_gather"));
  EXPECT_THAT(launches(kBackwardWeights, kChannelsFirst, 3, 1),
              is("_depth_depth"));
}

TEST(GpuPlanTest, TheModelFillsTheDevice) {
  Convolution layer = {.type = DataType::kFp16,
                       .batch = 4,
                       .in_channels = 256,
                       .out_channels = 256,
                       .input = {32, 32},
                       .filter = {3},
                       .pad = {1}};
  const auto config = [&](std::string_view target) {
    return Access::ChoiceOf(
               Plan::Create(layer, Gpu(target), {.solver = "gpu_igemm"})
                   .value())
        .config;
  };
  const auto workgroup_share = [&](std::string_view target) {
    const internal::Config c = config(target);
    return c[0] * c[1] / c[2];
  };
  EXPECT_LT(workgroup_share("gfx942"), workgroup_share("gfx942@8"));
  layer.direction = Direction::kBackwardWeights;
  layer.in_channels = layer.out_channels = 16;
  EXPECT_GT(config("gfx942")[2], 1);
}

TEST(GpuPlanTest, RealLayersSpendLittleOnRoundUp) {
  std::vector<Convolution> layers = test::ReadList("bench/speed.txt");
  const std::vector<Convolution> reports =
      test::ReadList("tests/data/reports.txt");
  // The ten that were reported as slow.
  layers.insert(layers.end(), reports.end() - 13, reports.end() - 3);
  for (const Convolution& layer : layers) {
    for (const char* target : {"gfx1151", "gfx942"}) {
      const Plan plan = Plan::Create(layer, Gpu(target)).value();
      const bool is_first_layer = layer.in_channels <= 4;
      if (is_first_layer) continue;
      const kernels::Correlation gemm =
          internal::Lowering(Access::ShapeOf(plan.problem()), false)
              .LargestSubProblem();
      if (layer.groups == 1 &&
          std::min({kernels::Volume(gemm.rows), gemm.columns,
                    kernels::Volume(gemm.k)}) < 16) {
        continue;
      }
      EXPECT_LE(internal::RoundUpShare(plan), 0.5)
          << test::ToString(layer) << " on " << target << " with "
          << plan.config();
    }
  }
}

TEST(GpuPlanTest, LimitsNameThemselves) {
  const Convolution layer = {
      .in_channels = 8, .out_channels = 8, .input = {8}, .filter = {3}};
  const auto plan = [&](const char* config, bool batch_invariant = false) {
    return Plan::Create(layer, Gpu("gfx90a"),
                        {.batch_invariant = batch_invariant,
                         .solver = "gpu_igemm",
                         .config = config});
  };
  EXPECT_TRUE(plan("split=4096").ok());
  EXPECT_TRUE(
      test::Fails(plan("split=4097"), "split is 4097, above the bound 4096"));
  EXPECT_TRUE(test::Fails(plan("split=0"), "split is 0"));
  EXPECT_TRUE(test::Fails(plan("split=2", true),
                          "a batch-invariant plan cannot be split"));
  EXPECT_TRUE(test::Fails(plan("tile_rows=48"), "is not a tile of the type"));
  EXPECT_TRUE(test::Fails(plan("wide_a=2"), "wide_a is 2"));
  EXPECT_TRUE(test::Fails(plan("wide_b=-1"), "wide_b is -1"));
}

}  // namespace
}  // namespace kiln
