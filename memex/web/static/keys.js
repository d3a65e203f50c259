// One key for each action. An element's `data-key` focuses or clicks it.

import { $, $$ } from "./live.js";

const bound = new Map();
const FIELDS = "input:not([type=checkbox]), textarea, select";

export function bind(keys, action) {
  for (const key of keys.split(" ")) bound.set(key, action);
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) {
    return target.form ? target.form.requestSubmit() : target.blur();
  }
  const hasModifier = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (hasModifier || event.isComposing || event.defaultPrevented || $("dialog[open]")) return;
  if (target.matches(FIELDS)) {
    if (key !== "Escape") return;
    event.preventDefault();
    return target.blur();
  }
  const element = $$("[data-key]").find((each) => each.dataset.key === key);
  if (!bound.has(key) && !element) return;
  event.preventDefault();
  if (bound.has(key)) bound.get(key)();
  else if (element.matches(FIELDS)) element.focus(), element.select();
  else element.click();
});
