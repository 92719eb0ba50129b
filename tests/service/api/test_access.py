import json
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest
from fastapi.testclient import TestClient

from facewright.api.app import create_app
from facewright.cli.main import main
from facewright.engine import Facewright
from facewright.settings import Settings
from portraits import photo

IMAGE = {"image": photo("hopper")}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """A service on other machines' side of the network, with a client for each kind of key."""
    folder = tmp_path_factory.mktemp("keyed")
    with Facewright(Settings(data_dir=folder, device="cpu")) as engine:
        app, keys = create_app(engine, Settings()), engine.galleries.keys

        def client(secret):
            headers = {"authorization": f"Bearer {secret}", "x-forwarded-for": "192.0.2.1"}
            return TestClient(app, "http://faces.example", headers=headers)

        roles = {role: client(keys.create(role)[1]) for role in ("query", "enrol", "admin")}
        limited = client(keys.create("admin", ["door"])[1])
        yield SimpleNamespace(**roles, limited=limited, client=client, folder=folder, app=app)


def test_with_no_key_only_direct_local_callers_are_served(engine):
    app = create_app(engine, Settings())
    local, remote = (
        TestClient(app, "http://localhost", client=(a, 1)) for a in ("::1", "192.0.2.1")
    )
    assert local.get("/galleries").is_success and remote.get("/health").is_success
    refusals = [remote.get("/galleries")]
    for name in ("forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip"):
        refusals.append(local.get("/galleries", headers={name: "127.0.0.1"}))
    assert {response.json()["error"]["code"] for response in refusals} == {"key_needed"}
    assert local.get("/galleries", headers={"sec-fetch-site": "cross-site"}).status_code == 403


def test_every_route_but_the_public_ones_needs_a_key(keyed):
    stranger, statuses = keyed.client("fw_wrong"), {}
    for path, methods in keyed.app.openapi()["paths"].items():
        for method in methods:
            response = stranger.request(method, path.replace("{", "").replace("}", ""))
            wanted = (404, 10) if path.startswith("/api/") else (401, None)
            statuses[method, path] = (response.status_code, response.json().get("code")) == wanted
    assert [route for route, refused in statuses.items() if not refused] == [("get", "/health")]
    assert stranger.get("/").is_success


def test_each_role_reaches_its_own_routes(keyed):
    def statuses(client):
        return [
            client.post("/identify", files=IMAGE).status_code,
            client.post("/enroll", files=IMAGE, data={"person": "a"}).status_code,
            client.get("/galleries/default/persons").status_code,
            client.patch("/galleries/default/persons/a", json={}).status_code,
            client.delete("/galleries/default/persons/a").status_code,
        ]

    assert statuses(keyed.query) == [200, 403, 403, 403, 403]
    assert statuses(keyed.enrol) == [200, 201, 403, 403, 403]
    assert statuses(keyed.admin) == [200, 201, 200, 200, 204]
    erased = keyed.admin.delete("/galleries/default")
    last = keyed.admin.get("/audit").json()["changes"][-1]
    assert (last["key"], last["request_id"]) == (3, erased.headers["x-request-id"])


def test_a_limited_key_reaches_only_its_galleries(keyed):
    client, pair = keyed.limited, {"image_a": photo("hopper")}
    assert client.post("/enroll?gallery=door", files=IMAGE, data={"person": "a"}).is_success
    assert client.post("/verify", files=pair | {"image_b": photo("hopper")}).is_success
    assert [row["name"] for row in client.get("/galleries").json()["galleries"]] == ["door"]
    refusals = [
        client.post("/identify", files=IMAGE),
        client.post("/identify?gallery=default&gallery=door", files=IMAGE),
        client.post("/verify", files=pair, data={"person": "a"}),
        client.post("/enroll?gallery=new", files=IMAGE, data={"person": "a"}),
        client.get("/galleries/default/faces/1/crop"),
        client.patch("/galleries/door", json={"name": "elsewhere"}),
        client.get("/audit"),
    ]
    assert [response.status_code for response in refusals] == [403, 422, *[403] * 5]


def test_a_key_is_stored_hashed_and_ends_when_it_is_revoked(keyed, capsys):
    folder = f"--data-dir={keyed.folder}"
    assert main(["keys", "create", "--role=query", folder]) == 0
    secret = capsys.readouterr().out.strip()
    assert keyed.client(secret).get("/models").is_success
    assert main(["keys", "list", "--json", folder]) == 0
    listed = capsys.readouterr().out
    assert main(["keys", "revoke", str(json.loads(listed.splitlines()[-1])["id"]), folder]) == 0
    assert keyed.client(secret).get("/models").status_code == 401
    stored = subprocess.check_output(["cat", *keyed.folder.iterdir()])
    assert secret not in listed and secret.encode() not in stored


def test_the_log_has_request_ids_and_no_names_or_keys(tmp_path):
    command = [sys.executable, "-m", "facewright", "serve", "--port=0", "--log=json"]
    with subprocess.Popen([*command, f"--data-dir={tmp_path}"], stderr=subprocess.PIPE) as server:
        try:
            lines = (json.loads(line)["message"] for line in server.stderr)
            url = next(line for line in lines if line.startswith("Ready")).split()[-1]
            with httpx.Client(
                base_url=url, headers={"x-api-key": "SECRET"}, trust_env=False
            ) as http:
                http.post("/enroll?gallery=SECRET", files=IMAGE, data={"person": "SECRET"})
                http.get("/SECRET")
                answer = http.get("/galleries/SECRET/persons/SECRET")
                assert "SECRET" not in http.get("/metrics").text
        finally:
            server.terminate()
        log = server.stderr.read()
    assert b"SECRET" not in log
    logged = {line["request_id"]: line for line in map(json.loads, log.splitlines())}
    line = logged[answer.headers["x-request-id"]]
    assert (line["route"], line["status"]) == ("/galleries/{gallery}/persons/{person:path}", 200)
