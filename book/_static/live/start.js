// Starts the live cells or the playground, or says why this copy of the book has neither.
// It is no module, since browsers refuse modules on file://.
(() => {
  const page = JSON.parse(document.getElementById("live").textContent);
  const playground = document.getElementById("playground");
  const obstacle = !page.runtime
    ? "This copy of the book was built without Python for the browser. To run code here, install npm, and then run "
    : location.protocol === "file:"
      ? "Browsers cannot start Python from a file. To edit and run code here, open the book with "
      : "";
  if (!obstacle) {
    import(playground ? "./playground.js" : "./cells.js").then((module) => module.start(page));
    return;
  }
  const anchor = playground ?? page.cells
    .filter((cell) => !cell.lacks)
    .map((cell) => document.querySelector(`.live-cell-${cell.at}:has(.cell_input)`))
    .find(Boolean);
  const note = Object.assign(document.createElement("p"), { className: "live-note", textContent: obstacle });
  note.append(Object.assign(document.createElement("code"), { textContent: "make serve" }), ".");
  anchor?.before(note);
})();
