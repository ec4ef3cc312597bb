import pytest
import torch

import kiln_torch


@pytest.fixture(autouse=True)
def _fresh_state():
    threads = torch.get_num_threads()
    torch.manual_seed(0)
    kiln_torch.stats(reset=True)
    yield
    kiln_torch.disable()
    torch.set_num_threads(threads)
