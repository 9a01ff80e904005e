// Writes the runtime into the folder `runtime`: Pyodide, the editor, and the packages, compiled ahead.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";
import { loadPyodide } from "pyodide";

mkdirSync("runtime", { recursive: true });
buildSync({ entryPoints: ["editor.js"], bundle: true, minify: true, format: "esm", outfile: "runtime/editor.js" });
for (const name of ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json"]) {
  copyFileSync(`node_modules/pyodide/${name}`, `runtime/${name}`);
}

const pyodide = await loadPyodide();
pyodide.unpackArchive(new Uint8Array(readFileSync("sources.zip")), "zip", { extractDir: "/packages" });
pyodide.runPython("import sys; sys.path.append('/packages')");
pyodide.runPython(readFileSync("compile.py", "utf-8"));
for (const name of ["python_stdlib.zip", "packages.zip"]) writeFileSync(`runtime/${name}`, pyodide.FS.readFile(`/tmp/${name}`));
