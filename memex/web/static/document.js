// The document page: its side panel, and the way back.

import "./edits.js";
import { $, failed, fragment, on, refresh } from "./live.js";
import "./quoting.js";
import "./reader.js";

document.addEventListener("saved", () => refresh().catch(failed));

fragment($("#related").dataset.src).then(
  (html) => ($("#related").innerHTML = html),
  (error) => ($("#related small").textContent = error.message),
);

on("click", "#back", (link, event) => {
  const cameFromResults = document.referrer && new URL(document.referrer).pathname === "/";
  if (!cameFromResults || link.pathname !== "/" || history.length < 2) return;
  event.preventDefault();
  history.back();
});

// Once it has been read, there are new pages and marks to show.
const status = $("#state").dataset.status;
document.addEventListener("refreshed", () => {
  const isTyping = document.activeElement.matches("#edits [name], dialog *");
  if ($("#state").dataset.status !== status && !isTyping) location.reload();
});
