"""Transfer learning, from classical and from quantum backbones."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from safetensors.torch import save_file
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from torch import nn

import ketlearn as kl
from examples.transfer import compute_spiral_accuracy, evaluate_digit_transfer
from ketlearn.deep import SampledConv, UnitaryNetwork
from ketlearn.torch import QuantumConv2d
from ketlearn.transfer import TransferClassifier
from ketlearn.variational import VariationalClassifier
from tests.support.paths import ROOT


class MeanColorBackbone(nn.Module):
    """A backbone that returns the mean color of each quadrant, and counts the images that it processes."""

    image_count = 0

    def forward(self, images):
        # The cache's fingerprint probes are noise, whereas the test images are uniform.
        MeanColorBackbone.image_count += int((images.std((2, 3)) < 0.1).all(1).sum())
        return nn.functional.adaptive_avg_pool2d(images, 2)


@pytest.fixture
def image_directory(tmp_path):
    for color in ("red", "blue"):
        (tmp_path / "photos" / color).mkdir(parents=True)
        for index in range(10):
            image = Image.new("RGB", (3 + 9 * index, 60 - 5 * index), color).point(
                lambda x, index=index: x * (0.5 + index / 20)
            )
            image.save(tmp_path / "photos" / color / f"{index}.PNG")
    (tmp_path / "photos" / "red" / "._0.png").write_text("a resource fork")
    return tmp_path / "photos"


def test_pretrained_backbone_classifies_clothing_photos(external_data_directory, tmp_path, monkeypatch):
    """Run the manual's example, which requires the external photos."""
    data, namespace = external_data_directory / "clothing", {}
    paths = [str(path) for path in sorted(data.glob("test/*/*"))[::40]]
    # The hub's client overflows on a timeout of over 24 days, which an environment may set to mean "never".
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 600)
    monkeypatch.chdir(tmp_path)
    Path("photos").symlink_to(data)
    shutil.copy(paths[0], "new.jpg")
    page = (ROOT / "docs/deep.md").read_text("utf-8")
    exec(page.split("```py\n")[1].split("```")[0], namespace)
    model = namespace["model"]
    assert namespace["accuracy"] >= 0.97
    assert (
        TransferClassifier(head="classical", random_state=0).fit("photos/train").score("photos/test") >= 0.97
    )
    code = "import sys, ketlearn; print(ketlearn.load(sys.argv[1]).predict(sys.argv[2:]).tolist())"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    output = subprocess.check_output(
        [sys.executable, "-c", code, "photos.safetensors", *paths], env=offline, text=True
    )
    assert output.strip() == str(model.predict(paths).tolist())


def test_backbone_loads_local_weight_file(image_directory, tmp_path):
    module, path = timm.create_model("test_resnet", num_classes=7), tmp_path / "test_resnet.safetensors"
    save_file(module.state_dict(), path)
    module.reset_classifier(0)
    models = [
        TransferClassifier(path),
        TransferClassifier("test_resnet", weights=path),
        TransferClassifier(module),
    ]
    first, *other_results = (
        model.fit(image_directory).transform([image_directory / "red" / "1.PNG"]) for model in models
    )
    assert_array_equal(other_results, [first, first])
    path.write_bytes(b"damaged")
    with pytest.raises(OSError, match=r"could not be read from .*test_resnet\.safetensors"):
        models[0].fit(image_directory)
    assert_array_equal(models[0].transform([image_directory / "red" / "1.PNG"]), first)


@pytest.mark.parametrize(("suffix", "save"), [(".safetensors", save_file), (".pth", torch.save)])
def test_local_weights_load_into_model_that_is_published_as_npz(image_directory, tmp_path, suffix, save):
    name, images = "vit_tiny_patch16_224", [image_directory / "red" / "1.PNG"]
    module, path = timm.create_model(name, num_classes=0), tmp_path / f"{name}{suffix}"
    assert module.pretrained_cfg["custom_load"]
    save(module.state_dict(), path)
    actual, expected = (
        TransferClassifier(backbone_source).fit(image_directory).transform(images)
        for backbone_source in (path, module)
    )
    assert_array_equal(actual, expected)


def test_weight_download_failure_names_model(image_directory, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(OSError, match="weights of resnet18 could not be fetched"):
        TransferClassifier("resnet18").fit(image_directory)


def test_unreadable_image_is_reported_and_cached_features_are_reused(image_directory):
    last, MeanColorBackbone.image_count = image_directory / "red" / "9.PNG", 0
    last.write_bytes(last.read_bytes()[:60])
    model = TransferClassifier(MeanColorBackbone(), random_state=0)
    with pytest.raises(kl.DataError, match=r"cannot read the image .*9\.PNG"):
        model.fit(image_directory)
    shutil.copy(image_directory / "red" / "8.PNG", last)
    assert model.fit(image_directory).score(image_directory) == 1
    assert MeanColorBackbone.image_count == 20


def test_image_modes_and_exif_orientation_are_normalized(image_directory, tmp_path):
    gray = np.repeat([[255, 200], [100, 0]], 150, 0).repeat(200, 1).astype(np.uint8)
    gray_image, exif, transparent = (
        Image.fromarray(gray),
        Image.Exif(),
        Image.fromarray(np.dstack([gray * (gray < 255)] * 3 + [255 * (gray < 255)]).astype(np.uint8)),
    )
    exif[0x0112] = 6
    gray_image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "rotated.png", exif=exif)
    others = {
        "grey.png": gray_image,
        "alpha.png": transparent,
        "16_bit.png": Image.fromarray(gray * np.uint16(257)),
        "cmyk.tif": gray_image.convert("CMYK"),
        "palette.gif": gray_image,
    }
    for name, image in others.items():
        image.save(tmp_path / name)
    features = (
        TransferClassifier(MeanColorBackbone())
        .fit(image_directory)
        .transform([gray_image.convert("RGB"), *(tmp_path / name for name in [*others, "rotated.png"])])
    )
    assert_allclose(features, np.tile(features[0], (7, 1)), atol=1e-6)


def test_custom_module_accepts_arrays_and_is_required_by_load(tmp_path):
    X, y = load_iris(return_X_y=True)
    torch.manual_seed(0)
    module, untrained_module = (nn.Sequential(nn.Linear(4, 9), nn.Dropout(), nn.Tanh()) for _ in range(2))
    model = TransferClassifier(module, random_state=0).fit(X, y)
    assert module.training
    assert model.score(X, y) > 0.9
    model.save(tmp_path / "model")
    with pytest.raises(kl.ModelFileError, match="backbone="):
        kl.load(tmp_path / "model")
    assert_array_equal(
        TransferClassifier.load(tmp_path / "model", untrained_module).predict_proba(X), model.predict_proba(X)
    )


def test_dressed_circuit_learns_spirals():
    assert compute_spiral_accuracy(9) >= 0.97


def test_dressed_circuit_without_layers_gives_negative_sine():
    X, y = load_iris(return_X_y=True)
    backbone = VariationalClassifier(architecture="dressed", max_iter=1).fit(X, y)
    features = TransferClassifier(backbone, "classical", cut=1).fit(X, y).transform(X)
    assert_allclose(features[:, 2::3], -np.sin(np.pi / 2 * np.tanh(backbone.encode(X))), atol=1e-12)


def test_trained_quantum_backbone_improves_both_heads():
    runs = [evaluate_digit_transfer(seed) for seed in range(5)]
    for head in ("classical", "quantum"):
        assert np.mean([run[head, "backbone"] - run[head, "none"] for run in runs]) > 0.03


@pytest.mark.parametrize("head", ["classical", "quantum"])
def test_quantum_backbone_accepts_states_and_is_saved(head, tmp_path):
    X, y = load_iris(return_X_y=True)
    states = kl.States(X / np.linalg.norm(X, axis=1, keepdims=True))
    model = TransferClassifier(
        VariationalClassifier(random_state=0).fit(states, y == 1), head, cut=-1, random_state=0
    )
    assert cross_val_score(model, states, y, cv=2).mean() > 0.85
    model.fit(states, y).save(tmp_path / "model")
    loaded_model = kl.load(tmp_path / "model")
    assert_array_equal(loaded_model.predict_proba(states), model.predict_proba(states))
    assert (loaded_model.cut, loaded_model.resources_) == (3, model.resources_)


def test_without_torch_error_names_extra():
    code = """if True:
        import sys, sklearn
        sys.modules["torch"] = sys.modules["timm"] = None
        import ketlearn as kl
        for call in (lambda: kl.torch, lambda: kl.transfer.TransferClassifier().fit(["a.png"], [0])):
            try:
                call()
            except ImportError as error:
                print(error)
    """
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert [line.split()[-1] for line in lines] == ["'ketlearn[torch]'", "'ketlearn[transfer]'"]


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (TransferClassifier("no_such_net"), ["a", "b"], "timm.list_models"),
        (TransferClassifier(MeanColorBackbone()), ["absent.png", "b"], "cannot read the image absent.png"),
        (TransferClassifier(MeanColorBackbone(), "mixed"), ["a", "b"], "head of TransferClassifier must be"),
        (TransferClassifier(MeanColorBackbone(), cut=1), ["a", "b"], "cut must be None"),
        (TransferClassifier(kl.Circuit(1).h(0), cut=2), kl.States(np.eye(2)), "at most 1 layers"),
        (TransferClassifier(), ["a"], "a label for each"),
    ],
)
def test_invalid_input_error_names_cause(model, X, message):
    with pytest.raises(kl.KetlearnError, match=message):
        model.fit(X, [0, 1])


class ScalingModule(nn.Module):
    """A backbone or preprocessor with a non-parameter attribute."""

    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        return self.factor * (x if torch.is_tensor(x) else torch.tensor(x.getpixel((0, 0))).float())


def test_feature_cache_is_invalidated_by_attribute_change(image_directory):
    paths, preprocess = [image_directory / "red" / "1.PNG"], ScalingModule(1)
    unscaled, doubled = (
        TransferClassifier(ScalingModule(k), preprocess=preprocess).fit(image_directory) for k in (1, 2)
    )
    first = unscaled.transform(paths)
    assert_array_equal(doubled.transform(paths), 2 * first)
    preprocess.factor = 3
    assert_array_equal(unscaled.fit(image_directory).transform(paths), 3 * first)


@pytest.mark.parametrize("reader", ["preprocess", "forward", "forward after preprocess"])
def test_feature_cache_is_invalidated_by_closure_change(image_directory, reader):
    factors, paths = dict.fromkeys(["preprocess", "forward"], 1), [image_directory / "red" / "1.PNG"]

    class Module(nn.Module):
        def forward(self, images):
            return factors["forward"] * images.mean((2, 3))

    def preprocess(image):
        return factors["preprocess"] * torch.tensor(image.getpixel((0, 0))).float()[:, None, None]

    model = TransferClassifier(Module(), "classical", preprocess=None if reader == "forward" else preprocess)
    original_features = model.fit(image_directory).transform(paths)
    factors[reader.split()[0]] = 2
    assert_allclose(model.transform(paths), 2 * original_features, rtol=1e-6)
    assert_allclose(model.fit(image_directory).transform(paths), 2 * original_features, rtol=1e-6)


def test_backbone_works_when_fingerprint_probes_fail(image_directory):
    class Module(nn.Module):
        def forward(self, pixels):
            assert pixels.min() >= 0
            return pixels

    model = TransferClassifier(Module(), "classical", preprocess=ScalingModule(1))
    assert model.fit(image_directory).score(image_directory) == 1


def test_loaded_model_refits_with_saved_backbone_weights(image_directory, tmp_path):
    save_file(timm.create_model("test_resnet").state_dict(), tmp_path / "test_resnet.safetensors")
    model, paths = (
        TransferClassifier(tmp_path / "test_resnet.safetensors"),
        [image_directory / "red" / "1.PNG"],
    )
    model.fit(image_directory).save(tmp_path / "model")
    assert_allclose(
        kl.load(tmp_path / "model").fit(image_directory).transform(paths), model.transform(paths), atol=1e-5
    )


@pytest.mark.parametrize(("mode", "level"), [("F", 0.4), ("I", 102), ("I", 102 * 257)])
def test_32_bit_image_modes_are_rescaled(image_directory, mode, level):
    images = [Image.new(mode, (9, 9), level), Image.new("L", (9, 9), 102)]
    assert_array_equal(*TransferClassifier(MeanColorBackbone()).fit(image_directory).transform(images))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([np.ones(2), None], "row 1 of X"),
        ([np.ones(2), np.nan], "row 1 of X"),
        ([np.ones(2), np.ones(3)], "one shape"),
        (np.ones((2, 3)), r"failed on inputs of shape \(3,\)"),
        ("ab", "with y, X must be a list"),
    ],
)
def test_incompatible_backbone_inputs_are_rejected(X, message):
    with pytest.raises(kl.DataError, match=message):
        TransferClassifier(nn.Linear(2, 2)).fit(X, [0, 1])


def test_convolution_output_supports_in_place_operations():
    network = nn.Sequential(QuantumConv2d(1, 2, 3), nn.Dropout(inplace=True))
    network(torch.rand(2, 1, 6, 6)).sum().backward()
    assert network[0].weight.grad.isfinite().all()


def test_deep_models_reject_invalid_input():
    states = np.eye(2)
    network = UnitaryNetwork([[0]], [0], random_state=np.random.RandomState(0), n_jobs=-2).fit(states, states)
    for call, message in [
        (lambda: network.score(states, 3 * states), "unit vector"),
        (lambda: UnitaryNetwork([0, 1], [0]).fit(states, states), "list of wires"),
        (lambda: SampledConv(padding="same"), "an integer or a pair"),
    ]:
        with pytest.raises(kl.InvalidArgumentError, match=message):
            call()
