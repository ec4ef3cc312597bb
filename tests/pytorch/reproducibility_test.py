"""A training step has the same bits at any thread count."""

import subprocess
import sys

import pytest
import torch

import kiln_torch
import training_step


@pytest.mark.parametrize(
    ("name", "memory_format"),
    [
        ("resnet50", torch.contiguous_format),
        ("resnet50", torch.channels_last),
        ("mobilenet_v3_large", torch.contiguous_format),
        ("r3d_18", torch.contiguous_format),
    ],
)
def test_one_process(name, memory_format):
    kiln_torch.enable(strict=True)
    digests = {training_step.digest_of_a_step(name, n, None, memory_format) for n in (1, 2, 5)}
    assert len(digests) == 1
    assert kiln_torch.stats()["calls"] > 0


def test_two_processes_of_distributed_data_parallel(tmp_path):
    processes = [
        subprocess.Popen(
            [sys.executable, training_step.__file__, rank, tmp_path / "store"],
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    for process in processes:
        digests = process.communicate(timeout=600)[0].splitlines()[-1].split()
        assert process.returncode == 0
        assert digests == digests[:1] * 3
