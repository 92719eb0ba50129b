"""Two servers on one PostgreSQL, behind the proxy that the compose file runs."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx
import pytest

from facewright_models.evaluation.service import running_service
from portraits import ROOT, encode, photo, picture
from programs import program


@pytest.fixture(scope="module")
def replicas(postgres):
    url = postgres.new_url()
    first_key = [sys.executable, "-m", "facewright", "keys", "create", "--role=admin", "--if-first"]
    makers = [
        subprocess.Popen([*first_key, f"--database-url={url}"], stdout=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    (key,) = "".join(maker.communicate()[0] for maker in makers).split()
    with ExitStack() as stack:
        flags = "--device=cpu", f"--database-url={url}"
        clients = [stack.enter_context(running_service(*flags)).http for _ in range(2)]
        for client in clients:
            client.headers["x-api-key"] = key
        yield clients


def named(http):
    (face,) = http.post("/identify", files={"image": photo("obama-2")}).json()["faces"]
    return face["match"] and face["match"]["person"]


def test_each_sees_the_other_s_writes_also_after_a_restart(replicas, postgres):
    first, second = replicas
    assert named(second) is None
    first.post("/enroll", data={"person": "Barack"}, files={"image": photo("obama-1")})
    assert named(second) == "Barack"
    postgres.control("stop")
    try:
        assert second.get("/galleries").json()["error"]["code"] == "storage_failed"
    finally:
        postgres.control("start")
    assert named(first) == named(second) == "Barack"
    second.delete("/galleries/default/persons/Barack")
    assert named(first) is None


def test_the_proxy_streams_uploads_and_keeps_names_out_of_its_log(replicas, tmp_path):
    nginx, site = program("nginx", f"{os.environ['PATH']}:/usr/sbin"), tmp_path / "proxy.conf"
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    site.write_text((ROOT / "docker/proxy.conf").read_text().replace("8000", address))
    servers = "".join(f"server 127.0.0.1:{http.base_url.port};" for http in replicas)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    spools = "".join(f"{kind}_temp_path {tmp_path}/spool;" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; pid {tmp_path}/pid; events {{}} "
        f"http {{ {spools} upstream replicas {{ {servers} }} include {site}; }}"
    )
    command = [nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as proxy:
        try:
            while not (tmp_path / "pid").exists() and proxy.poll() is None:
                time.sleep(0.05)
            (tmp_path / "spool").rmdir()  # so that any spooling fails
            headers = {"x-api-key": replicas[0].headers["x-api-key"], "origin": f"http://{address}"}
            large = {"image": encode(picture("obama-1").resize((1600, 2000)), "BMP")}
            with httpx.Client(base_url=headers["origin"], headers=headers, trust_env=False) as http:
                assert http.post("/enroll", data={"person": "AC/DC"}, files=large).is_success
                assert named(http) == named(http) == "AC/DC"
                assert http.delete("/galleries/default/persons/AC%2FDC").status_code == 204
        finally:
            proxy.terminate()
        assert b"AC" not in proxy.stderr.read()
