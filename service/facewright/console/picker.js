// A place for one photo, from a file, a drop, the clipboard or the webcam.

import { attempt, button, make, quiet } from "./page.js";

export class Picker {
  file;
  #stream;

  constructor(parent, label, onPhoto) {
    this.onPhoto = onPhoto;
    this.image = make("img", { alt: label });
    this.frame = make("div", { className: "frame", hidden: true }, this.image);
    this.video = make("video", { hidden: true, autoplay: true, muted: true, playsInline: true });
    this.camera = button("Use the webcam", () => (this.#stream ? this.#shoot() : this.#film()));
    this.camera.hidden = !navigator.mediaDevices; // browsers offer it on localhost and HTTPS
    const input = make("input", { type: "file", accept: "image/*", hidden: true });
    input.onchange = attempt(() => this.take(input.files[0]).finally(() => (input.value = "")));
    const choose = button("Choose a photo", () => input.click(), "primary");
    const controls = make("div", { className: "row" }, choose, this.camera, quiet("or drop or paste one"));
    const zone = make("div", { className: "picker", role: "group", ariaLabel: label });
    zone.append(this.frame, this.video, controls, input);
    zone.ondragover = () => zone.classList.add("over");
    zone.ondragleave = () => zone.classList.remove("over");
    zone.ondrop = attempt((event) => {
      zone.classList.remove("over");
      return this.take(event.dataTransfer.files[0]);
    });
    parent.append(zone);
    addEventListener("hashchange", () => this.#stopFilming());
  }

  async take(file) {
    if (!file) return;
    this.#stopFilming();
    this.file = file;
    URL.revokeObjectURL(this.image.src);
    this.image.src = URL.createObjectURL(file);
    this.frame.replaceChildren(this.image);
    // The service reads formats that a browser may not show.
    this.frame.hidden = await this.image.decode().then(() => false, () => true);
    await this.onPhoto();
  }

  // `marks` are {box, text, known, action}, with boxes in the photo's pixels.
  mark(marks) {
    const { naturalWidth: width, naturalHeight: height } = this.image;
    const boxes = marks.map(({ box, text, known, action }) => {
      const element = action ? button("", action) : make("div");
      element.className = known ? "box known" : "box";
      if (text) element.append(make("span", {}, text));
      const sides = { left: box.x / width, top: box.y / height, width: box.width / width, height: box.height / height };
      for (const [side, share] of Object.entries(sides)) element.style[side] = `${100 * share}%`;
      return element;
    });
    this.frame.replaceChildren(this.image, ...boxes);
  }

  async #film() {
    this.video.srcObject = this.#stream = await navigator.mediaDevices.getUserMedia({ video: true });
    await this.video.play();
    [this.video.hidden, this.frame.hidden] = [false, true];
    this.camera.textContent = "Take the photo";
  }

  async #shoot() {
    const canvas = new OffscreenCanvas(this.video.videoWidth, this.video.videoHeight);
    canvas.getContext("2d").drawImage(this.video, 0, 0);
    const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
    await this.take(new File([jpeg], "webcam.jpg"));
  }

  #stopFilming() {
    this.#stream?.getTracks().forEach((track) => track.stop());
    this.#stream = null;
    [this.video.hidden, this.frame.hidden] = [true, !this.image.naturalWidth];
    this.camera.textContent = "Use the webcam";
  }
}
