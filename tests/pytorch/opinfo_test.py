"""PyTorch's own samples and error inputs for the six convolution functions."""

import sys
import types
import unittest

import pytest

import kiln_torch
import support

# PyTorch's test library imports this, which conda-forge lacks, only to derive a class from it.
sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402

OPERATORS = {op.name: op for op in op_db}
NAMES = [f"nn.functional.conv{kind}{axes}d" for kind in ("", "_transpose") for axes in (1, 2, 3)]


@pytest.mark.parametrize("dtype", support.TYPES, ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_samples_match_with_no_fallback(name, dtype):
    operator = OPERATORS[name]
    samples = list(operator.sample_inputs("cpu", dtype))
    assert samples
    for sample in samples:
        tensors = [sample.input, *(tensor for tensor in sample.args if tensor is not None)]

        def function(*arguments, keywords=sample.kwargs):
            return operator(*arguments, **keywords)

        with kiln_torch.enabled():
            actual, dy = support.with_gradients(function, tensors)
        support.assert_close(actual, support.exact(function, tensors, dy))
    assert kiln_torch.stats() == support.counts(calls=2 * len(samples))


def test_error_inputs_raise_what_pytorch_expects():
    operators = [OPERATORS[name] for name in NAMES if OPERATORS[name].error_inputs_func]
    errors = [(op, error) for op in operators for error in op.error_inputs("cpu")]
    assert len(errors) > 20
    kiln_torch.enable(strict=True)
    for operator, error in errors:
        sample = error.sample_input
        with pytest.raises(error.error_type, match=error.error_regex):
            operator(sample.input, *sample.args, **sample.kwargs)
    assert kiln_torch.stats() == support.counts()
