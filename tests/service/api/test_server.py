import asyncio
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import onnxruntime as ort
import psutil
import pytest
from fastapi.testclient import TestClient

from facewright.api import bodies, gate
from facewright.api.app import create_app
from facewright.settings import Settings
from facewright_models.evaluation.service import running_service
from portraits import encode, photo, picture


def serve(tmp_path, *flags, **variables):
    command = [sys.executable, "-m", "facewright", "serve", f"--data-dir={tmp_path}", *flags]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=60, env=os.environ | variables
    )


def test_every_acknowledged_enrolment_survives_a_kill(tmp_path):
    acknowledged, enough = [], threading.Event()

    def keep_enrolling(http, client):
        for number in range(500):
            person = f"{client}-{number}"
            try:
                response = http.post(
                    "/enroll", data={"person": person}, files={"image": photo("obama-1")}
                )
            except httpx.TransportError:
                return
            assert response.status_code == 201
            acknowledged.append(person)
            if len(acknowledged) >= 20:
                enough.set()

    with running_service(data_dir=tmp_path) as service, ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(keep_enrolling, service.http, client) for client in range(3)]
        enough.wait(60)
        service.process.kill()
        for client in clients:
            client.result()
    with running_service(data_dir=tmp_path) as service:
        persons = service.http.get("/galleries/default/persons?limit=1000").json()["persons"]
        found = service.http.post("/identify?top_k=100", files={"image": photo("obama-2")}).json()
    assert len(acknowledged) >= 20
    assert set(acknowledged) <= {row["person"] for row in persons if len(row["faces"]) == 1}
    assert set(acknowledged) <= {near["person"] for near in found["faces"][0]["candidates"]}


@pytest.mark.skipif("CUDAExecutionProvider" in ort.get_available_providers(), reason="has CUDA")
def test_cuda_stops_with_the_reason(tmp_path):
    for result in (serve(tmp_path, "--device=cuda"), serve(tmp_path, FACEWRIGHT_DEVICE="cuda")):
        assert result.returncode == 1
        assert result.stderr.startswith("facewright: CUDA cannot be used: this ONNX Runtime")


def test_a_taken_port_and_a_bad_setting_are_explained(tmp_path, http):
    assert "Change --host or --port" in serve(tmp_path, f"--port={http.base_url.port}").stderr
    assert serve(tmp_path, "--port=many").stderr.startswith("facewright: port:")


def test_it_listens_on_loopback_by_default(monkeypatch):
    monkeypatch.delenv("FACEWRIGHT_HOST", raising=False)
    assert Settings().host == "127.0.0.1"


def test_a_large_upload_never_reaches_the_disk(engine, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda *_, **__: pytest.fail("spooled"))
    large = encode(picture("hopper").resize((1024, 1200)), "BMP")
    with TestClient(
        create_app(engine, Settings()), "http://localhost", client=("::1", 1)
    ) as client:
        assert len(client.post("/detect", files={"image": large}).json()["faces"]) == 1


def test_each_stage_is_timed(http):
    header = http.post("/identify", files={"image": photo("hopper")}).headers["server-timing"]
    stages = {name: float(spent) for name, spent in (s.split(";dur=") for s in header.split(", "))}
    assert stages.keys() == {"decode", "detector", "standard", "gallery", "total"}
    assert stages.pop("total") >= sum(stages.values()) > 0


def test_a_full_queue_refuses_until_a_stalled_upload_loses_its_place(engine, monkeypatch):
    async def scenario():
        reading = asyncio.Event()

        async def stalling():
            yield b"--x\r\n"
            reading.set()
            await asyncio.Event().wait()

        transport = httpx.ASGITransport(create_app(engine, Settings(max_requests=1)))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            form = {"content-type": "multipart/form-data; boundary=x"}
            stalled = asyncio.create_task(http.post("/detect", content=stalling(), headers=form))
            await reading.wait()
            refused = await http.post("/detect", files={"image": photo("hopper")})
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert (await http.get("/health")).is_success
            assert (await stalled).json()["error"]["code"] == "upload_stalled"
            assert (await http.post("/detect", files={"image": photo("hopper")})).is_success

    monkeypatch.setattr(bodies, "MAX_SILENCE", 2)
    asyncio.run(scenario())


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_workers_share_the_port_and_the_galleries_and_end_together(ending):
    with running_service("--device=cpu", "--workers=2") as service:
        leader, url = psutil.Process(service.process.pid), service.http.base_url
        service.http.post("/enroll", data={"person": "Barack"}, files={"image": photo("obama-1")})
        followers = leader.children()
        leader.suspend()  # so that the other has to answer
        try:
            files = {"image": photo("obama-2")}
            answer = httpx.post(url.join("/identify"), files=files, timeout=60, trust_env=False)
        finally:
            leader.resume()
        assert answer.json()["faces"][0]["match"]["person"] == "Barack"
        counted = service.http.get("/metrics").text
        for route in ("/enroll", "/identify"):
            assert (
                f'facewright_stage_seconds_count{{route="{route}",stage="detector"}} 1' in counted
            )
        getattr(leader, ending)()
        service.process.wait(60)
        assert psutil.wait_procs(followers, timeout=60)[1] == []
        with pytest.raises(httpx.ConnectError):
            httpx.get(url.join("/health"), trust_env=False)


def test_uploads_past_the_room_for_them_get_503(engine, monkeypatch):
    monkeypatch.setattr(gate, "MAX_HELD_BYTES", len(photo("hopper")) + 1000)
    client = TestClient(create_app(engine, Settings()), "http://localhost", client=("::1", 1))
    large = httpx.Request("POST", "/", files={"image": photo("hopper") * 2})
    form = {"content-type": large.headers["content-type"]}
    for content in (large.read(), iter([large.read()])):
        assert client.post("/detect", content=content, headers=form).status_code == 503
    assert client.post("/detect", files={"image": photo("hopper")}).is_success


def test_shutting_down_finishes_what_was_accepted():
    request = httpx.Request("POST", "/", data={"person": "a"}, files={"image": photo("hopper")})
    with running_service("--device=cpu") as service:

        def slowly():
            yield request.read()[:1000]
            httpx.get(service.http.base_url.join("/health"), trust_env=False)
            service.process.terminate()
            time.sleep(1)
            yield request.read()[1000:]

        form = {"content-type": request.headers["content-type"]}
        assert service.http.post("/enroll", content=slowly(), headers=form).status_code == 201
        assert service.process.wait(60) == 0


def test_no_library_leaves_an_identifier_in_the_home_folder(tmp_path):
    (home := tmp_path / "home").mkdir()
    command = [sys.executable, "-m", "facewright", "doctor", f"--data-dir={tmp_path}"]
    subprocess.run(command, env={"HOME": str(home)}, check=True, capture_output=True)
    assert list(home.iterdir()) == []
