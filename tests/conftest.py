import uuid
from contextlib import closing

import pytest

import tiny
from facewright.cli.main import main
from facewright.engine import Facewright
from facewright.gallery.galleries import Galleries
from facewright.settings import Settings
from facewright_models.calibration import curves
from facewright_models.evaluation.service import running_service
from programs import Postgres


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, and so do all that need the trained runs."""
    trained = {item.path for item in items if "runs" in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("runs" if item.path in trained else item.path.stem))


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    with Facewright(Settings(data_dir=tmp_path_factory.mktemp("data"), device="cpu")) as engine:
        yield engine


@pytest.fixture(scope="session")
def http():
    """A client of a real server process with the bundled weights."""
    with running_service("--device=cpu") as service:
        yield service.http


@pytest.fixture
def gallery():
    """A gallery name that no other test uses."""
    return uuid.uuid4().hex


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """The folder and the URL of an empty store, on each back end."""
    wanted = request.param == "postgres"
    return tmp_path / "data", request.getfixturevalue("postgres").new_url() if wanted else None


@pytest.fixture
def galleries(store):
    with closing(Galleries(*store)) as galleries:
        yield galleries


@pytest.fixture
def few_pairs(monkeypatch):
    """Lets calibration work from the four people of `prepared`."""
    monkeypatch.setattr(curves, "MIN_PAIRS", 10)
    monkeypatch.setattr(curves, "MIN_FALSE_ACCEPTS", 1)


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """A folder with `people`, and the `faces`, `scenes` and `expressions` prepared from it."""
    root = tmp_path_factory.mktemp("prepared")
    tiny.prepare_all(root)
    return root


@pytest.fixture(scope="session")
def runs(prepared, tmp_path_factory):
    """A folder with a finished run of each task."""
    folder = tmp_path_factory.mktemp("runs")
    for task in tiny.RECIPES:
        assert main(tiny.train_arguments(task, prepared, folder / task, 150)) == 0
    return folder
