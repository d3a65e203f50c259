// Run the panes, and show what comes of it. They last as long as the tab.

import { $, $$, api, busy, make, on, toast } from "./live.js";

const form = $("#playground");
const panes = () => Object.fromEntries(new FormData(form));
const PLACE = /^(?:\/playground\/)?(flux|inputFile|transformationFile)(?:\.fix)?:(\d+)(?::(\d+))?/;

function keep() {
  try {
    sessionStorage.panes = JSON.stringify(panes());
  } catch {
    sessionStorage.removeItem("panes");
  }
}

function fill(texts) {
  for (const pane of $$("textarea", form)) pane.value = texts[pane.name];
  keep();
}

/** Select from a line and column to the end of that line. */
function showPlace([, name, line, column = 1]) {
  const pane = form[name];
  const lines = pane.value.split("\n").slice(0, line);
  const end = lines.join("\n").length;
  const start = Math.min(end, end - lines.at(-1).length + Number(column) - 1);
  pane.setSelectionRange(start, start);
  pane.focus();
  pane.setSelectionRange(start, end);
}

function failure(error) {
  const place = error.match(PLACE);
  const link = place && make("button", { type: "button", onclick: () => showPlace(place) }, "Show the place");
  return make("div", { className: "notice" }, make("p", {}, error.replace(PLACE, "$1, line $2")), link ?? "");
}

function show({ output, log, error, files, truncated }) {
  const named = Object.entries(files).concat(log ? [["Log", log]] : []);
  const parts = [
    error && failure(error),
    truncated && make("p", { className: "notice" }, "Only the start of the result is shown."),
    output && make("pre", {}, output),
    ...named.flatMap(([name, text]) => [make("h3", {}, name), make("pre", {}, text)]),
  ].filter(Boolean);
  $("#result").replaceChildren(...(parts.length ? parts : [make("small", {}, "It printed nothing.")]));
  $("#result").scrollIntoView({ block: "nearest" });
}

const run = () => busy(form, async () => show(await api("POST", "/api/playground", panes())));

on("submit", "#playground", (_, event) => (event.preventDefault(), run()));
on("input", "#playground textarea", keep);
on("change", "#example", (select) => {
  const before = panes();
  fill(JSON.parse(select.value));
  toast(`Loaded “${select.selectedOptions[0].text}”.`, { undo: async () => fill(before) });
  select.value = "";
  return run();
});

if (sessionStorage.panes) fill(JSON.parse(sessionStorage.panes));
