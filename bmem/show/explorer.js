// Draws an explorer's frames (see explorer.py), or one plot, as SVG at whatever width the page gives it.
(() => {
  const DARK = "#22252a", SHADE = "#edf0f4", PHASE_ROWS = 3, LETTER = 6.6;

  function add(parent, tag, attributes = {}, text = "") {
    const drawn = tag === "svg" || parent instanceof SVGElement;
    const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return parent.appendChild(element);
  }

  function ticks(low, high, most, whole) {
    const least = Math.max((high - low) / most, whole ? 1 : 0), power = 10 ** Math.floor(Math.log10(least));
    const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= least), values = [];
    for (let n = Math.ceil(low / gap); n * gap <= high; n++) values.push(+(n * gap).toPrecision(12));
    return values;
  }

  function drawSeries(svg, [kind, , color], points) {
    if (kind === "points") {
      for (const [cx, cy] of points) if (cy !== null) add(svg, "circle", { cx, cy, r: 4, fill: color });
      return;
    }
    const d = points.map(([x, y], i) => (y === null ? "" : `${points[i - 1]?.[1] == null ? "M" : "L"}${x},${y}`)).join("");
    const dashes = kind === "dashed" ? "8 4" : "none";
    if (kind === "bars" || kind === "band") add(svg, "path", { d, fill: color, opacity: kind === "band" ? 0.3 : 1 });
    else add(svg, "path", { d, fill: "none", stroke: color, "stroke-width": color === DARK ? 4.5 : 2.4, "stroke-dasharray": dashes });
  }

  function drawFrame(view, frame, low, high) {
    const width = view.clientWidth || 600, height = 300, left = 48, right = width - 16, bottom = height - 42;
    const top = (frame.title ? 24 : 8) + (frame.phases.length ? 13 * PHASE_ROWS : 0), reach = high - low || 1;
    const X = (x) => left + ((x - frame.left) / (frame.right - frame.left)) * (right - left);
    const Y = (y) => (y === null ? null : bottom - (((y - low) / reach + 0.04) / 1.12) * (bottom - top));
    const svg = add(view, "svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": frame.alt, style: "display:block" });
    const write = (x, y, text, more) => add(svg, "text", { x, y, fill: DARK, "font-size": 12, "text-anchor": "middle", ...more }, text);

    const ends = Array(PHASE_ROWS).fill(-Infinity);
    frame.phases.forEach(([name, start, stop], index) => {
      if (index % 2) add(svg, "rect", { x: X(start), y: top, width: X(stop) - X(start), height: bottom - top, fill: SHADE });
      const half = ((name.length + 1) * LETTER) / 2, middle = Math.min(X((start + stop) / 2), width - half);
      const row = ends.findIndex((end) => end <= middle - half);
      if (row < 0) return;
      write(middle, top - 5 - 13 * row, name);
      ends[row] = middle + half;
    });
    let axes = `M${left},${top}V${bottom}H${right}`;
    const xTicks = frame.names.length ? frame.names.map((_, x) => x) : ticks(frame.left, frame.right, width / 45, frame.stepped);
    for (const x of xTicks) {
      write(X(x), bottom + 17, frame.names[x] ?? x);
      axes += `M${X(x)},${bottom}v4`;
    }
    for (const y of ticks(low, low + 1.08 * reach, 8)) {
      write(left - 7, Y(y) + 4, y, { "text-anchor": "end" });
      axes += `M${left},${Y(y)}h-4`;
    }
    add(svg, "path", { d: axes, fill: "none", stroke: DARK });
    write(width / 2, 14, frame.title, { "font-size": 14 });
    write((left + right) / 2, height - 6, frame.xlabel, { "font-size": 14 });
    write(-(top + bottom) / 2, 12, frame.ylabel, { "font-size": 14, transform: "rotate(-90)" });

    if (frame.cursor !== null) add(svg, "path", { d: `M${X(frame.cursor)},${top}V${bottom}`, stroke: DARK, "stroke-width": 1.5 });

    const legend = add(view, "div", { style: "display:flex;flex-wrap:wrap;justify-content:center;gap:0 16px" }), named = new Set([""]);
    for (const series of frame.series) {
      const [kind, label, , xs, ys] = series;
      drawSeries(svg, series, xs.map((x, i) => [X(x), Y(ys[i])]));
      if (named.has(label)) continue;
      named.add(label);
      const entry = add(legend, "span"), box = [[0, 1], [28, 1], [28, 11], [0, 11]];
      const sample = { points: [[14, 6]], bars: box, band: box }[kind] ?? [[0, 6], [28, 6]];
      drawSeries(add(entry, "svg", { width: 34, height: 12, "aria-hidden": true }), series, sample);
      entry.append(label);
    }
  }

  // `read` gives the control's index on the grid, or the text of a number that was typed in its place.
  function addControl(panel, [label, kind, options, start]) {
    const row = add(panel, "label", { style: "display:grid;grid-template-columns:2fr 3fr 4.5em;gap:8px;align-items:center;min-height:28px" });
    add(row, "span", { style: "text-align:right" }, label);
    // Without this attribute, JupyterLab takes the arrow keys for itself.
    const input = add(row, kind === "menu" ? "select" : "input", { "data-lm-suppress-shortcuts": true, style: "min-width:0" });
    if (kind === "checkbox") {
      Object.assign(input, { type: "checkbox", checked: start === 1, style: "justify-self:start" });
      return { read: () => +input.checked };
    }
    if (kind === "menu") options.forEach((option, value) => add(input, "option", { value }, option));
    else Object.assign(input, { type: "range", min: 0, max: options.length - 1 });
    input.value = start;
    if (kind === "menu") return { read: () => +input.value };

    const readout = add(row, "span", { "aria-hidden": true });
    let box = null;
    input.addEventListener("input", () => box && (box.value = options[input.value]));
    const read = () => {
      if (box && !options.includes(box.value)) return box.value;
      if (box && box.value !== options[input.value]) input.value = options.indexOf(box.value);
      input.setAttribute("aria-valuetext", (readout.textContent = options[input.value]));
      return +input.value;
    };
    const unlock = () => {
      if (box || options.some((option) => isNaN(option))) return;
      const step = options.every((option) => Number.isInteger(+option)) ? 1 : "any";
      box = add(row, "input", { type: "number", step, value: options[input.value], "aria-label": `${label}, any value`, style: "min-width:0" });
      readout.remove();
    };
    return { read, unlock };
  }

  // Lays out the element, and returns its panel for controls and a function that shows a frame.
  function addStage(element) {
    element.style = `display:block;max-width:680px;padding:8px;border:1px solid #ccd;border-radius:4px;font-size:14px;background:white;color:${DARK};color-scheme:light`;
    const panel = add(element, "div");
    const stage = add(element, "div", { style: "display:flex;flex-wrap:wrap;justify-content:center;align-items:center" });
    const scene = add(stage, "div"), view = add(stage, "div", { class: "view", style: "flex:1 1 300px;min-width:0" });
    const notes = add(element, "div", { class: "notes", "aria-live": "polite", style: "margin-top:6px;text-align:center" });
    let shown = null;
    const show = (frame, low = frame.bottom, high = frame.top) => {
      shown = [frame, low, high];
      scene.innerHTML = frame.image; // Like the notes, made and escaped in Python.
      view.replaceChildren();
      drawFrame(view, frame, low, high);
      notes.innerHTML = frame.notes;
    };
    new ResizeObserver(() => shown && show(...shown)).observe(panel);
    return { panel, show };
  }

  class Plot extends HTMLElement {
    connectedCallback() {
      if (!this.firstChild) addStage(this).show(JSON.parse(this.dataset.plot));
    }
  }

  class Explorer extends HTMLElement {
    connectedCallback() {
      if (this.firstChild) return;
      const { controls, keys, frames: packed = [], parts, first } = JSON.parse(this.dataset.explorer);
      const frames = packed.map((places) => Object.fromEntries(keys.map((key, i) => [key, parts[places[i]]])));
      // One y axis serves all frames, so that a change shows as a change.
      const low = Math.min(0, ...frames.map((frame) => frame.bottom)), high = Math.max(0, ...frames.map((frame) => frame.top));
      if (!first) add(this, "style", {}, "bmem-explorer:not(.live) + div { display: none }");
      this.classList.toggle("live", Boolean(first));
      const { panel, show } = addStage(this);
      this.controls = controls.map((control) => addControl(panel, control));
      const read = () => this.controls.map((control) => control.read());
      let asking = false;
      const redraw = async () => {
        const position = read();
        if (!first && position.every(Number.isInteger)) {
          const frame = frames[position.reduce((index, at, i) => index * controls[i][2].length + at, 0)];
          return show({ ...frame, series: frame.series.map((place) => parts[place]) }, low, high);
        }
        if (asking) return;
        asking = true;
        const frame = await this.compute(position);
        asking = false;
        if (JSON.stringify(read()) !== JSON.stringify(position)) redraw();
        else if (frame) show(frame, Math.min(low, frame.bottom), Math.max(high, frame.top));
      };
      panel.addEventListener("input", redraw);
      if (!first) return void redraw();
      read();
      show(first);
    }

    // From now on sliders take any number, and `compute(position)` gives the frames that are not stored.
    unlock(compute) {
      this.compute = compute;
      for (const control of this.controls) control.unlock?.();
    }
  }
  if (!customElements.get("bmem-explorer")) customElements.define("bmem-explorer", Explorer);
  if (!customElements.get("bmem-plot")) customElements.define("bmem-plot", Plot);
})();
