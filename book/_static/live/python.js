// The page's side of the worker, and the bar that shows what Python is doing.
import { button, make } from "./dom.js";

export class Python {
  #worker = null;
  #ready = false;
  #waiting = []; // The worker answers in order.

  constructor(runtime) {
    this.runtime = runtime;
    this.message = make("span", { role: "status" });
    this.progress = make("progress", { max: runtime.bytes, ariaLabel: "Python's download" });
    this.bar = make("div", { className: "live-bar", hidden: true }, this.message, this.progress, button("Stop", () => this.stop()));
    document.body.append(this.bar);
    import("./runtime/explorer.js");
  }

  start() {
    if (this.#worker) return;
    this.#worker = new Worker(new URL(`worker.js?${this.runtime.version}`, import.meta.url), { type: "module" });
    this.#worker.onerror = (event) => this.#broken(event.message ?? "its script did not load");
    this.#worker.onmessage = ({ data }) => {
      if ("broken" in data) this.#broken(data.broken);
      else if ("loaded" in data) this.progress.value = data.loaded;
      else if ("ready" in data) {
        this.#ready = true;
        document.dispatchEvent(new Event("python-ready"));
      } else if ("fault" in data) this.#waiting.shift().reject(new Error(data.fault));
      else this.#waiting.shift().resolve(data.value);
      this.#show();
    };
    this.progress.value = 0;
    this.#show();
  }

  call(method, parameters = [], bytes = undefined) {
    this.start();
    this.#worker.postMessage({ request: JSON.stringify([method, parameters]), bytes });
    const answer = new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
    this.#show();
    return answer;
  }

  // A static site cannot interrupt a worker, so this ends it. The next call starts another.
  stop(reason = "Stopped.") {
    if (this.#worker) this.#worker.onmessage = null;
    this.#worker?.terminate();
    this.#worker = null;
    this.#ready = false;
    for (const { reject } of this.#waiting.splice(0)) reject(new Error(reason));
    this.#show();
  }

  #broken(cause) {
    this.stop(`Python ${this.#ready ? "broke down" : "could not start"}: ${cause}. Run again to try afresh.`);
  }

  #show() {
    this.bar.hidden = !this.#worker || (this.#ready && !this.#waiting.length);
    this.progress.hidden = this.#ready;
    const fetching = `Fetching Python (${Math.round(this.runtime.bytes / 1e6)} MB)`;
    const text = this.#ready ? "Running" : this.progress.value < this.progress.max ? fetching : "Starting Python";
    if (this.message.textContent !== text) this.message.textContent = text;
  }
}
