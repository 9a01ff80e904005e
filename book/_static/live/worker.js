// Python, off the page's thread. bmem/course/live/worker.py answers the calls.
const RUNTIME = new URL("runtime/", import.meta.url).href;

// Pyodide fetches its own files, so progress is counted on a copy of each response.
function countDownloads() {
  const plainFetch = self.fetch;
  let loaded = 0;
  self.fetch = async (...request) => {
    const response = await plainFetch(...request);
    if (!response.ok) {
      postMessage({ broken: `${new URL(response.url).pathname} gave status ${response.status}` });
    } else if (/\.(wasm|zip)(\?|$)/.test(response.url)) {
      const count = new WritableStream({ write: (chunk) => postMessage({ loaded: (loaded += chunk.length) }) });
      response.clone().body.pipeTo(count).catch((error) => postMessage({ broken: error.message }));
    }
    return response;
  };
}

async function start() {
  countDownloads();
  const version = new URL(import.meta.url).search;
  const [pyodide, packages] = await Promise.all([
    import(`${RUNTIME}pyodide.mjs`).then(({ loadPyodide }) =>
      loadPyodide({ indexURL: RUNTIME, packageBaseUrl: RUNTIME, stdLibURL: `${RUNTIME}python_stdlib.zip${version}` }),
    ),
    fetch(`${RUNTIME}packages.zip${version}`).then((response) => response.arrayBuffer()),
  ]);
  pyodide.unpackArchive(packages, "zip", { extractDir: "/packages" });
  pyodide.runPython("import sys; sys.path.append('/packages')");
  const { answer } = pyodide.pyimport("bmem.course.live.worker");
  postMessage({ ready: true });
  return answer;
}

const started = start();
started.catch((error) => postMessage({ broken: error.message }));
onmessage = async ({ data: { request, bytes } }) => {
  const answer = await started;
  try {
    postMessage(JSON.parse(answer(request, bytes)));
  } catch (error) {
    postMessage({ broken: error.message }); // Python itself is lost, as when memory runs out.
  }
};
