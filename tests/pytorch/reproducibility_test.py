"""A channels-first training step has the same bits at any thread count."""

import subprocess
import sys

import pytest

import kiln_torch
import training_step


@pytest.mark.parametrize("name", ["resnet50", "mobilenet_v3_large", "r3d_18"])
def test_one_process(name):
    kiln_torch.enable(strict=True)
    assert len({training_step.digest_of_a_step(name, threads) for threads in (1, 2, 5)}) == 1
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
