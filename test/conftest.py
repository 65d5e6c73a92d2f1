import os
import signal
from pathlib import Path

import hypothesis
import pytest

from gpu_perception.core.errors import DeviceError
from gpu_perception.gpu.device import choose_device
from gpu_perception.inference import missing_cuda_runtime

pytest.register_assert_rewrite("support")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# A shell starts background jobs with SIGINT ignored, as nohup does SIGHUP. Our processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# Loopback only, in a domain for each distribution and each parallel worker.
_humble = os.environ.get("ROS_DISTRO") == "humble"
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
os.environ["ROS_DOMAIN_ID"] = str((45 if _humble else 20) + _worker % 25)
os.environ.update({"ROS_LOCALHOST_ONLY": "1"} if _humble else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"})
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

if os.environ.get("GPU_PERCEPTION_NO_POOL"):  # see scripts/sanitize
    import cupy

    cupy.cuda.set_allocator(None)


def pytest_collection_modifyitems(items):
    try:
        choose_device("cuda")
    except DeviceError as error:
        for item in items:
            if item.get_closest_marker("cuda"):
                item.add_marker(pytest.mark.skip(reason=f"needs a GPU: {error}"))


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def network_device(device):
    """As `device`, for tests that run a network."""
    if device == "cuda" and (missing := missing_cuda_runtime()):
        pytest.skip(missing)
    return device


@pytest.fixture(scope="session")
def assets():
    """Real models and data, which are not ours to ship."""
    folder = Path(os.environ.get("GPU_PERCEPTION_ASSETS", Path(__file__).parents[2] / "shared"))
    if not (folder / "models").is_dir():
        pytest.skip(f"needs the real models and data; {folder} has none, see GPU_PERCEPTION_ASSETS")
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def _own_engine_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("log"))
