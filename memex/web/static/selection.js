// Select results, and tag or trash them at once.

import { trashed } from "./actions.js";
import { bind } from "./keys.js";
import { $, $$, api, counted, on, refresh, toast } from "./live.js";

const bar = $("#bulk");
const chosen = new Set();
const boxes = () => $$(".hits input");
let query = $("#results").dataset.query;
let anchor = null;

function show() {
  const total = Number($("#results").dataset.total);
  for (const box of boxes()) box.checked = chosen.has(box.value);
  const ticked = boxes().filter((box) => box.checked).length;
  Object.assign($("#select-page") ?? {}, {
    checked: ticked === boxes().length,
    indeterminate: ticked > 0 && ticked < boxes().length,
  });
  bar.hidden = !chosen.size;
  $("strong", bar).textContent = `${chosen.size.toLocaleString("en")} selected`;
  const [start, goal] = chosen;
  Object.assign($("#connect"), { search: new URLSearchParams({ start, goal }), hidden: chosen.size !== 2 });
  Object.assign($("#select-all"), {
    textContent: `Select all ${total.toLocaleString("en")}`,
    hidden: chosen.size >= total,
  });
}

function choose(ids, isChosen = true) {
  for (const id of ids) chosen[isChosen ? "add" : "delete"](id);
  show();
}

const clear = () => choose([...chosen], false);
const focused = () => $(".hits li:focus-within input");

/** A key acts on the selection, or else on the result that has the focus. */
function hasSelection() {
  if (!chosen.size && focused()) choose([focused().value]);
  return chosen.size > 0;
}

on("click", ".hits input", (box, event) => {
  const ids = boxes().map((each) => each.value);
  const ends = [box.value, event.shiftKey && ids.includes(anchor) ? anchor : box.value];
  const [first, last] = ends.map((id) => ids.indexOf(id)).sort((a, b) => a - b);
  anchor = box.value;
  choose(ids.slice(first, last + 1), box.checked);
});
on("change", "#select-page", (all) => choose(boxes().map((box) => box.value), all.checked));
on("click", "#select-none", clear);
on("click", "#select-all", async () => {
  const asked = query;
  const search = new URLSearchParams({ q: asked, limit: $("#results").dataset.total });
  const { hits } = await api("GET", `/api/search?${search}`);
  if (asked === query) choose(hits.map((hit) => hit.id));
});
on("submit", "#bulk", async (_, event) => {
  event.preventDefault();
  const verb = event.submitter.value;
  const changed = await api("POST", "/api/tags", { ids: [...chosen], [verb]: bar.tags.value });
  toast(`${verb === "add" ? "Tagged" : "Untagged"} ${counted(changed.length, "document")}.`);
  bar.reset();
  clear();
  await refresh();
});
on("click", "#bulk-trash", async () => {
  trashed(await api("POST", "/api/trash", { ids: [...chosen] }));
  clear();
  await refresh();
});

// What one can no longer see must not stay selected. Turning the page keeps the selection.
document.addEventListener("refreshed", () => {
  if (query !== (query = $("#results").dataset.query)) chosen.clear();
  show();
});

bind("x", () => focused()?.click());
bind("t", () => hasSelection() && bar.tags.focus());
bind("# Delete", () => hasSelection() && $("#bulk-trash").click());
bind("Escape", clear);
