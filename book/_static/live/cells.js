// Run, Edit and Reset under each cell. bmem/course/live/session.py decides which earlier cells run too.
import { button, createEditor, make, output, stored } from "./dom.js";
import { Python } from "./python.js";

const hash = (text) => [...text].reduce((total, letter) => (Math.imul(total, 31) + letter.codePointAt(0)) >>> 0, 7).toString(36);

class Cell {
  editor = null;
  runs = 0;

  constructor({ at, source, lacks }, earlier, page) {
    Object.assign(this, { original: source, lacks, page, upTo: [...earlier, this] });
    this.element = document.querySelector(`.live-cell-${at}`);
    this.input = this.element?.querySelector(".cell_input");
    // An edit is filed under its cell's text, so that it stays with that cell when the page gains others.
    this.edit = stored(`${hash(source)}:${earlier.filter((cell) => cell.original === source).length}`);
    this.source = (this.input && !lacks ? this.edit.get() : null) ?? source;
    if (!this.element) return;
    if (lacks) {
      const link = make("a", { href: page.notebook, download: "" }, "Download the notebook");
      this.input?.append(make("div", { className: "live-tools" }, make("span", {}, `This cell needs ${lacks}, so it cannot run here. `, link, ".")));
      return;
    }
    this.built = this.element.querySelector(".cell_output");
    this.results = make("div", { className: "cell_output docutils container live-results mathjax_ignore", hidden: true });
    this.element.append(this.results);
    this.offerAnyValue();
    if (this.input) this.addTools();
  }

  get edited() {
    return this.source !== this.original;
  }

  addTools() {
    this.listing = this.input.firstElementChild;
    this.editButton = button("Edit", async () => {
      this.page.python.start();
      (await this.open()).focus();
    });
    this.resetButton = button("Reset", () => this.reset(), { hidden: true });
    this.state = make("span", { className: "live-state", role: "status" });
    this.runButton = button("Run", () => this.run(), { title: "Run this cell in your browser" });
    this.box = make("div", { className: "live-editor mathjax_ignore" });
    this.input.append(this.box, make("div", { className: "live-tools" }, this.runButton, this.editButton, this.resetButton, this.state));
    if (this.edited) {
      this.input.closest("details.hide")?.setAttribute("open", "");
      this.open();
      this.changed(this.source);
    }
  }

  async open() {
    this.editButton.hidden = true;
    this.resetButton.hidden = false;
    const options = { label: `Cell ${this.upTo.length}`, onChange: (source) => this.changed(source), onRun: () => this.run() };
    const editor = await (this.editor ??= createEditor(this.box, this.source, options));
    this.listing.hidden = true;
    return editor;
  }

  changed(source) {
    this.source = source;
    this.edit.set(this.edited ? source : null);
    this.state.textContent = "Edited, and not yet run.";
  }

  async reset() {
    this.runs++;
    (await this.editor)?.remove();
    this.editor = null;
    this.changed(this.original);
    this.state.textContent = "";
    this.listing.hidden = this.editButton.hidden = false;
    this.resetButton.hidden = this.results.hidden = true;
    this.results.replaceChildren();
    if (this.built) this.built.hidden = false;
    this.runButton.focus();
  }

  request() {
    return this.upTo.map(({ source, edited, element }) => ({ source, edited, solution: Boolean(element?.closest(".solution")) }));
  }

  async run() {
    const run = ++this.runs, cells = this.request(), own = cells.length - 1;
    this.state.textContent = "Running…";
    let outputs;
    try {
      const results = await this.page.python.call("run", [cells]);
      const last = Object.keys(results).at(-1);
      for (const [index, found] of Object.entries(results)) {
        if (+index !== own && cells[index].edited) this.upTo[index].show(found, cells.slice(0, +index + 1));
      }
      outputs = results[own] ?? [{ error: `This needs cell ${+last + 1}, above, which failed:\n${results[last].at(-1).error}` }];
    } catch (error) {
      outputs = [{ error: error.message }];
    }
    if (run === this.runs) this.show(outputs, cells);
  }

  show(outputs, cells) {
    this.results.replaceChildren(...outputs.map(output));
    this.results.hidden = !outputs.length;
    if (this.built) this.built.hidden = true;
    this.resetButton.hidden = false;
    const stale = cells.at(-1).source !== this.source;
    this.state.textContent = stale ? "Edited, and not yet run." : outputs.at(-1)?.error ? "Did not finish." : "Ran in your browser.";
    this.unlock(this.results.querySelector("bmem-explorer"), cells);
  }

  // `cells` are the sources that made this explorer, so that its frames all show one task.
  async unlock(explorer, cells) {
    if (!explorer) return;
    await customElements.whenDefined("bmem-explorer");
    explorer.unlock((position) =>
      this.page.python.call("explore", [cells, position]).catch((error) => {
        explorer.querySelector(".view").replaceChildren();
        explorer.querySelector(".notes").textContent = error.message;
      }),
    );
  }

  offerAnyValue() {
    const explorer = this.built?.querySelector("bmem-explorer");
    if (!explorer?.querySelector("[type=range]")) return;
    const offer = make("div", { className: "live-tools" }, button("Try other values", () => this.page.python.start()));
    this.built.append(offer);
    const unlock = () => {
      const focused = offer.contains(document.activeElement);
      offer.remove();
      const cells = this.upTo.map(({ original }) => ({ source: original }));
      this.unlock(explorer, cells).then(() => focused && explorer.querySelector("[type=number]")?.focus());
    };
    document.addEventListener("python-ready", unlock, { once: true });
  }
}

export function start(page) {
  page.python = new Python(page.runtime);
  const cells = [];
  for (const cell of page.cells) cells.push(new Cell(cell, cells, page));
}
