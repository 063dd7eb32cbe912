// The crops that the brain keeps.

import { html } from "./dom.js";
import { withToken } from "./socket.js";

/** A crop, whole. Its margins take the colour of its corner. */
export function crop(src, alt = "") {
  const picture = html("img", { class: "crop", src, alt });
  picture.style.backgroundImage = `url("${src}")`;
  return picture;
}

export async function cropsOf(concept) {
  const jpegs = await (await fetch(withToken(`concepts/${concept}/pictures`))).json();
  return jpegs.map((jpeg) => crop(`data:image/jpeg;base64,${jpeg}`));
}
