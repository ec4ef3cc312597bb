// A convolution with a bias and a ReLU, through the C++ API.

#include <iostream>
#include <vector>

#include "kiln/kiln.h"

int main() {
  const auto plan = kiln::Plan::Create({.in_channels = 3,
                                        .out_channels = 2,
                                        .input = {32, 32},
                                        .filter = {3, 3}},
                                       kiln::Target::Cpu());
  auto context = kiln::CpuContext::Create();
  if (!plan.ok() || !context.ok()) {
    std::cerr << (plan.ok() ? context.status() : plan.status()) << "\n";
    return 1;
  }
  const std::vector<float> x(plan->problem().x().size(), 1);
  const std::vector<float> w(plan->problem().w().size(), 2);
  const std::vector<float> bias = {6, -100};
  std::vector<float> y(plan->problem().y().size());
  std::vector<char> workspace(plan->workspace_size());

  const absl::Status status = context->Run(
      *plan,
      kiln::Buffers::Forward(x.data(), w.data(), y.data())
          .With({.bias = bias.data(), .activation = kiln::Activation::kRelu}),
      {workspace.data(), workspace.size()});
  std::cout << status << ", y = " << y.front() << " ... " << y.back()
            << ", with " << plan->config() << "\n";
  return status.ok() ? 0 : 1;
}
