// The list of trails: take in one that was exported.

import { $, api, busy, on } from "./live.js";

on("click", "#import", () => $("#bundle").click());
on("change", "#bundle", (input) =>
  busy($("#import"), async () => {
    const [file] = input.files;
    input.value = "";
    const trail = await api("POST", "/api/trails/import", file);
    location.assign(`/trails/${trail.id}`);
  }),
);
