import copy
import gc
import os
import pickle
import warnings

import pytest
from hypothesis import HealthCheck, settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_AUDIODRIVER"] = "dummy"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reports its use unless told not to.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """Spare later garbage collections the millions of objects that compiling leaves in use."""
    gc.collect()
    gc.freeze()


@pytest.fixture(params=["deepcopy", "pickle"])
def clone(request):
    """Each way to copy an object."""
    return (
        copy.deepcopy if request.param == "deepcopy" else lambda it: pickle.loads(pickle.dumps(it))
    )


@pytest.fixture
def may_start_inside():
    """Lets an observer start inside a thing. A test's own mark would lose to its module's."""
    warnings.filterwarnings("ignore", ".*starts inside a tagged thing")
