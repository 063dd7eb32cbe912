// The camera's picture. The next is asked for once this one is drawn, and only while it can be seen.

import { $ } from "./dom.js";
import { line, send } from "./socket.js";
import { watch } from "./store.js";

const STAMP_BYTES = 8;
const STALE_MS = 2000;
const canvas = $("picture");
let drawnMs = -Infinity;
let owed = false;

function askForNext() {
  if (!owed || document.hidden || $("view-now").hidden) return;
  owed = false;
  send({ type: "next", of: "picture" });
}

function draw(bitmap, capturedS) {
  const { width, height } = bitmap;
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    $("picture-frame").style.setProperty("--shape", width / height);
  }
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
  canvas.dataset.capturedS = capturedS;
  drawnMs = performance.now();
  $("no-picture").hidden = true;
}

line.addEventListener("picture", async ({ detail: bytes }) => {
  const jpeg = new Blob([new Uint8Array(bytes, STAMP_BYTES)], { type: "image/jpeg" });
  const bitmap = await createImageBitmap(jpeg).catch(() => null);
  if (bitmap) draw(bitmap, new DataView(bytes).getFloat64(0, true));
  owed = true;
  askForNext();
});

watch(
  ["trace", "online"],
  () => {
    askForNext();
    $("no-picture").hidden = performance.now() - drawnMs < STALE_MS;
  },
  $("view-now"),
);
line.addEventListener("lost", () => (drawnMs = -Infinity));
