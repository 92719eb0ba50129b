import base64
import json
import os
import subprocess
import sys
import uuid

import httpx
import pytest

from facewright_models.evaluation.service import running_service
from portraits import EXAMPLES, blank, encode, photo, picture, side_by_side
from programs import missing, program

WITH_ITS_SDK = """
import json, sys
from compreface import CompreFace
port, key, photos = sys.argv[1:]
service = CompreFace("http://127.0.0.1", port, {"status": True, "det_prob_threshold": 0.8})
recognition = service.init_face_recognition(key)
faces, subjects = recognition.get_face_collection(), recognition.get_subjects()
known, same, stranger = (f"{photos}/{name}.jpg" for name in ("obama-1", "obama-2", "biden"))
options = {"face_plugins": "age,mask", "status": True}
example = faces.add(known, "B")["image_id"]
print(json.dumps([
    subjects.add("Nobody"),
    subjects.update("B", "Barack O"),
    subjects.list(),
    faces.list()["faces"] == [{"image_id": example, "subject": "Barack O"}],
    [recognition.recognize(p)["result"][0]["subjects"][0] for p in (same, stranger)],
    faces.verify(same, example)["result"][0]["similarity"],
    service.init_face_verification(key).verify(known, stranger)["result"][0]["face_matches"][0],
    service.init_face_detection(key).detect(known, options)["result"][0],
    faces.delete(example)["subject"],
    faces.delete_all("Barack O"),
    subjects.delete("Nobody"),
    subjects.delete_all(),
]))
"""


@pytest.fixture
def api(http):
    headers, url = {"x-api-key": str(uuid.uuid4())}, http.base_url.join("/api/v1")
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
        yield client


def add(api, subject, name):
    return api.post("/recognition/faces", params={"subject": subject}, files={"file": photo(name)})


def test_its_own_sdk_works_unchanged(http):
    folder = os.environ.get("FACEWRIGHT_TEST_COMPREFACE") or missing("compreface-sdk")
    command = [program("python", folder), "-c", WITH_ITS_SDK, str(http.base_url.port)]
    output = subprocess.check_output([*command, str(uuid.uuid4()), EXAMPLES], env={})
    *start, (same, stranger), verified, compared, detected = json.loads(output)[:8]
    assert start == [
        {"subject": "Nobody"},
        {"updated": True},
        {"subjects": ["Barack O", "Nobody"]},
        True,
    ]
    assert same["subject"] == "Barack O" and min(same["similarity"], verified) > 0.95
    assert max(stranger["similarity"], compared["similarity"]) < 0.4
    assert detected["mask"]["value"] == "without_mask" and "execution_time" in detected
    assert json.loads(output)[8:] == [
        "Barack O",
        {"deleted": 0},
        {"subject": "Nobody"},
        {"deleted": 1},
    ]


def test_base64_plugins_and_the_words_that_clients_send(api):
    body = {"file": base64.b64encode(photo("hopper")).decode()}
    assert api.post("/recognition/faces?subject=Grace", json=body).status_code == 201
    sloppy = "face_plugins=undefined&det_prob_threshold=undefined&status=True&limit=&other=1"
    answer = api.post(f"/recognition/recognize?{sloppy}", json=body).json()
    assert set(answer["result"][0]) == {"box", "subjects", "execution_time"}
    assert answer["result"][0]["subjects"] == [{"subject": "Grace", "similarity": 1.0}]
    plugins = "face_plugins=landmarks,calculator,pose&detect_faces=false"
    (face,) = api.post(f"/detection/detect?{plugins}", json=body).json()["result"]
    assert (face["box"]["x_max"], len(face["embedding"]), len(face["landmarks"])) == (512, 512, 5)
    assert set(face["pose"]) == {"yaw", "pitch", "roll"}


def test_limit_keeps_the_largest_faces(api):
    scene = {"file": encode(side_by_side(picture("hopper"), picture("collins")))}
    (face,) = api.post("/detection/detect?limit=1", files=scene).json()["result"]
    assert face["box"]["x_max"] < 512


def test_errors_have_its_numbers(api):
    two = {"file": encode(side_by_side(picture("hopper"), picture("collins")))}
    api.post("/recognition/subjects", json={"subject": "a"})
    for response, expected in [
        (api.post("/recognition/recognize", files={"file": blank()}), (400, 28)),
        (api.post("/recognition/faces?subject=a", files=two), (400, 31)),
        (api.post("/recognition/faces", files=two), (400, 33)),
        (api.post("/detection/detect", json={}), (400, 34)),
        (api.post("/detection/detect", json={"file": "abcd"}), (400, 21)),
        (api.post("/detection/detect?limit=-1", files=two), (400, 36)),
        (api.post("/recognition/subjects", json={"subject": "a"}), (400, 43)),
        (api.delete("/recognition/subjects/b"), (404, 42)),
        (api.delete(f"/recognition/faces/{uuid.uuid4()}"), (404, 44)),
        (api.get("/recognition/subjects", headers={"x-api-key": ""}), (400, 20)),
    ]:
        assert (response.status_code, response.json()["code"]) == expected


def test_each_key_has_its_own_gallery(api):
    example, other = add(api, "Grace", "hopper").json()["image_id"], {"x-api-key": "other"}
    assert api.get("/recognition/subjects/", headers=other).json() == {"subjects": []}
    assert api.get(f"/recognition/faces/{example}/img", headers=other).content == b""
    link = f"/static/{api.headers['x-api-key']}/images/{example}"
    assert api.get(link, headers=other).content.startswith(b"\xff\xd8")


def test_examples_are_paged_and_erased(api):
    first, second, _ = (add(api, n[0], n).json() for n in ("obama-1", "obama-2", "hopper"))
    page = api.get("/recognition/faces?subject=o&size=1&page=1").json()
    assert (page["faces"], page["total_pages"]) == ([second], 2)
    assert api.post("/recognition/faces/delete", json=[first["image_id"], "x"]).json() == [first]
    assert api.delete("/recognition/faces?subject=").status_code == 400
    assert api.delete("/recognition/faces").json() == {"deleted": 2}
    assert api.get("/recognition/subjects").json() == {"subjects": ["o", "h"]}


def test_an_adopted_key_keeps_the_gallery_that_it_had(tmp_path):
    headers = {"x-api-key": str(uuid.uuid4())}
    adopt = [sys.executable, "-m", "facewright", "keys", "create", "--role=admin", "--adopt"]
    with running_service("--device=cpu", data_dir=tmp_path) as service:
        path = "/api/v1/recognition/subjects"
        service.http.post(path, json={"subject": "a"}, headers=headers)
        subprocess.run([*adopt, f"--data-dir={tmp_path}"], input=headers["x-api-key"], text=True)
        assert service.http.get(path, headers=headers).json() == {"subjects": ["a"]}
        assert service.http.get(path, headers={"x-api-key": "other"}).json()["code"] == 10
