// A trail's page: move, branch and remove its steps.

import "./edits.js";
import { $, $$, api, busy, failed, on, refresh, toast } from "./live.js";
import { chosen, offer } from "./trail-choice.js";

const { id } = $("#trail").dataset;
const steps = `/api/trails/${id}/steps`;
const stepOf = (element) => JSON.parse(element.closest("[data-step]").dataset.step);
// The trail that one has just looked at is the likeliest to grow.
localStorage.trail = id;

/** One change at a time: each shifts the numbers that the next one goes by. */
const change = (action) => busy($("main"), () => action().then(() => refresh()));

on("click", "[data-moves]", async (button) => {
  const to = Number(button.dataset.moves);
  await change(() => api("PATCH", `${steps}/${stepOf(button).number}`, { to }));
  const way = button.id.split("-")[0];
  ($(`#${way}-${to}:enabled`) ?? $(`#up-${to}:enabled, #down-${to}:enabled`))?.focus();
});

on("click", "[data-removes]", (button) =>
  change(async () => {
    const { number, id, page, quote, branch } = stepOf(button);
    const note = $("textarea", button.closest("li")).value;
    const canReturn = id && (!quote || stepOf(button).phrase);
    if (!canReturn && !confirm("This step cannot be brought back. Remove it?")) return;
    await api("DELETE", `${steps}/${number}`);
    const undo = () =>
      change(async () => {
        const last = (await api("POST", steps, { id, page, quote, note })).steps.length;
        await api("PATCH", `${steps}/${last}`, { branch, to: Math.min(number, last) });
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
    await api("PATCH", `${steps}/${branching.number}`, { branch: await chosen(form) });
    $("#branch-dialog").close();
  });
});

let dragged = null;
const markTarget = (target) => $$("[data-step]").forEach((each) => each.classList.toggle("target", each === target));
on("dragstart", ".number", (handle, event) => {
  dragged = stepOf(handle).number;
  event.dataTransfer.setData("application/x-memex-step", dragged);
  event.dataTransfer.setDragImage(handle.parentElement, 12, 24);
});
on("dragend", ".number", () => markTarget((dragged = null)));
on("dragover", "[data-step]", (target, event) => dragged && (event.preventDefault(), markTarget(target)));
on("drop", "[data-step]", (target, event) => {
  if (!dragged) return;
  event.preventDefault();
  const from = dragged;
  markTarget((dragged = null));
  return change(() => api("PATCH", `${steps}/${from}`, { to: stepOf(target).number }));
});

on("click", "#trash-trail", async () => {
  await api("POST", "/api/trash", { ids: [id] });
  // There it can be restored.
  location.replace(`/documents/${id}`);
});

// Steps may have been added or moved in another tab.
const catchUp = () => document.hidden || refresh({ gently: true }).catch(failed);
document.addEventListener("visibilitychange", catchUp);
addEventListener("pageshow", (event) => event.persisted && catchUp());
