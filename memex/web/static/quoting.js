// Add the selected passage, or the whole document, to a trail.

import { $, api, busy, on, refresh, toast } from "./live.js";
import { chosen, offer } from "./trail-choice.js";

const [button, dialog, form] = [$("#quote"), $("#step-dialog"), $("#stepping")];
let passage = null;

/** A drag seldom ends exactly where a word does. */
function inWholeWords(text, { startContainer, startOffset, endContainer, endOffset }) {
  const before = startContainer.data?.slice(Math.max(0, startOffset - 40), startOffset + 1) ?? "";
  const after = endContainer.data?.slice(Math.max(0, endOffset - 1), endOffset + 40) ?? "";
  const head = startOffset < startContainer.length && before.match(/[\p{LC}\p{N}]+$/u)?.[0].slice(0, -1);
  const tail = endOffset && after.match(/^[\p{LC}\p{N}]+/u)?.[0].slice(1);
  return text && `${head || ""}${text}${tail || ""}`;
}

function selected() {
  const selection = getSelection();
  const range = selection.rangeCount && selection.getRangeAt(0);
  if (!range || !$("#sheets:not(.metadata)")?.contains(range.startContainer)) return null;
  const quote = inWholeWords(selection.toString(), range).replace(/\s+/g, " ").trim();
  const page = Number(range.startContainer.parentElement.closest("[data-page]")?.dataset.page);
  return quote ? { quote, page: page || null, box: range.getBoundingClientRect() } : null;
}

function placeButton() {
  const box = selected()?.box;
  button.hidden = !box || dialog.open;
  if (button.hidden) return;
  const within = (value, most) => `${Math.max(8, Math.min(value, most))}px`;
  // A finger's selection has handles below it.
  const gap = matchMedia("(pointer: coarse)").matches ? 32 : 8;
  button.style.top = within(box.bottom + gap, innerHeight - 120);
  button.style.left = within((box.left + box.right - button.offsetWidth) / 2, innerWidth - button.offsetWidth - 8);
}

document.addEventListener("selectionchange", placeButton);
addEventListener("scroll", placeButton, { passive: true });
// The button must neither get in the way of a selection that grows, nor end one.
on("pointerdown", "#sheets", (_, event) => (button.inert = event.pointerType === "mouse"));
addEventListener("pointerup", () => (button.inert = false));
on("mousedown", "[data-quotes]", (_, event) => event.preventDefault());

on("click", "[data-quotes]", () => {
  passage = selected();
  Object.assign($("blockquote", form), { textContent: passage?.quote ?? "", hidden: !passage });
  $("p", form).hidden = !!passage;
  offer(form, localStorage.trail);
  dialog.showModal();
  (form.newName.disabled ? form.note : form.newName).focus();
  placeButton();
});

on("submit", "#stepping", (_, event) => {
  event.preventDefault();
  return busy(form, async () => {
    const id = (localStorage.trail = await chosen(form));
    const step = { id: dialog.dataset.id, quote: passage?.quote, page: passage?.page, note: form.note.value };
    const trail = await api("POST", `/api/trails/${id}/steps`, step);
    form.reset();
    dialog.close();
    getSelection().removeAllRanges();
    toast(`Added to “${trail.name}” as step ${trail.steps.length}.`);
    await refresh();
  });
});
