// The document page: edits that save themselves, and the way back.

import { $, api, on, refresh, toast } from "./live.js";
import "./reader.js";

async function save(field) {
  if (field.value === field.defaultValue || !field.checkValidity()) return;
  const { name, value, defaultValue } = field;
  field.defaultValue = value;
  try {
    const saved = await api("PATCH", $("#edits").dataset.url, { [name]: value });
    // An emptied field goes back to what memex found.
    if (field.value === value) field.value = field.defaultValue = saved[name];
  } catch (error) {
    field.defaultValue = defaultValue;
    throw error;
  }
  toast("Saved.");
  await refresh();
}

const FIELD = "#edits > label > [name]";
// Not on change, which a date field sends for each digit.
on("focusout", FIELD, save);
on("keydown", `${FIELD}:is(input)`, (field, event) => event.key === "Enter" && !event.isComposing && field.blur());
addEventListener("pagehide", () => document.activeElement.matches(FIELD) && save(document.activeElement));

on("click", "#back", (_, event) => {
  const cameFromResults = document.referrer && new URL(document.referrer).pathname === "/";
  if (!cameFromResults || history.length < 2) return;
  event.preventDefault();
  history.back();
});

// Once it has been read, there are new pages and marks to show.
const status = $("#state").dataset.status;
document.addEventListener("refreshed", () => {
  const isTyping = document.activeElement.matches("#edits [name]");
  if ($("#state").dataset.status !== status && !isTyping) location.reload();
});
