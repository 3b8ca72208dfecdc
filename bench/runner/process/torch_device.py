"""What a run does about torch. Only a method that uses torch has this imported."""

import torch

from bench.runner.process.job import Job

# The first optimiser imports much of torch, which would take seconds on the method's clock.
torch.optim.SGD([torch.empty(0, requires_grad=True)])


def prepare(job: Job) -> str:
    """Set threads and start the device, before the clock runs. Gives the device's name."""
    torch.set_num_threads(job.threads)
    if job.device == "cpu" or (job.device == "auto" and not torch.cuda.is_available()):
        return "cpu"
    device = f"cuda:{job.slot % max(torch.cuda.device_count(), 1)}"
    torch.cuda.set_device(device)
    warm_up(device)
    torch.cuda.synchronize(device)
    return device


def warm_up(device: str) -> None:
    """One tiny training step: CUDA makes its context and loads cuBLAS and cuDNN only on first use."""
    images = torch.ones(2, 1, 4, 4, device=device)
    kernel = torch.ones(2, 1, 3, 3, device=device, requires_grad=True)
    maps = torch.nn.functional.conv2d(images, kernel).flatten(1)
    (maps @ maps.T).sum().backward()
    torch.optim.Adam([kernel]).step()
