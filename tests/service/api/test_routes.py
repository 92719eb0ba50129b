import unicodedata
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image

from facewright import results
from portraits import blank, encode, photo, picture, side_by_side


def enroll(http, gallery, person, *photos, **form):
    files = [("image", data) for data in photos]
    return http.post(
        "/enroll", params={"gallery": gallery}, data={"person": person, **form}, files=files
    )


def post(http, route, data, **options):
    response = http.post(route, params=options, files={"image": data})
    assert response.status_code == 200, response.text
    return response.json()


def test_a_person_is_named_and_a_stranger_is_not(http, gallery):
    assert (
        enroll(http, gallery, "Barack", photo("obama-1"), metadata='{"n": 44}').status_code == 201
    )
    enroll(http, gallery, "Grace", photo("hopper"))
    scene = encode(side_by_side(picture("obama-2"), picture("biden")))
    faces = post(http, "/identify", scene, gallery=gallery, include="expression")["faces"]
    known, stranger = sorted(faces, key=lambda face: face["box"]["x"])
    assert (known["match"]["person"], known["match"]["metadata"]) == ("Barack", {"n": 44})
    assert [near["person"] for near in known["candidates"]] == ["Barack", "Grace"]
    assert known["expression"] in known["probabilities"]
    assert stranger["match"] is None and len(stranger["candidates"]) == 2


def test_each_route_adds_only_its_own_fields(http):
    base = {"box", "score", "landmarks", "pose", "masked", "mask_score", "quality"}
    embedded, read = (
        {"embedding", "conditions"},
        {"expression", "expression_reliable", "probabilities"},
    )
    for route, options, added in [
        ("/detect", {}, set()),
        ("/embed", {}, embedded),
        ("/expression", {}, read),
        ("/identify", {}, {"match", "reason", "threshold", "conditions", "candidates"}),
        ("/detect", {"include": "expression,embedding"}, embedded | read),
    ]:
        answer = post(http, route, photo("hopper"), **options)
        assert (answer["width"], answer["height"]) == (512, 600)
        assert set(answer["faces"][0]) == base | added
        assert ("space" in answer) == ("embedding" in added)
        assert post(http, route, blank(), **options)["faces"] == []


def test_verify_is_the_dot_product_of_unit_embeddings(http, gallery):
    a, b = (post(http, "/embed", photo(n))["faces"][0]["embedding"] for n in ("obama-1", "obama-2"))
    assert np.linalg.norm(a) == pytest.approx(1, abs=1e-5)
    files = {"image_a": photo("obama-1"), "image_b": photo("obama-2")}
    pair = http.post("/verify", files=files).json()
    assert pair["match"] and pair["similarity"] == pytest.approx(np.dot(a, b), abs=1e-5)
    assert not http.post("/verify?threshold=0.99", files=files).json()["match"]
    enroll(http, gallery, "Barack", files.pop("image_b"))
    named = http.post(f"/verify?gallery={gallery}", files=files, data={"person": "Barack"}).json()
    assert named["match"] and named["similarity"] == pytest.approx(pair["similarity"], abs=1e-3)


def test_a_rotation_tag_gives_the_upright_answer(http):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = encode(picture("hopper").transpose(Image.Transpose.ROTATE_90), exif=exif)
    upright, turned = (post(http, "/detect", data) for data in (photo("hopper"), sideways))
    assert (turned["width"], turned["height"]) == (512, 600)
    assert turned["faces"][0]["box"] == pytest.approx(upright["faces"][0]["box"], abs=3)


def test_enrolment_keeps_the_good_photos_and_explains_the_rest(http, gallery):
    answer = enroll(http, gallery, "Grace", blank(), photo("hopper"), b"text").json()
    assert [face["index"] for face in answer["enrolled"]] == [1]
    rejected = [(photo["index"], photo["code"]) for photo in answer["rejected"]]
    assert rejected == [(0, "no_face"), (2, "not_an_image")]
    assert http.get(f"/galleries/{gallery}").json()["face_count"] == 1


@pytest.mark.parametrize("name", ["AC/DC", "Zoë 王", "50% <b>'; --?#", "a//b/", "faces/1"])
def test_any_name_can_be_listed_and_erased(http, gallery, name):
    enroll(http, gallery, unicodedata.normalize("NFD", name), photo("hopper"))
    persons = f"/galleries/{gallery}/persons"
    assert [row["person"] for row in http.get(persons).json()["persons"]] == [name]
    assert http.get(f"{persons}/{quote(name)}").json()["person"] == name
    assert http.delete(f"{persons}/{quote(name)}").status_code == 204
    assert http.get(f"{persons}/{quote(name)}").status_code == 404
    assert post(http, "/identify", photo("hopper"), gallery=gallery)["faces"][0]["match"] is None


def test_erasing_dots_does_not_erase_the_gallery(http, gallery):
    enroll(http, gallery, "Grace", photo("hopper"))
    for path in ("/", "/persons/", "/persons/%2E%2E"):
        assert http.delete(f"/galleries/{gallery}{path}").is_client_error
    assert http.get(f"/galleries/{gallery}").json()["face_count"] == 1


def test_lists_are_paged(http, gallery):
    for person in "abc":
        enroll(http, gallery, person, photo("hopper"))
    first = http.get(f"/galleries/{gallery}/persons?limit=2").json()
    rest = http.get(f"/galleries/{gallery}/persons?limit=2&after={first['next']}").json()
    assert [row["person"] for row in first["persons"] + rest["persons"]] == list("abc")
    assert rest["next"] is None
    face = rest["persons"][0]["faces"][0]["id"]
    assert http.delete(f"/galleries/{gallery}/faces/{face}").status_code == 204
    assert http.delete(f"/galleries/{gallery}").status_code == 204
    names = [row["name"] for row in http.get("/galleries?limit=1000").json()["galleries"]]
    assert "default" in names and gallery not in names


def test_the_service_describes_itself(http):
    assert http.get("/health").json() == {"status": "ready", "device": "cpu"}
    models = {model["name"]: model for model in http.get("/models").json()["models"]}
    assert set(models) == {"detector", "standard", "expression", "masked", "cross-age"}
    assert models["standard"]["device"] == "cpu" and "lfw" in models["standard"]["figures"]
    body = http.get("/openapi.json").json()["paths"]["/enroll"]["post"]["requestBody"]
    assert body["content"]["multipart/form-data"]["schema"]["required"] == ["person", "image"]


def test_the_schema_s_examples_are_valid_answers(http):
    schemas = http.get("/openapi.json").json()["components"]["schemas"]
    for name in ("Detected", "Identified", "Verified", "Enrolled", "GallerySummary"):
        (example,) = schemas[name]["examples"]
        assert getattr(results, name)(**example).model_dump(mode="json") == example
