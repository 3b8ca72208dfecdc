"""CLIP's zero-shot classifier: each image goes to the class whose prompts lie nearest to it."""

from dataclasses import replace

import numpy as np
from torch.nn.functional import normalize

from methods.base import Clustering, Context, Info, Method, Model, Task
from methods.parts.prompting import check_names, embed_texts, naming_of, open_clip_model


class ClipZeroShot(Method):
    """No training and no randomness. It is told the class names, so it is a reference row."""

    info = Info(
        name="clip_zero_shot",
        source="Radford et al., ICML 2021",
        inductive=True,
        uses_class_names=True,
        departures=(
            "Scored after the best matching of names to classes, so never below top-1 accuracy.",
            "The names and templates for GTSRB are our own wording.",
            "Uses one view, the first from a CLIP backbone, without its scaling.",
        ),
    )

    def check(self, task: Task) -> None:
        check_names(task)

    def fit(self, task: Task, context: Context) -> Clustering:
        naming = naming_of(task)
        prompts = [prompt for name in naming.class_names for prompt in naming.prompts(name)]
        embedded = embed_texts(open_clip_model(task, context), prompts, context)
        directions = normalize(embedded.unflatten(0, (task.n_clusters, -1)).sum(dim=1))
        model = {"directions": directions.cpu().numpy(), "view": np.array(naming.view)}
        details = {"class_names": naming.class_names, "templates": naming.templates}
        return Clustering(self.predict(model, task, context), model, details=details)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        # Scaled columns would no longer lie in the space of the texts. A row's length changes no argmax.
        view = replace(task.views[int(model["view"])], scalings=())
        return np.concatenate([(rows @ model["directions"].T).argmax(axis=1) for rows in view.chunks()])
