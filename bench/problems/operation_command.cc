#include "bench/problems/operation_command.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "bench/problems/command.h"
#include "bench/problems/flag_table.h"
#include "bench/problems/flags.h"
#include "bench/problems/fused_flags.h"
#include "bench/reference/operations/spec.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"

namespace kiln::bench {
namespace {

using reference::OperationSpec;
using enum reference::OperationKind;
using Passes = std::vector<OperationSpec>;

constexpr Flag kShapeFlags[] = {
    {"n", "batchsize", &Flags::batchsize, "samples"},
    {"c", "in_channels", &Flags::in_channels, "channels"},
    {"DHW", "in", &Flags::in, "size; a depth of 0 means 2-D"},
    {"L", "layout", &Flags::in_layout, "NCHW, NHWC, NCDHW or NDHWC"},
    {"A", "alpha", &Flags::alpha, "scales the result; for activ, its a"},
    {"B", "beta", &Flags::beta, "scales the old output; for activ, its b"},
};

constexpr Flag kPoolShapeFlags[] = {
    {"W", "input", &Flags::input,
     "x, as LENGTHS, LENGTHS,LAYOUT or LENGTHS,STRIDES"},
    {"D", "dinput", &Flags::dinput, "dx; by default as x"},
    {"O", "output", &Flags::output, "y; by default in x's order"},
    {"H", "doutput", &Flags::doutput, "dy; by default as y"},
};

constexpr Flag kForwFlag = {"F", "forw", &Flags::forw,
                            "1 forward, 2 backward, 0 both"};

constexpr Flag kPoolFlags[] = {
    kForwFlag,
    {"m", "mode", &Flags::mode, "max, avg, or avg_in to count the padding"},
    {"Zyx", "win", &Flags::win, "window"},
    {"svu", "pool_stride", &Flags::pool_stride, "stride"},
    {"opq", "pad", &Flags::pad, "padding on each side"},
    {"z", "pad_mode", &Flags::pad_mode,
     "default; same or valid set the size of y"},
    {"M", "index_position", &Flags::index_position,
     "indexes count through 0 the window, 1 the image"},
    {"I", "index_type", &Flags::index_type, "miopenIndexUint8, 16, 32 or 64"},
    {"r", "pad_val", &Flags::pad_val, "ignored"},
    {"P", "print", &Flags::printconv, "ignored"},
};

constexpr Flag kBatchNormFlags[] = {
    {"F", "forw", &Flags::forw,
     "1 training, 2 inference; 0 trains, unless -b 1"},
    {"b", "back", &Flags::back, "1 runs the backward pass"},
    {"m", "mode", &Flags::batch_norm_mode, "0 per activation, 1 spatial"},
    {"s", "save", &Flags::save,
     "1 saves the statistics, or backward uses them"},
    {"r", "run", &Flags::run,
     "1 keeps running statistics, or inference uses them"},
    {"P", "printconv", &Flags::printconv, "ignored"},
    {"x", "activ_alpha", &Flags::activ_parameter, "ignored"},
    {"y", "activ_beta", &Flags::activ_parameter, "ignored"},
    {"z", "activ_gamma", &Flags::activ_parameter, "ignored"},
    {"&", "tuning_policy", &Flags::tuning_policy, "ignored"},
};

constexpr Flag kLackingBatchNormFlags[] = {
    {"f", "activ_mode", &Flags::activ_mode, "a fused activation here"},
    {"I", "inverse_variance", &Flags::inverse_variance,
     "inference from an inverse variance"},
    {"Q", "ping_pong_buffers", &Flags::ping_pong_buffers,
     "separate old and new running statistics"},
};

constexpr Flag kSoftmaxFlags[] = {
    kForwFlag,
    {"a", "algorithm", &Flags::algorithm, "0 or 1 softmax, 2 log-softmax"},
    {"m", "mode", &Flags::softmax_mode, "over 0 each sample, 1 the channels"},
};

constexpr Flag kActivationFlags[] = {
    kForwFlag,
    {"m", "mode", &Flags::activation_mode,
     "a kiln::Activation, which up to 10 is MIOpen's"},
    {"G", "gamma", &Flags::gamma, "its g"},
};

constexpr Flag kRunFlags[] = {
    {"", "target", &Flags::target, "for driver_sim, the GPU"},
    {"", "threads", &Flags::threads, "0 for one on each CPU"},
    {"i", "iter", &Flags::iter,
     "runs of each pass; the average omits the first"},
    {"t", "time", &Flags::time, "1 prints times and rates"},
    {"w", "wall", &Flags::wall, "1 adds the wall-clock time, with -t 1"},
    {"V", "verify", &Flags::verify,
     "1 checks each element against an fp64 reference"},
    {"~", "gpubuffer_check", &Flags::gpubuffer_check,
     "unmapped page: 1 before each buffer, 2 after"},
};

// Reads flags into passes, and keeps the first error.
class Reader {
 public:
  Reader(const Flags& flags, DataType type, DataType parameter_type)
      : flags_(flags), type_(type), parameter_type_(parameter_type) {}

  const absl::Status& status() const { return status_; }

  Passes Pool() {
    const OutputTensor x = ReadTensor("input", flags_.input);
    const Pooling pooling = ReadPooling(x.lengths);
    constexpr DataType kIndexTypes[] = {DataType::kUint8, DataType::kUint16,
                                        DataType::kInt32, DataType::kInt32};
    const DataType index_type =
        kIndexTypes[Choose("index_type", flags_.index_type,
                           {"miopenIndexUint8", "miopenIndexUint16",
                            "miopenIndexUint32", "miopenIndexUint64"})];
    if (!status_.ok()) return {};

    OutputTensor packed = x;
    if (const Dims* strides = std::get_if<Dims>(&x.layout)) {
      const bool is_last =
          strides->size() > 1 && (*strides)[1] < strides->back();
      packed.layout = is_last ? Packed::kChannelsLast : Packed::kChannelsFirst;
    }
    Passes passes =
        Directions({.kind = kPool, .pooling = pooling}, kPoolBackward, packed);
    const auto or_else = [](const std::string& a, const std::string& b) {
      return a.empty() ? b : a;
    };
    for (OperationSpec& pass : passes) {
      // As in MIOpenDriver, only a forward pass with a backward one has these.
      if (flags_.forw == 1) pass.outputs.erase("indexes");
      for (auto* tensors : {&pass.inputs, &pass.outputs}) {
        if (tensors->contains("indexes")) {
          tensors->at("indexes").type = index_type;
        }
        for (const auto& [name, flag, text] :
             {std::tuple("x", "input", flags_.input),
              {"dx", "dinput", or_else(flags_.dinput, flags_.input)},
              {"y", "output", flags_.output},
              {"dy", "doutput", or_else(flags_.doutput, flags_.output)}}) {
          if (tensors->contains(name) && !text.empty()) {
            tensors->at(name) = ReadTensor(flag, text);
          }
        }
      }
    }
    return passes;
  }

  Passes BatchNorm() {
    const int64_t forw = Between("forw", flags_.forw, 2);
    const bool back = Between("back", flags_.back, 1) == 1;
    const bool saves = Between("save", flags_.save, 1) == 1;
    const bool runs = Between("run", flags_.run, 1) == 1;
    const bool per_activation = Between("mode", flags_.batch_norm_mode, 1) == 0;
    const OutputTensor x = Shape();
    Passes passes;
    // Inference that is given no statistics finds them, as training does.
    if (forw != 0 || !back) {
      passes.push_back(
          {forw == 2 && runs ? kBatchNormInference : kBatchNormTraining});
    }
    if (back) passes.push_back({kBatchNormBackward});
    for (OperationSpec& pass : passes) {
      pass.norm = {.epsilon = 1e-3F, .per_activation = per_activation};
      pass.AddTensors(x);
      for (auto* tensors : {&pass.inputs, &pass.outputs}) {
        std::erase_if(*tensors, [&](const auto& named) {
          const std::string& name = named.first;
          if (name.starts_with("running")) return !runs;
          return (name == "mean" || name == "inverse_deviation") && !saves &&
                 pass.kind != kBatchNormInference;
        });
      }
      for (auto& [name, tensor] : pass.inputs) {
        if (name == "scale" || name == "bias") tensor.type = parameter_type_;
      }
    }
    return Blended(passes);
  }

  Passes Softmax() {
    const OutputTensor x = Shape();
    kiln::Softmax softmax = {
        .is_log = Between("algorithm", flags_.algorithm, 2) == 2};
    if (Between("mode", flags_.softmax_mode, 1) == 0) {
      softmax.dimensions = {1, 2, 3, 4};
      softmax.dimensions.resize(x.lengths.size() - 1);
    }
    return Blended(
        Directions({.kind = kSoftmaxForward, .softmax = softmax, .spread = 5},
                   kSoftmaxBackward, x));
  }

  Passes Activate() {
    const absl::StatusOr<ActivationFunction> function =
        ReadActivation(flags_, "mode");
    status_.Update(function.status());
    return Directions({.kind = kActivate,
                       .function = function.value_or(ActivationFunction()),
                       .spread = 4},
                      kActivateBackward, Shape());
  }

 private:
  int64_t Between(std::string_view flag, int64_t value, int64_t most) {
    if (value >= 0 && value <= most) return value;
    status_.Update(
        NotOneOf(flag, absl::StrCat(value), absl::StrCat("from 0 to ", most)));
    return 0;
  }

  // Gives the value's place among the choices.
  size_t Choose(std::string_view flag, std::string_view value,
                const std::vector<std::string_view>& choices) {
    const auto found = std::ranges::find(choices, value);
    if (found != choices.end()) return found - choices.begin();
    status_.Update(NotOneOf(
        flag, value, absl::StrCat("one of ", absl::StrJoin(choices, ", "))));
    return 0;
  }

  Packed ReadLayout(std::string_view flag, std::string_view text, size_t rank) {
    if (text.empty()) return Packed::kChannelsFirst;
    const std::string spatial = std::string("DHW").substr(5 - rank);
    return static_cast<Packed>(Choose(flag, absl::AsciiStrToUpper(text),
                                      {"NC" + spatial, "N" + spatial + "C"}));
  }

  OutputTensor Shape() {
    Dims lengths = {flags_.batchsize, flags_.in_channels};
    lengths.insert(lengths.end(),
                   flags_.in.begin() + (flags_.in[0] == 0 ? 1 : 0),
                   flags_.in.end());
    return {nullptr, lengths, type_,
            ReadLayout("layout", flags_.in_layout, lengths.size())};
  }

  // Such as "2x3x8x8", "2x3x8x8,NHWC" or "2x3x8x8,192x1x24x3".
  OutputTensor ReadTensor(std::string_view flag, std::string_view text) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(text, absl::MaxSplits(',', 1));
    bool is_valid = true;
    const auto numbers = [&](std::string_view list) {
      Dims values;
      for (const std::string_view word : absl::StrSplit(list, 'x')) {
        is_valid &= absl::SimpleAtoi(word, &values.emplace_back());
      }
      is_valid &= values.size() >= 3 && values.size() <= 5;
      return values;
    };
    OutputTensor tensor = {nullptr, numbers(parts.first), type_};
    if (!parts.second.empty() && absl::ascii_isdigit(parts.second[0])) {
      tensor.layout = numbers(parts.second);
    } else if (is_valid) {
      tensor.layout = ReadLayout(flag, parts.second, tensor.lengths.size());
    }
    if (is_valid) return tensor;
    status_.Update(
        NotOneOf(flag, text, "three to five lengths, as in 2x3x8x8,NHWC"));
    return {nullptr, {1, 1, 1}};
  }

  Pooling ReadPooling(const Dims& lengths) {
    const auto used = [&](const Flags::Axes& axes) {
      return Dims(axes.end() - (lengths.size() - 2), axes.end());
    };
    Pooling pooling = {
        static_cast<Pooling::Kind>(
            Choose("mode", flags_.mode, {"max", "avg", "avg_in"})),
        used(flags_.win),
        used(flags_.pool_stride),
        used(flags_.pad),
        {},
        Between("index_position", flags_.index_position, 1) == 0};
    if (Choose("pad_mode", flags_.pad_mode, {"default", "same", "valid"}) ==
        0) {
      return pooling;
    }
    // As in MIOpen, the padding at the start stays. y has x / stride elements,
    // rounded up, or for `valid` as many as x has room for with no padding.
    for (size_t i = 0; i < pooling.pad.size(); ++i) {
      const __int128_t reach =
          flags_.pad_mode == "same" ? pooling.window[i] : 1;
      pooling.pad_end.push_back(
          static_cast<int64_t>(reach - 1 - pooling.pad[i]));
    }
    return pooling;
  }

  Passes Directions(OperationSpec spec, reference::OperationKind backward,
                    const OutputTensor& x) {
    const int64_t forw = Between("forw", flags_.forw, 2);
    Passes passes;
    if (forw != 2) passes.push_back(spec.AddTensors(x));
    spec.kind = backward;
    if (forw != 1) passes.push_back(spec.AddTensors(x));
    return passes;
  }

  Passes Blended(Passes passes) {
    for (OperationSpec& pass : passes) {
      OutputTensor& output =
          pass.outputs.at(pass.outputs.contains("y") ? "y" : "dx");
      status_.Update(ReadReal("alpha", flags_.alpha, output.alpha));
      status_.Update(ReadReal("beta", flags_.beta, output.beta));
    }
    return passes;
  }

  const Flags& flags_;
  const DataType type_;
  const DataType parameter_type_;
  absl::Status status_;
};

struct Kind {
  std::string_view name;
  std::span<const Flag> shape_flags;
  std::span<const Flag> own_flags;
  Passes (Reader::*read)();
  std::span<const Flag> lacking_flags = {};
};

constexpr Kind kKinds[] = {
    {"pool", kPoolShapeFlags, kPoolFlags, &Reader::Pool},
    {"bnorm", kShapeFlags, kBatchNormFlags, &Reader::BatchNorm,
     kLackingBatchNormFlags},
    {"softmax", kShapeFlags, kSoftmaxFlags, &Reader::Softmax},
    {"activ", kShapeFlags, kActivationFlags, &Reader::Activate},
};

// What the first word of a command says.
struct Base {
  std::vector<FlagSection> sections() const {
    std::vector<FlagSection> all = {{"Shape", kind->shape_flags},
                                    {"Operation", kind->own_flags},
                                    {"Run", kRunFlags}};
    if (!kind->lacking_flags.empty()) {
      all.push_back({kLackingTitle, kind->lacking_flags});
    }
    return all;
  }

  // MIOpenDriver's.
  Flags Defaults() const {
    Flags flags;
    flags.in[0] = 0;
    flags.mode = "max";
    if (kind->name == "activ") flags.beta = "1";
    if (kind->name == "bnorm") flags.batchsize = 32;
    return flags;
  }

  const Kind* kind = nullptr;
  DataType type = DataType::kFp32;
  DataType parameter_type = DataType::kFp32;
};

// A name is a kind and the suffix of a type. In MIOpenDriver's "bnormfp16" the
// scale and the bias are fp32, and in "bnormfp16fp32" they are fp16.
Base BaseNamed(std::string_view name) {
  const bool has_narrow_scales =
      name.starts_with("bnorm") && absl::ConsumeSuffix(&name, "fp32");
  for (const Kind& kind : kKinds) {
    for (const internal::TypeInfo& info : internal::kTypes) {
      if (internal::IsFloat(info.type) &&
          name == absl::StrCat(kind.name, info.command_suffix)) {
        return {&kind, info.type,
                has_narrow_scales ? info.type : DataType::kFp32};
      }
    }
  }
  return {};
}

}  // namespace

bool IsOperationName(std::string_view word) {
  return BaseNamed(word).kind != nullptr;
}

std::string OperationFlagHelp(std::string_view name) {
  const Base base = BaseNamed(name);
  return HelpFor(base.sections(), base.Defaults());
}

absl::StatusOr<OperationCommand> ParseOperationCommand(
    std::span<const std::string> arguments) {
  const Base base = BaseNamed(arguments[0]);
  Flags flags = base.Defaults();
  absl::Status status = ReadFlags(base.sections(), arguments.subspan(1), flags);
  status.Update(RefuseUnlessDefault(base.kind->lacking_flags, flags));
  if (!status.ok()) return status;
  // These two have other values in a convolution.
  Flags shared = flags;
  shared.mode = Flags().mode;
  shared.forw = 0;
  const absl::StatusOr<Settings> settings = ReadSettings(shared);
  if (!settings.ok()) return settings.status();
  Reader reader(flags, base.type, base.parameter_type);
  Passes passes = (reader.*base.kind->read)();
  if (!reader.status().ok()) return reader.status();
  return OperationCommand{flags, settings->target, std::move(passes)};
}

}  // namespace kiln::bench
