// The line to the monitor, remade whenever it breaks.

import { toast } from "./dom.js";
import { restart, update } from "./store.js";

const RETRY_MS = 500;
const SILENCE_MS = 4000; // The monitor speaks ten times a second.

export const line = new EventTarget();
const awaited = new Map();
let socket;
let silence;
let requests = 0;

export const withToken = (path) => path + location.search;

export function send(order) {
  if (socket?.readyState !== WebSocket.OPEN) return null;
  socket.send(JSON.stringify({ id: ++requests, order }));
  return requests;
}

/** Whether the order was carried out. If not, the user is told why. */
export async function request(order) {
  const id = send(order);
  const reply = id && (await new Promise((resolve) => awaited.set(id, resolve)));
  if (!reply) toast("The monitor is out of reach.", true);
  return Boolean(reply?.done);
}

function receive({ data }) {
  expectNews();
  if (data instanceof ArrayBuffer) return line.dispatchEvent(new CustomEvent("picture", { detail: data }));
  const { reply, ...changes } = JSON.parse(data);
  if (reply) {
    if (reply.text) toast(reply.text, !reply.done);
    awaited.get(reply.id)?.(reply);
    return awaited.delete(reply.id);
  }
  update(changes);
  send({ type: "next", of: "update" });
}

function expectNews() {
  clearTimeout(silence);
  silence = setTimeout(lose, SILENCE_MS);
}

function lose() {
  clearTimeout(silence);
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  for (const resolve of awaited.values()) resolve(null);
  awaited.clear();
  update({ online: false });
  line.dispatchEvent(new Event("lost"));
  setTimeout(connect, RETRY_MS);
}

export function connect() {
  socket = new WebSocket(new URL(withToken("socket"), location.href).href.replace(/^http/, "ws"));
  Object.assign(socket, { binaryType: "arraybuffer", onopen: restart, onmessage: receive, onclose: lose });
  expectNews();
}
