// What every page does: take a scanner's keys, keep URLs short, and refresh the parts that are live.

// A scanner is a keyboard. Wherever no field has the focus, its first key moves it to the barcode field.
addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=file])");
  if (!typing && /^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    document.getElementById("scan")?.focus();
  }
});

addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "get") return;
  for (const name of new Set(formData.keys())) {
    if (formData.getAll(name).every((value) => value === "")) formData.delete(name);
  }
}, true);

// A hidden field that means nothing once another has changed, as a pad does under another program.
for (const field of document.querySelectorAll("[data-belongs-to]")) {
  for (const name of field.dataset.belongsTo.split(" ")) field.form.elements[name].addEventListener("change", () => field.remove());
}

function showMarkedLines(within) {
  for (const line of within.querySelectorAll(".lines > .marked")) {
    const box = line.parentElement;
    box.scrollTop = line.offsetTop - box.clientHeight / 3;
    box.scrollLeft = (line.querySelector("mark")?.offsetLeft ?? 0) - box.clientWidth * 0.7;
  }
}
showMarkedLines(document);

// An element with data-live="seconds" is replaced by its namesake from the same URL, until that has no data-live.
let timer;
async function refresh() {
  clearTimeout(timer);
  if (!document.hidden) {
    const answer = await fetch(location.href).catch(() => null);
    if (answer?.redirected) return location.reload();
    const text = answer?.ok ? await answer.text().catch(() => "") : "";
    const fresh = new DOMParser().parseFromString(text, "text/html");
    document.getElementById("offline").hidden = Boolean(text);
    for (const old of document.querySelectorAll("[data-live]")) {
      const next = fresh.getElementById(old.id);
      const selecting = !getSelection().isCollapsed && old.contains(getSelection().anchorNode);
      if (!next || selecting || next.isEqualNode(old)) continue;
      const controls = (region) => [...region.querySelectorAll("a, button")];
      const focused = controls(old).find((control) => control === document.activeElement);
      old.replaceWith(next);
      controls(next).find((control) => control.isEqualNode(focused))?.focus({ preventScroll: true });
      showMarkedLines(next);
    }
  }
  schedule();
}

function schedule() {
  const seconds = [...document.querySelectorAll("[data-live]")].map((region) => Number(region.dataset.live));
  clearTimeout(timer);
  if (seconds.length) timer = setTimeout(refresh, 1000 * Math.min(...seconds));
}
schedule();

// Calls `take` with the files that are dropped on a zone or chosen in its field.
function onFiles(zone, take) {
  const field = zone.querySelector("input[type=file]");
  field.addEventListener("change", () => {
    if (field.files.length) take([...field.files]);
    field.value = "";
  });
  // On the whole window, since a drop beside the zone would make the browser leave the page for the file.
  addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (event.dataTransfer.files.length) take([...event.dataTransfer.files]);
  });
}

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

function post(url, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return fetch(url, { method: "POST", body });
}

const NO_ANSWER = { error: { message: "It could not be sent, or the server did not answer. Try again." } };
const postToApi = (url, fields) => post(`/api/v1${url}`, fields).then((answer) => answer.json()).catch(() => NO_ANSWER);

// Machine reports go to the API one at a time, and each gets a line that says what became of it.
const upload = document.getElementById("upload");
if (upload) {
  let queue = Promise.resolve();
  onFiles(upload.querySelector(".drop"), (files) => {
    if (!upload.reportValidity()) return;
    const url = `/sources/${encodeURIComponent(upload.elements.source.value)}/files`;
    for (const file of files) {
      const line = element("li", {}, element("span", { className: "badge info" }, "… Sending"), ` ${file.name}`);
      upload.querySelector(".list").prepend(line);
      queue = queue.then(async () => {
        const { id, errors, error } = await postToApi(url, { file });
        const [tone, word] = !id ? ["fail", "✕ Not stored"] : errors ? ["fail", "✕ Rejected"] : ["pass", "✓ Stored"];
        const name = id ? element("a", { href: `/files/${id}` }, file.name) : file.name;
        const why = (error ?? errors?.[0])?.message;
        line.replaceChildren(element("span", { className: `badge ${tone}` }, word), " ", name, why ? `: ${why}` : "");
      });
    }
    queue = queue.then(refresh);
  });
}

// A preview stores nothing, so the workbook is kept here and sent again, with the preview's plan, to apply it.
const workbook = document.getElementById("workbook");
if (workbook) {
  const shown = document.getElementById("preview");
  const notice = (tone, text) => element("p", { className: `notice ${tone}` }, text);
  let [file, latest] = [null, 0];
  const preview = async () => {
    if (!file) return;
    const turn = ++latest;
    shown.replaceChildren(notice("info", `Reading ${file.name}…`));
    const answer = await post("/items/preview", { file, match: workbook.elements.match.value }).catch(() => null);
    if (answer?.redirected) return location.reload();
    const page = new DOMParser().parseFromString((await answer?.text()) ?? "", "text/html");
    if (turn === latest) shown.replaceChildren(...(page.querySelector("main")?.children ?? [notice("fail", NO_ANSWER.error.message)]));
  };
  onFiles(workbook.querySelector(".drop"), ([first]) => {
    file = first;
    preview();
  });
  workbook.elements.match.addEventListener("change", preview);
  shown.addEventListener("click", async ({ target }) => {
    if (!target.dataset.plan) return;
    target.disabled = true;
    const { id, error } = await postToApi("/items/imports", { file, ...target.dataset, wait: 0 });
    if (id) return location.assign(`/items/imports/${id}`);
    const again = element("button", { onclick: preview }, "Preview again");
    shown.replaceChildren(notice("fail", error.message), element("p", {}, again));
  });
}
