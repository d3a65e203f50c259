// Fields that save themselves. `data-saves` is the address that takes a PATCH of the field.

import { api, on, toast } from "./live.js";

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
