// Load a document's sheets as they come near, and step through the matches on them.

import { $, $$, fragment, on } from "./live.js";

const sheets = $$(".sheet");
const opened = $("[data-opened]");
const loads = new Map();
const hitsOn = (sheet) => $$(".hit, mark:not(.more)", sheet);
const countOn = (sheet) => (sheet.dataset.src ? Number(sheet.dataset.hits) : hitsOn(sheet).length);
let current = null;

function load(sheet) {
  if (sheet.dataset.src && !loads.has(sheet)) {
    const loading = fragment(sheet.dataset.src).then((html) => {
      keepingPlace(() => {
        sheet.innerHTML = html;
        delete sheet.dataset.src;
      });
      showCount();
    });
    loads.set(sheet, loading.finally(() => loads.delete(sheet)));
  }
  return loads.get(sheet);
}

const inView = () => sheets.find((sheet) => sheet.getBoundingClientRect().bottom > innerHeight / 2);

/** A sheet that grows above the reader must not move what is being read. */
function keepingPlace(change) {
  const anchor = inView();
  const before = anchor?.getBoundingClientRect().top;
  change();
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - before);
}

function showCount() {
  const sum = (some) => some.reduce((total, sheet) => total + countOn(sheet), 0);
  const total = sum(sheets);
  const sheet = current?.closest(".sheet");
  const place = sheet && sum(sheets.slice(0, sheets.indexOf(sheet))) + hitsOn(sheet).indexOf(current) + 1;
  $("#stepper").hidden = !total;
  $("#stepper output").textContent = place ? `${place} of ${total}` : `${total} found`;
}

function goTo(hit) {
  current?.classList.remove("current");
  current = hit;
  hit.classList.add("current");
  const { top, bottom } = hit.getBoundingClientRect();
  const isClear = top > innerHeight * 0.22 && bottom < innerHeight * 0.7;
  hit.scrollIntoView({ block: isClear ? "nearest" : "center", inline: "nearest" });
  showCount();
}

async function step(by) {
  const from = current?.closest(".sheet") ?? inView() ?? sheets[0];
  const beside = current && hitsOn(from)[hitsOn(from).indexOf(current) + by];
  if (beside) return goTo(beside);
  const start = sheets.indexOf(from);
  for (let distance = current ? 1 : 0; distance <= sheets.length; distance += 1) {
    const sheet = sheets.at((start + by * distance) % sheets.length);
    if (countOn(sheet)) await load(sheet);
    if (hitsOn(sheet).length) return goTo(hitsOn(sheet).at(by > 0 ? 0 : -1));
  }
}

/** The first match of the stretch that holds the most different words, as in a snippet. */
function bestHit(sheet) {
  const places = hitsOn(sheet).slice(0, 2000).map((hit) => ({
    hit,
    top: hit.getBoundingClientRect().top,
    word: (hit.dataset.words ?? hit.textContent).toLowerCase().slice(0, 4),
  }));
  const merits = places.map(({ top }, at) => {
    const near = places.slice(at, at + 8).filter((each) => Math.abs(each.top - top) < 60);
    return new Set(near.map((each) => each.word)).size;
  });
  return places[merits.indexOf(Math.max(...merits))]?.hit;
}

/** The address keeps the page, so that a reload or a bookmark returns to it. */
function notePage() {
  const page = inView()?.dataset.page;
  if (!page || !$("#page")) return;
  if (!$("#page").matches(":focus")) $("#page").value = page;
  for (const link of [location, ...$$(".tabs a:not(.to-about)")]) {
    const url = new URL(link.href);
    url.searchParams.set("page", page);
    if (link === location) history.replaceState(null, "", url);
    else link.href = url;
  }
}

let steps = Promise.resolve();
on("click", "[data-step]", (button) => {
  const taken = steps.then(() => step(Number(button.dataset.step)));
  steps = taken.catch(() => {});
  return taken;
});
on("change", "#page", (field) => $(`.sheet[data-page="${Number(field.value)}"]`)?.scrollIntoView());

if (opened) {
  const image = $("img", opened);
  if (image) $("#sheets").style.setProperty("--ratio", `${image.getAttribute("width")} / ${image.getAttribute("height")}`);
  history.scrollRestoration = "manual";
  if (opened !== sheets[0]) opened.scrollIntoView();
  const best = bestHit(opened);
  if (best) goTo(best);
  showCount();

  // Sheets that only fly past are not loaded.
  const near = new Set();
  let settling;
  const settle = () => {
    clearTimeout(settling);
    settling = setTimeout(() => {
      for (const sheet of near) load(sheet)?.catch(() => {});
      notePage();
    }, 60);
  };
  const watcher = new IntersectionObserver(
    (changes) => {
      for (const { target, isIntersecting } of changes) near[isIntersecting ? "add" : "delete"](target);
      settle();
    },
    { rootMargin: "150% 0px" },
  );
  for (const sheet of sheets) watcher.observe(sheet);
  addEventListener("scroll", settle, { passive: true });
}
