"""A first stage that runs of one method can share: all that it leaves behind, as plain arrays."""

import json
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from methods.context import Arrays, Context, Labels


def pretrain(
    stage: Callable[[], None], context: Context, network: nn.Module, optimizer: Optimizer | None = None
) -> None:
    """Call `stage`, or take over its effect from a run that differs only in `Method.later_settings`.

    `network` holds every weight that it changes. Give `optimizer` if a later stage goes on with it.
    """
    if context.keep_stage is None:
        return stage()
    trained: Arrays = {}

    def train() -> Arrays:
        trained.update(_recorded(stage, context))
        trained.update(_state(network, optimizer, context))
        return trained

    kept = context.keep_stage(train)
    if not trained:
        _load_state(kept, network, optimizer, context)
        _replay(kept, context)


def _generators(context: Context) -> dict[str, torch.Generator]:
    generators = {"cpu": torch.default_generator}
    if (device := torch.device(context.device)).type == "cuda":
        index = torch.cuda.current_device() if device.index is None else device.index
        generators["cuda"] = torch.cuda.default_generators[index]
    return generators


def _state(network: nn.Module, optimizer: Optimizer | None, context: Context) -> Arrays:
    parts = {"weights": network.state_dict()}
    parts["random"] = {name: generator.get_state() for name, generator in _generators(context).items()}
    if optimizer is not None:
        parts |= {f"moments{place}": own for place, own in optimizer.state_dict()["state"].items()}
    return {
        f"{part}/{name}": value.cpu().numpy() for part, own in parts.items() for name, value in own.items()
    }


def _load_state(
    kept: Mapping[str, np.ndarray], network: nn.Module, optimizer: Optimizer | None, context: Context
) -> None:
    parts: dict[str, dict[str, Tensor]] = {}
    for key in kept:
        part, slash, name = key.partition("/")
        if slash:
            parts.setdefault(part, {})[name] = torch.from_numpy(kept[key])
    network.load_state_dict(parts.pop("weights"))
    for name, state in parts.pop("random").items():
        _generators(context)[name].set_state(state)
    if optimizer is not None:
        moments = {int(part.removeprefix("moments")): own for part, own in parts.items()}
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})


def _recorded(stage: Callable[[], None], context: Context) -> Arrays:
    """Call `stage`, and return what the context then holds and the snapshots that were taken."""
    show, places, taken = context.on_snapshot, [], []

    def note(name: str, epoch: int, labels: Labels) -> None:
        def noted() -> np.ndarray:
            taken.append(labels())
            places.append((name, epoch))
            return taken[-1]

        if show is not None:
            show(name, epoch, noted)

    context.on_snapshot = note
    stage()
    context.end_stage()
    context.on_snapshot = show
    told = [context.curves, context.warnings, context.rng.bit_generator.state, places]
    return {"context": np.array(json.dumps(told)), "snapshots": np.array(taken)}


def _replay(kept: Mapping[str, np.ndarray], context: Context) -> None:
    curves, context.warnings, context.rng.bit_generator.state, places = json.loads(kept["context"].item())
    context.curves.update({name: [tuple(point) for point in points] for name, points in curves.items()})
    if context.on_snapshot is not None:
        for (name, epoch), labels in zip(places, kept["snapshots"]):
            context.on_snapshot(name, epoch, labels.copy)
