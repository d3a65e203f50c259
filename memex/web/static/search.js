// Search as you type. The address holds the whole state, and the page follows it.

import { bind } from "./keys.js";
import { $, $$, on, refresh } from "./live.js";
import "./selection.js";

// After such a pause, further typing is a new step for Back.
const PAUSE_MS = 1500;
const box = $("#q");
const parameters = () => new URLSearchParams(location.search);
let lastTyped = -Infinity;

function go(url, { replace = false } = {}) {
  if (url.href !== location.href) history[replace ? "replaceState" : "pushState"](null, "", url);
  scrollTo(0, 0);
  return follow();
}

function follow() {
  const words = parameters().get("q") ?? "";
  if (box.value !== words) box.value = words;
  return refresh();
}

function withParameter(name, value) {
  const url = new URL(location);
  url.searchParams.delete("page");
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  return url;
}

// One search at a time, so that fast typing queues nothing up and every answer is shown.
let searching = null;
function typed() {
  searching ??= (async () => {
    while (box.value !== (parameters().get("q") ?? "")) {
      const replace = performance.now() - lastTyped < PAUSE_MS;
      lastTyped = performance.now();
      await go(withParameter("q", box.value), { replace });
    }
  })().finally(() => (searching = null));
  return searching;
}

function step(by) {
  const links = $$(".hits h2 a");
  const at = links.findIndex((link) => link.closest("li").contains(document.activeElement));
  if (at + by < 0) return box.focus();
  links[at + by]?.focus({ preventScroll: true });
  links[at + by]?.closest("li").scrollIntoView({ block: "nearest" });
}

on("input", "#q", typed);
on("submit", "#find", async (_, event) => {
  event.preventDefault();
  await typed();
  box.blur();
  step(1);
});
on("keydown", "#q", (_, event) => {
  if (event.key !== "ArrowDown" || event.isComposing) return;
  event.preventDefault();
  step(1);
});
on("change", "#sort", (sort) => go(withParameter("sort", sort.value === "relevance" ? "" : sort.value)));
on("click", "body", (_, { target }) => {
  if (!target.closest("summary")) $("main").classList.toggle("filtering", !!target.closest("#show-facets"));
});
on("click", "[data-in-place] a", (link, event) => {
  const extendsPeriod = event.shiftKey && link.closest(".years");
  if (event.ctrlKey || event.metaKey || (event.shiftKey && !extendsPeriod)) return;
  event.preventDefault();
  lastTyped = -Infinity;
  if (!extendsPeriod) return go(new URL(link.href));
  const years = [link, ...$$(".years [aria-current]")].map((each) => each.textContent.trim()).sort();
  return go(withParameter("date", `${years[0]}..${years.at(-1)}`));
});

addEventListener("popstate", follow);
// Coming back from a document, which may have been changed there.
addEventListener("pageshow", (event) => {
  const [navigation] = performance.getEntriesByType("navigation");
  if (event.persisted || navigation?.type === "back_forward") follow();
});
document.addEventListener("refreshed", () => {
  const count = $("#results h1").textContent;
  if ($("#announcement").textContent !== count) $("#announcement").textContent = count;
});

bind("j ArrowDown", () => step(1));
bind("k ArrowUp", () => step(-1));

if (matchMedia("(hover: hover)").matches && !location.search) box.focus();
// What was typed before this script ran.
if (box.matches(":focus")) typed();
