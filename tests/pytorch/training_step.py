"""One step of training, as a digest of every bit that it leaves."""

import hashlib
import os
import sys

import torch
import torchvision

import kiln_torch

INPUTS = {
    "resnet50": (4, 3, 96, 96),
    "mobilenet_v3_large": (4, 3, 96, 96),
    "r3d_18": (2, 3, 4, 56, 56),
    "resnet18": (4, 3, 64, 64),
}


def digest_of_a_step(name, threads, rank=None, memory_format=torch.contiguous_format):
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    model = torchvision.models.get_model(name).to(memory_format=memory_format)
    run = model if rank is None else torch.nn.parallel.DistributedDataParallel(model)
    torch.manual_seed(1 + (rank or 0))
    x, labels = torch.randn(INPUTS[name]), torch.randint(10, INPUTS[name][:1])
    x = x.contiguous(memory_format=memory_format)
    torch.nn.functional.cross_entropy(run(x), labels).backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    digest = hashlib.sha256()
    for tensor in [*model.state_dict().values(), *(p.grad for p in model.parameters())]:
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()


if __name__ == "__main__":
    # One of two processes, which meet through the file that is named second.
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    own_rank = int(sys.argv[1])
    torch.distributed.init_process_group(
        "gloo", f"file://{sys.argv[2]}", rank=own_rank, world_size=2
    )
    kiln_torch.enable(strict=True)
    print(*(digest_of_a_step("resnet18", threads, own_rank) for threads in (1, 2, 5)))
    assert kiln_torch.stats()["calls"] > 0
    torch.distributed.destroy_process_group()
