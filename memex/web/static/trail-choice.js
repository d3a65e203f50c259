// A form's choice of a trail, which may be a new one.

import { api, make, on } from "./live.js";

export function offer(form, id) {
  const { trail, newName } = form.elements;
  if ([...trail.options].some((option) => option.value === id)) trail.value = id;
  newName.disabled = newName.closest("label").hidden = trail.value !== "new";
}

/** The id of the chosen trail. A new one is made once, even if what follows fails. */
export async function chosen(form) {
  const { trail, newName } = form.elements;
  if (trail.value === "new") {
    const { id, name } = await api("POST", "/api/trails", { name: newName.value });
    trail.prepend(make("option", { value: id }, name));
    trail.closest("label").hidden = false;
    offer(form, id);
  }
  return trail.value;
}

on("change", "select[name=trail]", (select) => offer(select.form));
