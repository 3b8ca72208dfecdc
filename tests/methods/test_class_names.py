"""The contract of the methods that are told class names, on a tiny CLIP trained here."""

import copy
import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from bench.applied.prediction import predict
from bench.data.loading import load
from bench.errors import InputError
from bench.runner.coordinator import execute
from bench.runner.plan.grid import Grid, plan
from bench.runner.process.resources import Resources
from methods.base import Context, Declined, Task
from methods.catalogue import catalogue
from methods.clip_zero_shot import ClipZeroShot
from methods.lafter import Lafter, PromptedEncoder, strong_augmentation
from tests.tiny_clip import trained_clip, write_discs

pytestmark = pytest.mark.slow

NAMES = [name for name, entry in catalogue().items() if entry.info.uses_class_names]
each_method = pytest.mark.parametrize("name", NAMES)
SHORT = {"lafter": {"text_steps": 40, "epochs": 2, "lr": 0.01, "n_tokens": 2, "batch_size": 12}}


@pytest.fixture(scope="module")
def clip_folder(tmp_path_factory):
    return trained_clip(tmp_path_factory)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_discs(tmp_path_factory.mktemp("discs"))


@pytest.fixture(scope="module")
def data(photos, clip_folder):
    return load(photos, views=[str(clip_folder)])


@pytest.fixture(scope="module")
def task_of(data):
    """Tasks that copy one loaded model and share its tokenizer, which is slow to build."""
    clip = data.train.naming.load_clip()
    tokenizer = clip.tokenizer()

    def fresh():
        return replace(clip, model=copy.deepcopy(clip.model), tokenizer=lambda: tokenizer)

    def task_of(data, **changes):
        return Task(data.train.views, 3, replace(data.train.naming, **{"load_clip": fresh, **changes}))

    return task_of


def short(name, **settings):
    return catalogue()[name].load()(**{**SHORT.get(name, {}), **settings})


def outcome(method, task, **options):
    result = method.run(task, Context(**options))
    return [part.tobytes() for part in (result.labels, *result.model.values())]


@each_method
def test_the_declaration_is_complete(name):
    cls = catalogue()[name].load()

    assert cls.info == catalogue()[name].info
    assert all(field.description for field in cls.model_fields.values())
    assert cls.at_effort("quick").model_dump() == {**cls().model_dump(), **cls.quick}


@each_method
def test_each_shuffled_row_goes_to_the_cluster_of_its_name(name, data, task_of):
    order = np.random.default_rng(0).permutation(24)

    result = short(name).run(task_of(data).take(order), Context())

    assert result.details["class_names"] == ("blue sky", "lime", "tomato")
    np.testing.assert_array_equal(result.labels, data.train.labels[order])


@each_method
def test_the_names_decide_the_clusters(name, data, task_of):
    result = short(name).run(task_of(data, class_names=("tomato", "blue sky", "lime")), Context())

    np.testing.assert_array_equal(result.labels, (data.train.labels + 1) % 3)


@each_method
def test_filing_images_under_the_wrong_class_changes_nothing(
    name, data, photos, clip_folder, task_of, tmp_path
):
    misfiled = shutil.copytree(photos, tmp_path / "misfiled")
    for number in range(4):
        (misfiled / "lime" / f"l{number}.png").rename(misfiled / "blue_sky" / f"l{number}.png")
    other = load(misfiled, views=[str(clip_folder)])

    assert other.train.labels.tolist() != data.train.labels.tolist()
    assert outcome(short(name), task_of(other)) == outcome(short(name), task_of(data))
    assert not getattr(task_of(other).naming.image(0), "filename", None)


@each_method
def test_a_seed_fixes_the_result_whatever_ran_in_between(name, data, task_of):
    first = outcome(short(name), task_of(data))
    outcome(short(name), task_of(data), seed=1)

    assert outcome(short(name), task_of(data)) == first


def test_lafters_snapshots_change_no_result(data, task_of):
    taken = []
    found = outcome(short("lafter"), task_of(data), on_snapshot=lambda *place: taken.append(place[2]()))

    assert found == outcome(short("lafter"), task_of(data))
    assert len(taken) == 2 and taken[-1].tobytes() == found[0]


@each_method
def test_a_stored_model_assigns_new_images_that_come_without_names(
    name, data, clip_folder, task_of, tmp_path
):
    stored = io.BytesIO()
    np.savez(stored, allow_pickle=False, **short(name).run(task_of(data), Context()).model)
    stored.seek(0)
    new = load(write_discs(tmp_path, each=2, seed=5), views=[str(clip_folder)], labels="none")

    assigned = short(name).assign(dict(np.load(stored)), task_of(new), Context())

    assert new.train.naming.class_names == ()
    assert assigned.tolist() == [0, 0, 1, 1, 2, 2]


@each_method
def test_what_is_lacking_is_the_reason_for_declining(name, data, photos, clip_folder, task_of, tmp_path):
    numbered = load(photos, views=[str(clip_folder)], labels=np.arange(24) % 3)
    without_clip = load(photos, views=["pixels"]).train
    damaged = shutil.copytree(clip_folder, tmp_path / "damaged")
    loaded = load(photos, views=[str(damaged)]).train
    (damaged / "open_clip_model.safetensors").unlink()
    cases = {
        "needs class names: ": task_of(numbered),
        "CLIP backbone": Task(without_clip.views, 3, without_clip.naming),
        "3 class names, not 5": replace(task_of(data), n_clusters=5),
        "cannot load the backbone": Task(loaded.views, 3, loaded.naming),
    }
    for reason, task in cases.items():
        with pytest.raises(Declined, match=reason):
            short(name).run(task, Context())


def test_both_run_from_a_folder_to_stored_scores_and_then_assign_new_images(photos, clip_folder, tmp_path):
    settings = {f"lafter.{key}": value for key, value in SHORT["lafter"].items()}
    grid = Grid(NAMES, [photos], data_options={"views": [str(clip_folder)]}, seeds=1, settings=settings)
    results = tmp_path / "results"

    records = [done.record for done in execute(plan(grid).runs, Resources(results, 1, 1, mirrored=False))]
    assigned = predict(write_discs(tmp_path / "new", each=1, seed=5), results)

    assert [(each.status, each.acc, each.uses_class_names) for each in records] == [("ok", 1, True)] * 2
    assert assigned.cluster.tolist() == [0, 1, 2] * 2


def test_zero_shot_agrees_with_open_clips_own_classifier(data, task_of):
    from open_clip import build_zero_shot_classifier

    task = task_of(data, templates=("a photo of a {}.", "a round {}."))
    clip, naming = task.naming.load_clip(), task.naming
    expected = build_zero_shot_classifier(clip.model, clip.tokenizer(), naming.class_names, naming.templates)

    result = ClipZeroShot().run(task, Context())

    np.testing.assert_allclose(result.model["directions"], expected.T, atol=1e-6)


def test_zero_shot_reads_the_clip_view_unscaled_and_says_that_it_leaves_the_others(
    photos, clip_folder, task_of
):
    data, context = load(photos, views=["pixels", str(clip_folder)], scaling="minmax"), Context()

    result = ClipZeroShot().run(task_of(data, images=None), context)

    np.testing.assert_array_equal(result.labels, data.train.labels)
    assert context.warnings == ["uses only the view tiny_clip"]


def test_lafter_declines_saved_features(data, task_of):
    with pytest.raises(Declined, match="needs the images"):
        Lafter().check(task_of(data, images=None))


def test_lafters_tokens_enter_after_the_class_token_and_the_first_norm(data, task_of):
    network = PromptedEncoder(task_of(data).naming.load_clip(), 5, 3)
    visual, images = network.visual, torch.randn(2, 3, 16, 16)
    plain = visual(images)

    patches = visual.conv1(images).flatten(2).transpose(1, 2)
    sequence = torch.cat([visual.class_embedding.expand(2, 1, -1), patches], 1)
    sequence = visual.ln_pre(sequence + visual.positional_embedding)
    sequence = torch.cat([sequence[:, :1], network.tokens.expand(2, -1, -1), sequence[:, 1:]], 1)
    expected = visual.ln_post(visual.transformer(sequence)[:, 0]) @ visual.proj @ network.head.weight.T

    torch.testing.assert_close(network(images), expected)
    torch.testing.assert_close(visual(images), plain)


def test_lafters_text_loss_is_smoothed_cross_entropy_over_prompts_and_descriptions(data, task_of):
    naming = task_of(data, descriptions=((), ("a sour fruit", "it is green"), ())).naming
    clip, head, context = naming.load_clip(), torch.nn.Linear(16, 3, bias=False), Context()
    texts = [
        "a photo of a blue sky.",
        "a photo of a lime.",
        "a sour fruit",
        "it is green",
        "a photo of a tomato.",
    ]
    with torch.no_grad():
        logs = head(clip.model.encode_text(clip.tokenizer()(texts), normalize=True)).log_softmax(1)
    expected = (-0.9 * logs[range(5), [0, 1, 1, 1, 2]] - 0.1 / 3 * logs.sum(1)).mean()

    Lafter(text_steps=1, text_noise=0).learn_from_text(head, clip, naming, context)

    assert context.curves["text/loss"] == [(0, pytest.approx(float(expected)))]
    assert not context.warnings


def test_lafters_image_loss_teaches_altered_images_the_guesses_made_without_tokens(data, task_of):
    task, context = task_of(data), Context()
    clip = task.naming.load_clip()
    torch.manual_seed(0)
    network, alter = PromptedEncoder(clip, 2, 3), strong_augmentation(clip.model.visual.preprocess_cfg, "cpu")
    torch.nn.init.normal_(network.head.weight)
    with torch.random.fork_rng([]), torch.no_grad():
        images = [task.naming.image(row) for row in torch.randperm(24).tolist()]
        guesses = network.head(clip.model.encode_image(torch.stack([*map(clip.transform, images)]))).argmax(1)
        logs = network(torch.stack([*map(alter, images)])).log_softmax(1)
    expected = (-0.9 * logs[range(24), guesses] - 0.1 / 3 * logs.sum(1)).mean()

    Lafter(epochs=1).learn_from_images(network, clip, task, context)

    assert context.curves["images/loss"] == [(0, pytest.approx(float(expected), rel=1e-5))]


def test_lafters_first_losses_are_the_stored_ones(data, task_of):
    # The trained CLIP differs by processor, so its weights are drawn afresh.
    clip, context = task_of(data).naming.load_clip(), Context()
    torch.manual_seed(0)
    for _, value in sorted(clip.model.named_parameters()):
        torch.nn.init.uniform_(value, -0.5, 0.5)

    short("lafter", text_steps=3).run(task_of(data, load_clip=lambda: clip), context)

    losses = [loss for curve in context.curves.values() for _, loss in curve]
    assert losses == pytest.approx([1.099779, 1.106061, 1.08265, 0.816129, 0.506384], rel=1e-3)


def test_lafter_tunes_the_head_the_tokens_and_the_layer_norms_alone(data, task_of):
    clip = task_of(data).naming.load_clip()
    before = copy.deepcopy(clip.model.state_dict())

    model = short("lafter").run(task_of(data, load_clip=lambda: clip), Context()).model

    changed = {name for name, value in clip.model.state_dict().items() if not value.equal(before[name])}
    assert changed == {name for name in before if name.startswith("visual.") and ".ln_" in name}
    assert set(model) == changed | {"tokens", "head.weight"}


@pytest.mark.parametrize("setting", Lafter.model_fields)
def test_every_setting_of_lafter_has_an_effect(setting, data, task_of):
    usual, task = short("lafter", text_steps=4), task_of(data).take(np.arange(0, 24, 2))
    value = getattr(usual, setting)
    changed = usual.model_copy(update={setting: type(value)(value / 2)})

    assert outcome(changed, task) != outcome(usual, task)


def test_a_prompts_file_names_the_classes_of_unlabelled_images_and_is_part_of_the_data(
    photos, clip_folder, task_of, tmp_path
):
    path = tmp_path / "prompts.toml"
    path.write_text(
        'classes = ["tomato", "lime", "blue_sky"]\ntemplates = ["a round {}."]\n'
        '[descriptions]\n"Blue sky" = ["a blue sky"]\n'
    )
    options = {"views": [str(clip_folder)], "labels": "none"}

    data = load(photos, prompts=path, **options)

    assert data.train.naming.descriptions == ((), (), ("a blue sky",))
    assert ClipZeroShot().run(task_of(data), Context()).labels.tolist() == [2] * 8 + [1] * 8 + [0] * 8
    assert data.digest != load(photos, **options).digest
    assert "--prompts has no effect" in " ".join(load(photos, views=["pixels"], prompts=path).warnings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('templates = ["a photo"]', "has no {} for the class name"),
        ('classes = ["a_b", "A b"]', "same name"),
        ('clases = ["a"]', "did you mean classes"),
        ('[descriptions]\ntomatoe = ["red"]', "did you mean tomato"),
    ],
)
def test_a_faulty_prompts_file_is_refused(text, message, photos, clip_folder, tmp_path):
    (tmp_path / "prompts.toml").write_text(text)

    with pytest.raises(InputError, match=message):
        load(photos, views=[str(clip_folder)], prompts=tmp_path / "prompts.toml")
