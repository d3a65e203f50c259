// Buttons and forms that call the API. `data-call` is the method and path, and `data-body` the
// JSON that a form's fields are added to. `data-done` is a message; `data-then` names a sequel.

import { $, $$, api, busy, counted, make, on, refresh, toast } from "./live.js";

export function trashed(documents) {
  const undo = async () => {
    await api("POST", "/api/restore", { ids: documents.map((each) => each._id) });
    toast("Restored.");
    await refresh();
  };
  toast(`Moved ${counted(documents.length, "document")} to the trash.`, { undo });
}

function retried(report) {
  const still = report.unread.find((each) => each.status === "locked");
  if (still && report.ids.length === 1) toast(still.reason, { isError: true });
  else toast("Reading again.");
}

/** Say what a purge would take and leave, and ask. */
function purging(survey, body) {
  const form = $("#purge-dialog form");
  const names = (documents) =>
    documents.slice(0, 8).map((each) => each.file_name).join(", ") + (documents[8] ? ", …" : "");
  const copies = [names(survey.containers), ...survey.mirrors, ...survey.kept_files].filter(Boolean);
  const lines = [
    `This deletes ${counted(survey.documents.length, "document")}, and cannot be undone: ` +
      names(survey.documents),
    copies.length ? `Copies stay in: ${copies.join(", ")}` : "",
    ...survey.problems,
  ];
  $("div", form).replaceChildren(...lines.filter(Boolean).map((line) => make("p", {}, line)));
  form.dataset.body = JSON.stringify({ ids: body.ids });
  $("#purge-dialog").showModal();
}

function purged({ problems }) {
  toast(["Deleted for good.", ...problems].join(" "), { isError: problems.length > 0 });
}

const openTrail = (trail) => location.assign(`/trails/${trail.id}`);

const SEQUELS = { trashed, retried, purging, purged, openTrail };

async function call(element) {
  const { call, body: given, done, then } = element.dataset;
  const [method, path] = call.split(" ");
  const body = JSON.parse(given ?? "{}");
  for (const field of $$("[name]", element)) body[field.name] = field.value;
  await busy(element, async () => {
    const answer = await api(method, path, body);
    element.reset?.();
    element.closest("dialog")?.close();
    if (done) toast(done);
    SEQUELS[then]?.(answer, body);
    if (then !== "openTrail") await refresh();
  });
}

on("click", "button[data-call]", call);
on("submit", "form[data-call]", (form, event) => {
  event.preventDefault();
  return call(form);
});
on("click", "#empty-trash", async () => {
  const ids = (await api("GET", "/api/trash")).map((each) => each._id);
  purging(await api("POST", "/api/purge", { ids, dry_run: true }), { ids });
});
on("click", "[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());
on("click", "[data-closes]", (button) => button.closest("dialog").close());

on("focusin", "[list=known-tags]", async () => {
  const { rows } = await api("GET", "/api/views/by_tag?group=true&limit=2000");
  $("#known-tags").replaceChildren(...rows.map((row) => make("option", { value: row.key })));
});
