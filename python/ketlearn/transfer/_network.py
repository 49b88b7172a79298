"""A classical network as a backbone."""

import copy
from collections import OrderedDict
from collections.abc import Hashable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load, save
from timm.data import create_transform, resolve_model_data_config  # type: ignore[attr-defined]
from tqdm.auto import tqdm

from ketlearn.errors import DataError, InvalidArgumentError, ModelFileError
from ketlearn.transfer._fingerprint import compute_fingerprint
from ketlearn.transfer._images import get_file_key, load_image

BATCH_SIZE = 16

#: The features of the most recent image files, by module key and input key. A hyperparameter search, or a fit
#: that is retried after an error, reuses them.
_CACHE: OrderedDict[Hashable, NDArray[np.float32]] = OrderedDict()
_MAX_CACHED_VALUES = 2**27


class NetworkBackbone:
    """A frozen module with its preprocessing. ``name`` is set for a timm model, which can be rebuilt."""

    def __init__(
        self,
        module: torch.nn.Module,
        name: str | None,
        config: dict[str, Any],
        preprocess: Any,
        own_weights: bool,
    ) -> None:
        self.module, self.name, self.config, self.preprocess = (
            module.eval().requires_grad_(False),
            name,
            config,
            preprocess,
        )
        self.own_weights = own_weights
        self._key = compute_fingerprint((module, config))

    def serialize(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Return the settings and the binary parts for a model file."""
        settings = {
            "name": self.name,
            "config": self.config,
            "own_preprocessing": self.preprocess is not None,
            "own_weights": self.own_weights,
        }
        return settings, {"backbone": self._serialize_weights()}

    def compute_features(self, X: Any, *, states: bool, progress: bool | None) -> NDArray[np.float32]:
        """Return a row of features for each image, or for each array entry without preprocessing."""
        if isinstance(X, str | PathLike | Image.Image) or not hasattr(X, "__len__") or not len(X):
            raise DataError(f"X must be a list of one or more images; got {X!r:.200}")
        items = list(X.to_numpy() if hasattr(X, "to_numpy") else X)
        file_keys = [get_file_key(item) if isinstance(item, str | PathLike) else None for item in items]
        transform = self.preprocess or create_transform(**self.config)
        get_module_key = cache(self._compute_module_key)
        rows: dict[int, NDArray[np.float32]] = {}
        pending: dict[int, tuple[Hashable, torch.Tensor]] = {}
        with tqdm(
            enumerate(zip(items, file_keys, strict=True)),
            total=len(items),
            unit="image",
            leave=False,
            delay=0 if progress else 1,
            disable=None if progress is None else not progress,
        ) as entries:
            for index, (item, file_key) in entries:
                key: Hashable = None
                tensor = None
                if file_key is not None and self.preprocess is None:
                    key = get_module_key(tuple(self.config["input_size"])), file_key
                elif file_key is not None:
                    # The caller's function may read any variable, so only its result identifies the input.
                    tensor = _to_tensor(index, item, transform)
                    key = get_module_key(tensor.shape), compute_fingerprint(tensor)
                if key in _CACHE:
                    rows[index] = _CACHE[key]
                else:
                    pending[index] = key, _to_tensor(index, item, transform) if tensor is None else tensor
                if pending and (len(pending) == BATCH_SIZE or index == len(items) - 1):
                    rows.update(zip(pending, self._run_and_cache(list(pending.values())), strict=True))
                    pending.clear()
        return np.stack([rows[index] for index in range(len(items))])

    def _compute_module_key(self, input_shape: tuple[int, ...]) -> Hashable:
        """Return a key for the function that the module now computes on inputs of ``input_shape``."""
        if self.name is not None:
            return self._key
        # The caller's `forward` may read any variable, so its output on two fixed probes is part of the key.
        # The first is in the range of unnormalized pixels, and the second exceeds that of normalized ones.
        probe = torch.rand(input_shape, generator=torch.Generator().manual_seed(0), device="cpu")
        try:
            return self._key, self._run([probe, 8 * probe - 4]).tobytes()
        # A module that rejects the probes may raise anything. Its features are not reused.
        except Exception:
            return object()

    def _run_and_cache(self, batch: list[tuple[Hashable, torch.Tensor]]) -> NDArray[np.float32]:
        """Return the features of each tensor, and cache those whose key is not None."""
        features = self._run([tensor for _, tensor in batch])
        _CACHE.update((key, row) for (key, _), row in zip(batch, features, strict=True) if key is not None)
        while len(_CACHE) * features[0].size > _MAX_CACHED_VALUES:
            _CACHE.popitem(last=False)
        return features

    def _run(self, tensors: list[torch.Tensor]) -> NDArray[np.float32]:
        template = next(self.module.parameters(), torch.empty(0))
        if len(shapes := sorted({tuple(tensor.shape) for tensor in tensors})) > 1:
            raise DataError(f"the backbone's inputs must have one shape; got {shapes[0]} and {shapes[-1]}")
        try:
            with torch.inference_mode():
                output = self.module(torch.stack(tensors).to(template))
        except RuntimeError as error:
            raise DataError(
                f"the backbone failed on inputs of shape {shapes[0]} (paths and PIL images are "
                f"preprocessed, and arrays are not): {error}"
            ) from error
        if not isinstance(output, torch.Tensor):
            raise InvalidArgumentError(
                f"the backbone must return a tensor of features; got {type(output).__name__}"
            )
        features: NDArray[np.float32] = output.reshape(len(tensors), -1).float().cpu().numpy()
        return features

    def _serialize_weights(self) -> bytes:
        data: bytes = save(
            {name: tensor.cpu().contiguous().clone() for name, tensor in self.module.state_dict().items()}
        )
        return data


def _to_tensor(index: int, item: Any, transform: Any) -> torch.Tensor:
    if isinstance(item, str | PathLike | Image.Image):
        return torch.as_tensor(transform(load_image(item)))
    if isinstance(item, torch.Tensor):
        return item
    array = np.array(item)
    if array.dtype.kind not in "biufc" or not np.isfinite(array).all():
        raise DataError(
            f"row {index} of X must be a path, a PIL image or an array of finite numbers; got {item!r:.200}"
        )
    return torch.from_numpy(array)


def create_backbone(backbone: Any, weights: str | PathLike[str] | None, preprocess: Any) -> NetworkBackbone:
    """Copy and freeze a module, or load the timm model for a name or a weights file."""
    if preprocess is not None and not callable(preprocess):
        raise InvalidArgumentError(f"preprocess must be None or a function; got {preprocess!r:.200}")
    if isinstance(backbone, torch.nn.Module):
        if weights is not None:
            raise InvalidArgumentError(
                f"weights must be None with a module; got {weights!r}. Load them into the module first"
            )
        return NetworkBackbone(
            copy.deepcopy(backbone), None, _get_data_config(backbone), preprocess, own_weights=True
        )
    if not isinstance(backbone, str | PathLike):
        allowed = (
            "a timm model's name, a file of weights, a torch module, a fitted variational model or a Circuit"
        )
        raise InvalidArgumentError(f"backbone must be {allowed}; got {backbone!r:.200}")
    name = str(backbone).removeprefix("timm/")
    if weights is None and Path(name).suffix in (".bin", ".pt", ".pth", ".safetensors"):
        name, weights = Path(name).stem, backbone
    if not _is_model(name):
        raise InvalidArgumentError(
            f"backbone must be a name from timm.list_models(), or a file that is named so; got "
            f"{str(backbone)!r}. For any other file, pass the model's name as backbone, and it as weights"
        )
    if weights is not None and not Path(weights).is_file():
        raise FileNotFoundError(f"the weights of {name} could not be read from {weights}: no such file")
    overlay: dict[str, Any] = {} if weights is None else {"file": str(weights)}
    # A model that was published as .npz, such as a ViT, would pass any local file to its .npz loader.
    if weights is not None and Path(weights).suffix != ".npz":
        overlay["custom_load"] = False
    try:
        module = timm.create_model(name, pretrained=True, num_classes=0, pretrained_cfg_overlay=overlay)
    # The hub, the file formats and timm each raise different exception types.
    except Exception as error:
        source = (
            "fetched from Hugging Face (weights= takes a local file)"
            if weights is None
            else f"read from {weights}"
        )
        raise OSError(f"the weights of {name} could not be {source}: {error}") from error
    return NetworkBackbone(
        module, name, _get_data_config(module), preprocess, own_weights=weights is not None
    )


def _is_model(name: str) -> bool:
    # With a prefix such as "hf-hub:", timm would look for the model elsewhere.
    return ":" not in name and "/" not in name and bool(timm.is_model(name))


def restore(
    settings: dict[str, Any], parts: dict[str, bytes], module: Any, preprocess: Any
) -> tuple[NetworkBackbone, dict[str, Any]]:
    """Deserialize a backbone, and also return the estimator parameters that would recreate it."""
    name = settings["name"]
    for arg_name, is_missing in [
        ("backbone", name is None and module is None),
        ("preprocess", settings["own_preprocessing"] and preprocess is None),
    ]:
        if is_missing:
            raise ModelFileError(
                "a model file contains no code, so pass it again: "
                f"TransferClassifier.load(path, {arg_name}=...)"
            )
    if name is not None and not _is_model(name):
        raise ModelFileError(f"the backbone {name!r} is not among this release of timm's models")
    try:
        network = copy.deepcopy(module) if name is None else timm.create_model(name, num_classes=0)
        network.load_state_dict(load(parts["backbone"]))
    except (RuntimeError, SafetensorError) as error:
        raise ModelFileError(f"the saved weights do not match the backbone: {error}") from error
    # Refitting by name would download the published weights instead of using those from the file.
    own_weights = settings["own_weights"]
    return NetworkBackbone(network, name, settings["config"], preprocess, own_weights), {
        "backbone": network if own_weights else name,
        "preprocess": preprocess,
    }


def _get_data_config(module: torch.nn.Module) -> dict[str, Any]:
    """Return the preprocessing of a timm model, or else ImageNet's."""
    config: dict[str, Any] = resolve_model_data_config(module)  # type: ignore[no-untyped-call]
    return config
