// The playground: three ways to state a task, and its certificate. See bmem/course/live/playground.py.
import { button, createEditor, make, output, stored } from "./dom.js";
import { Python } from "./python.js";
import { timelineEditor } from "./timeline.js";

const EXAMPLES = {
  timeline: "cue A 2, cue B 2, wait 2, decide A, wait 2, decide B",
  python: `from bmem.tasks import Phase, Task

Task(
    {"side": ["left", "right"], "colour": ["red", "blue"]},
    [
        Phase("cues", lambda side: side, "wait"),
        Phase("cues", lambda colour: colour, "wait"),
        Phase("gap", "blank", "wait", steps=2),
        Phase("grasp", "object", lambda side: side),
        Phase("gap", "blank", "wait", steps=2),
        Phase("place", "bins", lambda colour: colour),
    ],
)`,
};
const TABS = { timeline: "Timeline", python: "Python", log: "Your log" };
const TYPING_PAUSE = 600; // Milliseconds. Half-typed Python is seldom worth running.
const MOST_BYTES = 100e6;

const sources = { ...EXAMPLES };
let python, editor, mode = "timeline", file = null, typing;
let allowed = false; // Python code runs by itself only after a click on Certify, and a new link takes that back.
let busy = false, wanted = 0, again = 0; // Requests are numbered. `again` is one that had to wait.

const results = make("div", { className: "cell_output live-results mathjax_ignore" });
const pictures = make("div", { className: "cell_output live-pictures mathjax_ignore" });
const state = make("span", { className: "live-state", role: "status" });
const timeline = timelineEditor(() => (keep("timeline", timeline.get()), certify()));
const fields = Object.fromEntries(["episode", "step", "observation", "action"].map((name) => [name, make("input", { placeholder: "found by name", autocapitalize: "off", onchange: certify })]));
const whole = make("input", { type: "checkbox", onchange: certify });
const picker = make("input", { type: "file", onchange: () => take(picker.files[0]) });
const link = make("input", { readOnly: true, hidden: true, ariaLabel: "A link to this task", className: "live-link" });
const download = button("Download the certificate", save, { disabled: true });
const share = button("Copy a link", copyLink);
const panels = {
  timeline: timeline.element,
  python: make("div", { className: "live-editor mathjax_ignore" }),
  log: make("div", { className: "live-drop" },
    make("label", {}, "Drop a CSV file on this page, or choose one. It stays on your machine. ", picker),
    make("div", { className: "live-fields" }, ...Object.entries(fields).map(([name, input]) => make("label", {}, `${name} column`, input))),
    make("label", {}, whole, " The log lists all that can happen, and is not a sample"),
  ),
};
const tabs = Object.fromEntries(Object.entries(TABS).map(([name, label]) => [name, button(label, () => choose(name))]));

function keep(name, source) {
  sources[name] = source;
  stored(name).set(source === EXAMPLES[name] ? null : source);
  stored("mode").set(name);
  link.hidden = true;
  // The address would otherwise bring the link's task back at a reload.
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

function clear(message) {
  wanted++;
  clearTimeout(typing);
  results.replaceChildren();
  pictures.replaceChildren();
  download.disabled = link.hidden = true;
  state.textContent = message;
}

function choose(name) {
  mode = name;
  for (const each of Object.keys(TABS)) {
    panels[each].hidden = each !== name;
    tabs[each].ariaPressed = each === name;
  }
  share.hidden = name === "log";
  clear(name === "log" && !file ? "" : "Press Certify.");
  if (name !== "python") return;
  const onChange = (source) => {
    if (source === sources.python) return;
    keep("python", source);
    clearTimeout(typing);
    typing = setTimeout(certify, TYPING_PAUSE);
  };
  editor ??= createEditor(panels.python, sources.python, { label: "The task in Python", onChange, onRun: press });
}

function load(name, source) {
  sources[name] = source;
  if (name === "timeline") timeline.set(source);
  else editor?.then((made) => made.replace(source));
}

function followLink() {
  const given = new URLSearchParams(location.hash.slice(1)), name = Object.keys(EXAMPLES).find((each) => given.has(each));
  if (!name) return;
  allowed = false;
  load(name, given.get(name).replace(/\r\n?/g, "\n"));
  choose(name);
  state.textContent = name === "python" ? "This code came with the link. Read it, and press Certify if you trust it." : "This task came with the link. Press Certify.";
}

function press() {
  allowed ||= mode === "python";
  certify();
}

async function ask() {
  if (mode !== "log") return python.call(mode, [sources[mode]]);
  if (file.size > MOST_BYTES) return { error: `${file.name} is too large for the browser: the limit is ${MOST_BYTES / 1e6} MB. Use bmem certify.` };
  const options = Object.fromEntries(Object.entries(fields).map(([name, input]) => [name, input.value.trim()]));
  return python.call("log", [file.name, { ...options, whole: whole.checked }], new Uint8Array(await file.arrayBuffer()));
}

// One request at a time. If the task changes meanwhile, the answer is dropped and the newest task is asked for.
async function certify() {
  if ((mode === "python" && !allowed) || (mode === "log" && !file)) return;
  clearTimeout(typing);
  const turn = ++wanted;
  download.disabled = true;
  state.textContent = "Certifying…";
  again = busy && turn;
  if (busy) return;
  busy = true;
  try {
    const { html, error, status, printed } = await ask();
    if (turn === wanted) {
      results.replaceChildren(...(printed ? [output({ text: printed })] : []), output({ html, error }));
      const { classes, controller } = error ? {} : await python.call("pictures");
      if (turn === wanted) {
        const titled = (title, html) => (html ? [make("p", { className: "rubric" }, title), output({ html })] : []);
        pictures.replaceChildren(...titled("The classes", classes), ...titled("The controller", controller));
        download.disabled = Boolean(error);
        state.textContent = error ? "" : `Status: ${status}.`;
      }
    }
  } catch (error) {
    clear("");
    results.append(output({ error: error.message }));
  }
  busy = false;
  if (again === wanted) certify();
}

function take(given) {
  if (!given) return;
  file = given;
  choose("log");
  certify();
}

async function save() {
  try {
    const href = URL.createObjectURL(new Blob([await python.call("saved")], { type: "application/json" }));
    make("a", { href, download: "certificate.json" }).click();
  } catch (error) {
    state.textContent = error.message;
  }
}

function copyLink() {
  link.value = `${location.href.split("#")[0]}#${new URLSearchParams({ [mode]: sources[mode] })}`;
  link.hidden = false;
  link.select();
  // Over plain HTTP there is no clipboard, and the selected text has to do.
  navigator.clipboard?.writeText(link.value).then(() => (state.textContent = "The link is copied."), () => {});
}

function reset() {
  if (mode === "log") {
    file = null;
    for (const input of [picker, ...Object.values(fields)]) input.value = "";
    whole.checked = false;
  } else {
    load(mode, EXAMPLES[mode]);
    keep(mode, EXAMPLES[mode]);
  }
  choose(mode);
}

export function start(page) {
  python = new Python(page.runtime);
  document.getElementById("playground").append(
    make("div", { className: "live-tools", role: "group", ariaLabel: "How to state the task" }, ...Object.values(tabs)),
    ...Object.values(panels),
    make("div", { className: "live-tools" }, button("Certify", press, { className: "live-button live-main" }), button("Reset", reset), share, download, state),
    link, results, pictures,
  );
  for (const name of Object.keys(EXAMPLES)) load(name, stored(name).get() ?? EXAMPLES[name]);
  choose(stored("mode").get() === "python" ? "python" : "timeline");
  followLink();
  addEventListener("hashchange", followLink);
  const withFile = (action) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation(); // The editor would paste the file.
    action?.(event.dataTransfer.files[0]);
  };
  addEventListener("dragover", withFile(), true);
  addEventListener("drop", withFile(take), true);
}
