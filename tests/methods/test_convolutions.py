import math

import pytest
import torch
import torch.nn.functional as F

from methods.parts.convolutions import ConvDecoder, ConvEncoder

SHAPES = [(1, 32, 32), (3, 28, 28), (2, 8, 8), (1, 5, 19), (1, 1, 1)]


def values_and_gradients(network, outputs):
    direction = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0))
    return outputs, *torch.autograd.grad(outputs, [*network.parameters()], direction)


def layer_by_layer(network, inputs):
    _, height, width = network.shape
    multiple = 2 ** len(network.layers)
    if isinstance(network, ConvEncoder):
        maps = F.pad(inputs.unflatten(1, network.shape), (0, -width % multiple, 0, -height % multiple))
        for layer in network.layers:
            maps = layer(maps).relu()
        return maps.flatten(1)
    maps = inputs.unflatten(1, (-1, math.ceil(height / multiple), math.ceil(width / multiple)))
    for layer in network.layers[:-1]:
        maps = layer(maps).relu()
    return network.layers[-1](maps)[:, :, :height, :width].flatten(1)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("kind", [ConvEncoder, ConvDecoder])
def test_values_and_gradients_are_those_of_torchs_layers(kind, shape):
    torch.manual_seed(0)
    network = kind(shape, channels=4)
    inputs = torch.randn(7, math.prod(shape) if kind is ConvEncoder else network.width)

    tuned = values_and_gradients(network, network(inputs))
    plain = values_and_gradients(network, layer_by_layer(network, inputs))

    for ours, theirs in zip(tuned, plain):
        assert (ours - theirs).norm() <= 1e-4 * theirs.norm()


@pytest.mark.parametrize("shape", [*SHAPES, (3, 64, 40)], ids=str)
def test_the_decoder_returns_images_of_the_encoders_shape(shape):
    rows = torch.rand(2, *shape).flatten(1)

    assert ConvDecoder(shape, 2)(ConvEncoder(shape, 2)(rows)).shape == rows.shape
