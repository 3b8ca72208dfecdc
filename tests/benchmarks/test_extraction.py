"""Images a second through DINOv2 ViT-S/14, with random weights, beside a plain timm loop."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image

from bench.data.backbones import NAMED
from bench.data.images.extraction import BATCH_ROWS, _encoded

COUNT = 32
WORK = "DINOv2 ViT-S/14, an image"


@pytest.fixture(scope="module")
def parts(device):
    backbone = NAMED["dinov2_small"]
    network = timm.create_model(backbone.architecture, img_size=224, num_classes=0).eval()
    pixels = np.random.default_rng(0).integers(256, size=(COUNT, 240, 320, 3), dtype=np.uint8)
    return list(map(Image.fromarray, pixels)), network, timm.data.create_transform(**backbone.preprocessing)


def test_ours(measure, parts, form, device):
    (images, network, transform), (name, context) = parts, form

    def extract():
        return list(_encoded(images, np.arange(COUNT), network, transform, device, name == "bfloat16"))

    target = "1.8x the plain loop" if context.precision == "bfloat16" else ""
    measure(WORK, name, extract, steps=COUNT, rounds=2, target=target)


def test_plain(measure, parts, device):
    images, network, transform = parts

    @torch.no_grad()
    def extract():
        batches = torch.stack([transform(image) for image in images]).split(BATCH_ROWS[device])
        return [network.to(device)(batch.to(device)).cpu() for batch in batches]

    measure(WORK, "plain timm", extract, steps=COUNT, rounds=2)
