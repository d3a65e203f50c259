// Talk to the server, and keep the parts of a page that are marked `data-live` current.

const POLL_MS = 1000;
const TOAST_MS = 6000;

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

/** An element. Children that are strings stay text. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** Handle an event on anything that matches, now or after a refresh. */
export function on(type, selector, handler) {
  document.addEventListener(type, async (event) => {
    const target = event.target.closest?.(selector);
    try {
      if (target) await handler(target, event);
    } catch (error) {
      failed(error);
    }
  });
}

export const failed = (error) => toast(error.message, { isError: true });

/** Run an action, unless the element's last one is still running. */
export async function busy(element, action) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await action();
  } finally {
    element.ariaBusy = null;
  }
}

async function request(url, options) {
  try {
    return await fetch(url, options);
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("Memex does not answer. Is it running?");
  }
}

/** A piece of a page, as HTML. */
export async function fragment(url) {
  const response = await request(url);
  if (!response.ok) throw new Error("This part could not be loaded.");
  return response.text();
}

// A field saves as it loses the focus, and must not be overtaken by the click that took it away.
let editing = Promise.resolve();

/** `body` is a file, or else is sent as JSON. */
export function api(method, path, body) {
  const answer = editing.then(() => call(method, path, body));
  if (method === "PATCH") editing = answer.catch(() => {});
  return answer;
}

async function call(method, path, body) {
  const isFile = body instanceof File;
  const response = await request(path, {
    method,
    headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json" },
    body: isFile ? body : body && JSON.stringify(body),
    // An edit must arrive even if the page is being left.
    keepalive: method === "PATCH" && JSON.stringify(body).length < 15000,
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(`${answer.error} ${answer.remedy ?? ""}`);
  return answer;
}

let toastTimer;
export function toast(message, { isError = false, undo } = {}) {
  // An open dialog would cover it.
  const dialog = isError && $("dialog[open]");
  if (dialog) {
    const line = make("p", { className: "error", role: "alert" }, message);
    $("[role=alert]", dialog)?.remove();
    $("footer", dialog).before(line);
    return dialog.addEventListener("close", () => line.remove(), { once: true });
  }
  const card = make("p", { className: isError ? "error" : "" }, message);
  if (undo) {
    card.append(make("button", { onclick: () => (card.remove(), undo().catch(failed)) }, "Undo"));
  }
  $("#toast").replaceChildren(card);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => card.remove(), isError || undo ? 2 * TOAST_MS : TOAST_MS);
}

// What the server last sent for each part, so that an unchanged part is left alone.
const sent = new Map($$("[data-live]").map((part) => [part.id, part.outerHTML]));
let running = null;

/** Fetch this address again and swap in what changed. `gently` spares a part that is in use. */
export async function refresh({ gently = false } = {}) {
  running?.abort();
  const mine = (running = new AbortController());
  const awaited = editing;
  let page;
  try {
    await awaited;
    const response = await request(location.href, { signal: mine.signal });
    if (response.redirected) return location.replace(response.url);
    page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) throw new Error($("main p", page)?.textContent ?? response.statusText);
  } catch (error) {
    if (mine.signal.aborted) return;
    throw error;
  } finally {
    if (running === mine) running = null;
  }
  // A field was saved meanwhile, and this page has its old text.
  if (awaited !== editing) return refresh({ gently });
  document.title = page.title;
  for (const part of $$("[data-live]", page)) {
    const old = document.getElementById(part.id);
    if (!old) continue;
    const isTypedIn = $$("[type=password], textarea", old).some((each) => each.matches(":focus") || each.value !== each.defaultValue);
    if (sent.get(part.id) === part.outerHTML || (gently && (isTypedIn || old.closest("dialog[open]")))) continue;
    sent.set(part.id, part.outerHTML);
    swap(old, part);
  }
  document.dispatchEvent(new CustomEvent("refreshed", { detail: page }));
}

/** The keyboard keeps its place. */
function swap(old, part) {
  const stops = (root) => $$("a, button, input, select", root);
  const focused = document.activeElement;
  const index = stops(old).indexOf(focused);
  old.replaceWith(part);
  if (index < 0) return;
  const alike = (each) => each.id && each.id === focused.id;
  const neighbour = stops(part)[index] ?? stops(part).at(-1);
  (stops(part).find(alike) ?? neighbour)?.focus({ preventScroll: true });
}

setInterval(() => {
  if ($("[data-polls]") && !document.hidden && !running) refresh({ gently: true }).catch(failed);
}, POLL_MS);
