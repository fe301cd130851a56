// @ts-check
// Hands files that the kernel made to the browser, which saves them.
import { h } from "./dom.js";

const DOWNLOAD_START_MS = 60_000;

/** @param {{ name: string, type: string, base64: string } | null} file */
export function download(file) {
  if (file) saveBlob(file.name, blobOf(file.base64, file.type));
}

/**
 * @param {string} base64
 * @param {string} [type]
 */
export function blobOf(base64, type) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  // Uint8Array.from takes ten times as long.
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes], { type });
}

/**
 * @param {string} name
 * @param {Blob} blob
 */
export function saveBlob(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_START_MS);
}
