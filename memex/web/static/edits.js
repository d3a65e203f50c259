// Fields that save themselves. `data-saves` is the address that takes a PATCH of the field.

import { $$, api, failed, on, refresh, toast } from "./live.js";

const FIELD = "[data-saves]";

async function save(field) {
  if (field.value === field.defaultValue || !field.checkValidity()) return;
  const { name, value, defaultValue } = field;
  field.defaultValue = value;
  try {
    const saved = await api("PATCH", field.dataset.saves, { [name]: value });
    // An emptied title or date goes back to what memex found.
    if (!value && !field.value && field.matches("input")) field.value = field.defaultValue = saved[name];
  } catch (error) {
    field.defaultValue = defaultValue;
    throw error;
  }
  toast("Saved.");
  document.dispatchEvent(new Event("saved"));
}

// Not on change, which a date field sends for each digit.
on("focusout", FIELD, save);
on("keydown", `input${FIELD}`, (field, event) => event.key === "Enter" && !event.isComposing && field.blur());
addEventListener("pagehide", () => document.activeElement.matches(FIELD) && save(document.activeElement));

// Another tab or a command may have changed a field, and typing over its old text would undo that.
const catchUp = () => document.hidden || refresh({ gently: true }).catch(failed);
document.addEventListener("visibilitychange", catchUp);
addEventListener("focus", catchUp);
addEventListener("pageshow", (event) => event.persisted && catchUp());
document.addEventListener("refreshed", ({ detail: page }) => {
  const address = (field) => `${field.dataset.saves} ${field.name}`;
  const values = new Map($$(FIELD, page).map((field) => [address(field), field.defaultValue]));
  for (const field of $$(FIELD)) {
    const value = values.get(address(field)) ?? field.value;
    if (field.value === field.defaultValue && field.value !== value) field.value = field.defaultValue = value;
  }
});
