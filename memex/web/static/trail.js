// A trail's page: move, branch and remove its steps.

import "./edits.js";
import { $, $$, api, busy, on, refresh, toast } from "./live.js";
import { chosen, offer } from "./trail-choice.js";

const trailId = $("#trail").dataset.id;
const steps = `/api/trails/${trailId}/steps`;
const stepOf = (element) => JSON.parse(element.closest("[data-step]").dataset.step);
// By its key: another tab may have changed the numbers.
const pathOf = (step) => `${steps}/${encodeURIComponent(step.key)}`;
// The trail that one has just looked at is the likeliest to grow.
localStorage.trail = trailId;

/** One change at a time, as each shifts the places. One that is refused shows how things are. */
const change = (action) => busy($("main"), () => action().finally(() => refresh()));

on("click", "[data-moves]", async (button) => {
  const to = Number(button.dataset.moves);
  await change(() => api("PATCH", pathOf(stepOf(button)), { to }));
  const way = button.id.split("-")[0];
  ($(`#${way}-${to}:enabled`) ?? $(`#up-${to}:enabled, #down-${to}:enabled`))?.focus();
});

on("click", "[data-removes]", (button) =>
  change(async () => {
    // As it is now, so that Undo also brings back what was written in another tab.
    const { key } = stepOf(button);
    const step = (await api("GET", `/api/trails/${trailId}`)).steps.find((each) => each.key === key);
    if (!step) return;
    const { number, id, page, quote, note, branch, phrase } = step;
    const canReturn = id && (!quote || phrase);
    if (!canReturn && !confirm("This step cannot be brought back. Remove it?")) return;
    await api("DELETE", pathOf(step));
    const undo = () =>
      change(async () => {
        const last = (await api("POST", steps, { id, page, quote, note })).steps.at(-1);
        await api("PATCH", pathOf(last), { branch, to: Math.min(number, last.number) });
      });
    toast(`Removed step ${number}.`, { undo: canReturn && undo });
  }),
);

let branching;
on("click", "[data-branches]", (button) => {
  branching = stepOf(button);
  offer($("#branching"), branching.branch ?? "");
  $("#branch-dialog").showModal();
});
on("submit", "#branching", (form, event) => {
  event.preventDefault();
  return change(async () => {
    await api("PATCH", pathOf(branching), { branch: await chosen(form) });
    $("#branch-dialog").close();
  });
});

let dragged = null;
const markTarget = (target) => $$("[data-step]").forEach((each) => each.classList.toggle("target", each === target));
on("dragstart", ".number", (handle, event) => {
  dragged = stepOf(handle);
  event.dataTransfer.setData("application/x-memex-step", dragged.key);
  event.dataTransfer.setDragImage(handle.parentElement, 12, 24);
});
on("dragend", ".number", () => markTarget((dragged = null)));
on("dragover", "[data-step]", (target, event) => dragged && (event.preventDefault(), markTarget(target)));
on("drop", "[data-step]", (target, event) => {
  if (!dragged) return;
  event.preventDefault();
  const from = dragged;
  markTarget((dragged = null));
  return change(() => api("PATCH", pathOf(from), { to: stepOf(target).number }));
});

on("click", "#trash-trail", async () => {
  await api("POST", "/api/trash", { ids: [trailId] });
  // There it can be restored.
  location.replace(`/documents/${trailId}`);
});
