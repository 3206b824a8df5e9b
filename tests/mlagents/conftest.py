import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It must be set before onnxruntime is imported.


@pytest.fixture(autouse=True)
def _protobuf():
    pytest.importorskip("google.protobuf")


@pytest.fixture
def demos():
    """The folder of files that Unity wrote. They are not part of this project."""
    folder = Path(__file__).resolve().parents[3] / "shared" / "demos"
    if not folder.is_dir():
        pytest.skip("Unity's own files are not in ../shared/demos")
    return folder


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.demo"
