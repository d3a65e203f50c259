// Files and folders dropped anywhere go up one request each, a few at a time.

import { $, counted, make, on, refresh } from "./live.js";

const AT_ONCE = 3;
const SHOW_EVERY_MS = 2000;
const panel = $("#uploads");
const waiting = [];
let active = 0;
let shownAt = 0;
let tally = { all: 0, done: 0, failed: 0 };

function add(file, name = file.name) {
  const bar = make("progress", { max: 1, value: 0, ariaLabel: `Progress of ${name}` });
  const row = make("li", {}, make("span", { title: name }, name), bar);
  $("ul", panel).append(row);
  panel.hidden = false;
  tally.all += 1;
  waiting.push({ file, name, row, bar });
  next();
}

function next() {
  const { all, done, failed } = tally;
  $("strong", panel).textContent =
    done < all
      ? `Adding ${done + 1} of ${counted(all, "file")}`
      : `${counted(all - failed, "file")} taken in${failed ? `, ${failed} failed` : ""}`;
  $("header button", panel).hidden = done < all;
  if (active >= AT_ONCE || !waiting.length) return;
  active += 1;
  const upload = waiting.shift();
  send(upload)
    .then((report) => succeeded(upload, report), (error) => fail(upload, error))
    .then(() => {
      active -= 1;
      tally.done += 1;
      next();
      if (active && performance.now() - shownAt < SHOW_EVERY_MS) return;
      shownAt = performance.now();
      refresh({ gently: true }).catch(() => {});
    });
}

/** Only XMLHttpRequest tells an upload's progress. */
function send({ file, name, bar }) {
  return new Promise((resolve, reject) => {
    if (!file) throw new Error("It could not be read.");
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    const mtime = Math.max(0, file.lastModified / 1000);
    request.open("POST", `/api/documents?${new URLSearchParams({ name, mtime })}`);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = (event) => (bar.value = event.loaded / (event.total || 1));
    request.onerror = () => reject(new Error("It could not be sent."));
    request.onload = () => {
      if (request.status === 200) resolve(request.response);
      else reject(new Error(request.response?.error ?? request.statusText));
    };
    request.send(file);
  });
}

function succeeded({ name, row }, { ids: [id], duplicates, unread: [unread] }) {
  const outcome = make("small", {}, duplicates ? "Already there" : "Added");
  row.replaceChildren(make("a", { href: `/documents/${id}`, title: name }, name), outcome);
  if (unread) follow(id, outcome, unread);
}

/** Say so when a scan has been read. */
async function follow(id, outcome, { status, reason }) {
  for (let pause = 300; status === "pending" && outcome.isConnected; pause *= 1.2) {
    outcome.textContent = "Reading…";
    await new Promise((resolve) => setTimeout(resolve, pause * Math.sqrt(tally.all)));
    const answer = await fetch(`/api/documents/${id}`).catch(() => null);
    if (!answer?.ok) return;
    ({ status, reason } = await answer.json());
    if (status !== "pending") setTimeout(() => refresh({ gently: true }).catch(() => {}), 300);
  }
  Object.assign(outcome, { textContent: status === "ok" ? "Added" : "Added, not read", title: reason ?? "" });
}

function fail({ row, bar }, error) {
  tally.failed += 1;
  bar.replaceWith(make("small", { className: "error" }, error.message));
  row.parentNode.prepend(row);
}

/** As `memex add` does, a folder's hidden entries are left out. */
async function addEntry(entry) {
  const name = entry.fullPath.slice(1);
  const answer = (ask) => new Promise(ask);
  try {
    if (entry.isFile) return add(await answer(entry.file.bind(entry)), name);
    const reader = entry.createReader();
    for (let some; (some = await answer(reader.readEntries.bind(reader))).length; ) {
      for (const child of some) if (!child.name.startsWith(".")) await addEntry(child);
    }
  } catch {
    add(null, name);
  }
}

on("click", "[data-picks]", () => $("#files").click());
on("change", "#files", (input) => {
  for (const file of input.files) add(file);
  input.value = "";
});
on("click", "#uploads header button", () => {
  panel.hidden = true;
  tally = { all: 0, done: 0, failed: 0 };
  $("ul", panel).replaceChildren();
});

// A page image that is dragged within the page counts as a file too.
let isOwnDrag = false;
let dragEnd;
addEventListener("dragstart", () => (isOwnDrag = true));
addEventListener("dragend", () => (isOwnDrag = false));
const bringsFiles = (event) => !isOwnDrag && event.dataTransfer.types.includes("Files");

addEventListener("dragover", (event) => {
  if (!bringsFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
  clearTimeout(dragEnd);
  dragEnd = setTimeout(() => document.body.classList.remove("dropping"), 400);
});
addEventListener("drop", (event) => {
  if (!bringsFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  for (const item of [...event.dataTransfer.items].filter((each) => each.kind === "file")) {
    const entry = item.webkitGetAsEntry();
    if (entry?.isDirectory) addEntry(entry);
    else add(item.getAsFile());
  }
});
addEventListener("beforeunload", (event) => active && event.preventDefault());
