"""The web console, in Chromium."""

import json
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from facewright.gallery.galleries import Galleries
from facewright_models.evaluation.service import running_service
from portraits import EXAMPLES, photo
from programs import program

HOSTILE = "<img src=x onerror=alert(1)> O'Neil $(id)"
FLAGS = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
HAND_OVER = """([bytes, kind]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "photo.jpg"));
  const [event, target] = kind === "paste"
    ? [new ClipboardEvent(kind, { clipboardData: data }), window]
    : [new DragEvent(kind, { dataTransfer: data }), document.querySelector("#photo-b .picker")];
  target.dispatchEvent(event);
}"""


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def page(browser, http, gallery):
    """On a phone's screen. No script may fail, and nothing may come from elsewhere."""
    page, url, surprises = browser.new_page(), str(http.base_url), []
    page.set_viewport_size({"width": 360, "height": 740})
    page.on("pageerror", lambda error: surprises.append(error))
    page.on("request", lambda request: url in request.url or surprises.append(request.url))
    page.goto(url)
    page.get_by_label("Gallery").fill(gallery)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert surprises == []
    page.close()


def test_a_face_is_named_by_keyboard_and_its_curl_line_works(page, http, gallery):
    page.locator("#photo input").set_input_files(EXAMPLES / "obama-1.jpg")
    page.get_by_role("button", name="1. Unknown").press("Enter")
    page.keyboard.type(HOSTILE)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=f"1. {HOSTILE}")).to_be_visible()
    expect(page.get_by_text("Looks happy")).to_be_visible()
    line = page.locator("#curl").text_content()
    answer = json.loads(subprocess.check_output(line, shell=True, cwd=EXAMPLES))
    assert (answer["person"], answer["enrolled"][0]["already_stored"]) == (HOSTILE, True)


def test_a_pasted_and_a_dropped_photo_are_compared(page):
    page.get_by_role("link", name="Compare").click()
    page.evaluate(HAND_OVER, [list(photo("obama-1")), "paste"])
    page.evaluate(HAND_OVER, [list(photo("obama-2")), "drop"])
    expect(page.locator("#verdict")).to_contain_text("The same person.")
    page.evaluate(HAND_OVER, [list(b"text"), "drop"])
    expect(page.get_by_role("alert")).to_contain_text("image_b is not an image")


def test_people_are_merged_and_erased(page, http, gallery):
    for person, name in ((HOSTILE, "obama-1"), ("AC/DC", "obama-2")):
        http.post(
            f"/enroll?gallery={gallery}", data={"person": person}, files={"image": photo(name)}
        )
    page.get_by_role("link", name="People").click()
    expect(page.locator(".crop img").last).to_have_js_property("naturalWidth", 112)
    page.get_by_role("button", name="Rename or merge").first.click()
    page.get_by_role("dialog").get_by_role("textbox").fill("AC/DC")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.locator("#persons h2")).to_have_text(["AC/DC"])
    page.get_by_role("button", name="Erase").click()
    page.keyboard.press("Escape")
    assert http.get(f"/galleries/{gallery}").json()["face_count"] == 2
    page.get_by_role("button", name="Erase").click()
    page.get_by_role("dialog").get_by_role("button", name="Erase").click()
    expect(page.get_by_text("Nobody yet")).to_be_visible()


def test_the_webcam_and_the_models(page):
    page.get_by_role("button", name="Use the webcam").click()
    page.get_by_role("button", name="Take the photo").click()
    expect(page.locator("#summary")).to_contain_text("found.")
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("heading", name="detector, on cpu")).to_be_visible()


def test_it_asks_for_a_key_where_one_is_needed(browser, tmp_path):
    with closing(Galleries(tmp_path)) as galleries:
        _, secret = galleries.keys.create("query")
    with running_service("--device=cpu", data_dir=tmp_path) as service:
        page = browser.new_page()
        page.goto(f"{service.http.base_url}#models")
        for question, key in (("needs an API key", "wrong"), ("was refused", secret)):
            page.get_by_label(question).last.fill(key)
            page.keyboard.press("Enter")
        expect(page.locator("#curl")).to_contain_text("Bearer $FACEWRIGHT_KEY")
        expect(page.get_by_role("heading", name="detector, on cpu")).to_be_visible()
