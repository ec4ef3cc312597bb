"""Runs a traced model through MIOpen's C API. PyTorch only lends the memory and the weights."""

import ctypes
import operator
from ctypes import byref, c_double, c_float, c_int, c_size_t, c_void_p

import torch
from torch import nn

ONE, ZERO = byref(c_float(1)), byref(c_float(0))
# The values of the header's enumerators.
FLOAT, SPATIAL, RELU, HARDSWISH, HARDSIGMOID = 1, 1, 3, 14, 15
MAX_POOLING, AVERAGE_POOLING = ADD, MULTIPLY = 0, 1


class ForwardArguments(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ["x", "w", "prepared", "prepared_size", "bias", "residual"]),
        *((name, c_void_p) for name in ["activation", "y", "workspace"]),
        ("workspace_size", c_size_t),
        ("channel_scales", c_void_p),
        ("output_scale", c_float),
        ("output_zero_point", c_int),
    )


def address(tensor):
    return c_void_p(None if tensor is None else tensor.data_ptr())


class OnKiln(torch.fx.Interpreter):
    """Any layer that it does not know is an error, so none can run on PyTorch."""

    def __init__(self, model, threads, memory_format):
        super().__init__(torch.fx.symbolic_trace(model))
        self.memory_format = memory_format
        self.library = ctypes.CDLL("tests/pytorch/libkiln.so")
        self.library.kilnGetLastErrorText.restype = ctypes.c_char_p
        self.handle = c_void_p()
        self.call("kilnCreateWithThreadCount", byref(self.handle), threads)

    def call(self, name, *arguments):
        assert getattr(self.library, name)(*arguments) == 0, self.library.kilnGetLastErrorText()

    def create(self, kind):
        descriptor = c_void_p()
        self.call(f"miopenCreate{kind}Descriptor", byref(descriptor))
        return descriptor

    def describe(self, tensor):
        """Gives the descriptor and the address."""
        descriptor = self.create("Tensor")
        lengths, strides = ((c_int * 4)(*values) for values in (tensor.shape, tensor.stride()))
        self.call("miopenSetTensorDescriptor", descriptor, FLOAT, 4, lengths, strides)
        return descriptor, address(tensor)

    def empty(self, shape):
        return torch.empty(shape, memory_format=self.memory_format)

    def output_of(self, function, *descriptors):
        lengths = [c_int() for _ in range(4)]
        self.call(function, *descriptors, *map(byref, lengths))
        return self.empty([length.value for length in lengths])

    def convolve(self, x, w, bias, padding=(0, 0), stride=(1, 1), groups=1):
        conv, x_desc, w_desc = self.create("Convolution"), self.describe(x)[0], self.describe(w)[0]
        self.call("miopenInitConvolutionDescriptor", conv, 0, *padding, *stride, 1, 1)
        self.call("miopenSetConvolutionGroupCount", conv, groups)
        y = self.output_of("miopenGetConvolutionForwardOutputDim", conv, x_desc, w_desc)
        solution, size = c_void_p(), c_size_t()
        descriptors = conv, x_desc, w_desc, self.describe(y)[0]
        self.call("kilnCreateForwardSolution", self.handle, *descriptors, byref(solution))
        self.call("miopenGetSolutionWorkspaceSize", solution, byref(size))
        workspace = torch.empty(size.value, dtype=torch.uint8)
        tensors = {"x": x, "w": w, "bias": bias, "y": y, "workspace": workspace}
        arguments = ForwardArguments(
            workspace_size=size, **{name: address(tensor) for name, tensor in tensors.items()}
        )
        self.call("kilnRunForward", self.handle, solution, byref(arguments))
        return y

    def normalize(self, x, layer):
        y = self.empty(x.shape)
        self.call(
            "miopenBatchNormalizationForwardInference",
            *(self.handle, SPATIAL, ONE, ZERO, *self.describe(x), *self.describe(y)),
            *self.describe(layer.weight.view(1, -1, 1, 1)),
            *map(address, (layer.bias, layer.running_mean, layer.running_var)),
            c_double(layer.eps),
        )
        return y

    def pool(self, x, mode, window, padding, stride):
        pooling = self.create("Pooling")
        self.call(
            "miopenSet2dPoolingDescriptor", pooling, mode, *window, *[padding] * 2, *[stride] * 2
        )
        y = self.output_of("miopenGetPoolingForwardOutputDim", pooling, self.describe(x)[0])
        tensors = ONE, *self.describe(x), ZERO, *self.describe(y)
        self.call("miopenPoolingForward", self.handle, pooling, *tensors, False, None, c_size_t(0))
        return y

    def activate(self, x, mode):
        activation, y = self.create("Activation"), self.empty(x.shape)
        if mode == RELU:
            self.call("miopenSetActivationDescriptor", activation, mode, *[c_double(0)] * 3)
        else:
            self.call("kilnSetActivation", activation, mode)
        tensors = ONE, *self.describe(x), ZERO, *self.describe(y)
        self.call("miopenActivationForward", self.handle, activation, *tensors)
        return y

    def call_module(self, target, arguments, _keywords):
        layer, x = self.fetch_attr(target), arguments[0]
        return {
            nn.Conv2d: lambda: self.convolve(
                x, layer.weight, layer.bias, layer.padding, layer.stride, layer.groups
            ),
            nn.Linear: lambda: self.convolve(x, layer.weight[..., None, None], layer.bias),
            nn.BatchNorm2d: lambda: self.normalize(x, layer),
            nn.MaxPool2d: lambda: self.pool(
                x, MAX_POOLING, [layer.kernel_size] * 2, layer.padding, layer.stride
            ),
            nn.AdaptiveAvgPool2d: lambda: self.pool(x, AVERAGE_POOLING, x.shape[2:], 0, 1),
            nn.ReLU: lambda: self.activate(x, RELU),
            nn.Hardswish: lambda: self.activate(x, HARDSWISH),
            nn.Hardsigmoid: lambda: self.activate(x, HARDSIGMOID),
            nn.Dropout: lambda: x,
        }[type(layer)]()

    def call_function(self, target, arguments, _keywords):
        if target is torch.flatten:
            return arguments[0]  # Its image is one pixel.
        a, b = sorted(arguments, key=torch.numel, reverse=True)
        c = self.empty(a.shape)
        operation = {operator.add: ADD, operator.mul: MULTIPLY}[target]
        tensors = ONE, *self.describe(a), ONE, *self.describe(b), ZERO, *self.describe(c)
        self.call("miopenOpTensor", self.handle, operation, *tensors)
        return c

    def call_method(self, target, _arguments, _keywords):
        raise NotImplementedError(target)
