"""LaFTer: a classifier learned from text alone teaches CLIP's image encoder, on unlabelled images."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from methods.base import Clustering, Context, Declined, Info, Method, Model, Task
from methods.naming import Clip, Naming
from methods.parts.prompting import check_names, embed_texts, naming_of, open_clip_model
from methods.parts.training import descend

TOKEN_RANGE = 1 / 16
WEIGHT_DECAY = 0.01
INFERENCE_ROWS = 50


class PromptedEncoder(nn.Module):
    """CLIP's vision transformer with learned tokens after its class token, and a head."""

    def __init__(self, clip: Clip, n_tokens: int, n_classes: int) -> None:
        super().__init__()
        self.visual = clip.model.visual
        if not hasattr(self.visual, "ln_pre"):
            raise Declined("needs a CLIP whose image encoder is open_clip's own vision transformer")
        width = self.visual.class_embedding.shape[-1]
        self.tokens = nn.Parameter(torch.empty(n_tokens, width).uniform_(-TOKEN_RANGE, TOKEN_RANGE))
        self.head = nn.Linear(self.visual.output_dim, n_classes, bias=False)
        for layer in self.visual.modules():
            if isinstance(layer, nn.LayerNorm):
                layer.requires_grad_(True)

    def tuned(self) -> dict[str, nn.Parameter]:
        """The head, the tokens and the layer norms."""
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def forward(self, images: Tensor) -> Tensor:
        with self.visual.ln_pre.register_forward_hook(self._insert_tokens):
            return self.head(self.visual(images))

    def _insert_tokens(self, layer: nn.Module, inputs: Any, sequence: Tensor) -> Tensor:
        tokens = self.tokens.to(sequence.dtype).expand(len(sequence), -1, -1)
        return torch.cat([sequence[:, :1], tokens, sequence[:, 1:]], dim=1)


def strong_augmentation(preprocessing: dict[str, Any], device: str) -> Callable[[Any], Tensor]:
    """From a PIL image; the work is done on the device."""
    from torchvision.transforms import v2

    steps = v2.Compose(
        [
            v2.RandomResizedCrop(preprocessing["size"], scale=(0.2, 1.0)),
            v2.RandomHorizontalFlip(),
            v2.ToDtype(torch.float32, scale=True),
            v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.4, 0.1)], p=0.8),
            v2.RandomGrayscale(p=0.2),
            v2.GaussianBlur(13, sigma=(0.1, 2.0)),
            v2.Normalize(preprocessing["mean"], preprocessing["std"]),
        ]
    )
    return lambda image: steps(v2.functional.pil_to_tensor(image).to(device))


def read_images(naming: Naming, clip: Clip, rows: Iterable[int], device: str) -> tuple[list[Any], Tensor]:
    """As they are, and prepared as CLIP expects."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        images = list(pool.map(naming.image, rows))
        return images, torch.stack(list(pool.map(clip.transform, images))).to(device)


class Lafter(Method):
    """It is told the class names and tunes the backbone, so it is a reference row."""

    info = Info(
        name="lafter",
        source="Mirza, Karlinsky, Lin, Kozinski, Possegger, Feris and Bischof, NeurIPS 2023",
        inductive=True,
        uses_class_names=True,
        departures=(
            "The last epoch counts; the authors report the epoch with the best test accuracy.",
            "The authors' sentences by a language model are not shipped. Without descriptions of your own "
            "the text stage learns from the templates alone, and the run carries a warning.",
            "400 text steps for all data; the authors take 400 to 600, by data set.",
            "Scored after the best matching of names to classes, so never below top-1 accuracy.",
            "Tunes the backbone of the first CLIP view; the authors use ViT-B/32.",
        ),
    )
    quick = {"epochs": 2}

    text_steps: int = Field(default=400, ge=1, description="Full-batch steps of the head on text embeddings.")
    text_noise: float = Field(default=0.1, ge=0, description="Deviation of the noise on text embeddings.")
    epochs: int = Field(default=50, ge=1, description="Passes over the images.")
    batch_size: int = Field(default=50, ge=1, description="Images in a step.")
    lr: float = Field(default=5e-4, gt=0, description="AdamW's rate in both stages.")
    n_tokens: int = Field(default=50, ge=0, description="Learned tokens at the image encoder's input.")
    smoothing: float = Field(default=0.1, ge=0, lt=1, description="Label smoothing in both stages.")

    def check(self, task: Task) -> None:
        check_names(task)
        _check_images(task)

    def fit(self, task: Task, context: Context) -> Clustering:
        naming, clip = naming_of(task), open_clip_model(task, context)
        network = PromptedEncoder(clip, self.n_tokens, task.n_clusters).to(context.device)
        self.learn_from_text(network.head, clip, naming, context)
        self.learn_from_images(network, clip, task, context)
        model = {name: value.detach().cpu().numpy() for name, value in network.tuned().items()}
        details = {"class_names": naming.class_names, "templates": naming.templates}
        return Clustering(_labels(network, clip, task, context), model, details=details)

    def learn_from_text(self, head: nn.Linear, clip: Clip, naming: Naming, context: Context) -> None:
        if not naming.descriptions:
            context.warn("no descriptions of the classes (--prompts): learned from the templates alone")
        descriptions = naming.descriptions or [()] * len(naming.class_names)
        by_class = [[*naming.prompts(name), *more] for name, more in zip(naming.class_names, descriptions)]
        texts = embed_texts(clip, [text for own in by_class for text in own], context)
        classes = torch.tensor([k for k, own in enumerate(by_class) for _ in own], device=context.device)
        optimizer = self._optimizer(dict(head.named_parameters()))
        for _ in context.epochs(self.text_steps, "text"):
            scores = head(texts + self.text_noise * torch.randn_like(texts))
            context.log(
                loss=descend(optimizer, cross_entropy(scores, classes, label_smoothing=self.smoothing))
            )

    def learn_from_images(self, network: PromptedEncoder, clip: Clip, task: Task, context: Context) -> None:
        teacher_head = network.head.weight.detach().clone()
        strong = strong_augmentation(network.visual.preprocess_cfg, context.device)
        optimizer = self._optimizer(network.tuned())
        for _ in context.epochs(self.epochs, "images", lambda: _labels(network, clip, task, context)):
            losses = []
            for rows in torch.randperm(task.n_samples).split(self.batch_size):
                images, plain = read_images(naming_of(task), clip, rows.tolist(), context.device)
                altered = torch.stack([strong(image) for image in images])
                with context.autocast():
                    # The teacher has no tokens, but it shares the layer norms that are being tuned.
                    with torch.no_grad():
                        guesses = (normalize(network.visual(plain)) @ teacher_head.T).argmax(dim=1)
                    loss = cross_entropy(network(altered), guesses, label_smoothing=self.smoothing)
                losses.append(descend(optimizer, loss))
            context.log(loss=torch.stack(losses).mean())

    def _optimizer(self, parameters: dict[str, nn.Parameter]) -> torch.optim.AdamW:
        groups = [
            {"params": [value], "weight_decay": 0.0 if name.endswith("bias") else WEIGHT_DECAY}
            for name, value in parameters.items()
        ]
        return torch.optim.AdamW(groups, lr=self.lr)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        _check_images(task)
        with context.compiling():
            clip = naming_of(task).load_clip()
        clip.model.requires_grad_(False)
        network = PromptedEncoder(clip, len(model["tokens"]), len(model["head.weight"]))
        for name, value in network.tuned().items():
            value.data = torch.tensor(model[name])
        return _labels(network.to(context.device), clip, task, context)


def _check_images(task: Task) -> None:
    if naming_of(task).images is None:
        raise Declined("needs the images themselves, and this data set has only their saved features")


@torch.no_grad()
def _labels(network: PromptedEncoder, clip: Clip, task: Task, context: Context) -> np.ndarray:
    labels = []
    for rows in torch.arange(task.n_samples).split(INFERENCE_ROWS):
        _, plain = read_images(naming_of(task), clip, rows.tolist(), context.device)
        labels.append(network(plain).argmax(dim=1).cpu().numpy())
    return np.concatenate(labels)
