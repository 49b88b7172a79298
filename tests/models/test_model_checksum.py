"""Corrupted model files are rejected."""

import numpy as np
import pytest

import ketlearn as kl
from scripts.generate_golden_models import GOLDEN_DIRECTORY, load_golden_model
from tests.support.model_editing import update_checksum


@pytest.fixture(scope="module")
def model_files(tmp_path_factory):
    """Return the bytes of one model file per estimator, in the current format."""
    directory = tmp_path_factory.mktemp("models")
    for path in GOLDEN_DIRECTORY.glob("v1-*.safetensors"):
        load_golden_model(path).save(directory / path.name)
    return [path.read_bytes() for path in sorted(directory.iterdir())]


def test_no_file_with_one_flipped_bit_loads(model_files, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "model"
    for index in range(1000):
        data = bytearray(model_files[index % len(model_files)])
        data[rng.integers(len(data))] ^= 1 << rng.integers(8)
        path.write_bytes(data)
        with pytest.raises(kl.ModelFileError):
            kl.load(path)


def test_changed_version_does_not_disable_checksum(model_files, tmp_path):
    path = tmp_path / "model"
    path.write_bytes(model_files[0].replace(b'format_version\\":2', b'format_version\\":1'))
    with pytest.raises(kl.ModelFileError, match="its checksum must be"):
        kl.load(path)


def test_checksum_is_crc_32_of_all_other_bytes(model_files, tmp_path):
    for data in model_files:
        (tmp_path / "model").write_bytes(data)
        update_checksum(tmp_path / "model")
        assert (tmp_path / "model").read_bytes() == data
