// Runs the exercises of a page. It is a worker so that the page can terminate an infinite loop.
import { loadPyodide } from "../static/pyodide/pyodide.mjs";

const MAX_OUTPUT_CHARACTERS = 10_000;
let outputLength = 0;

function createStream() {
  const decoder = new TextDecoder();
  return {
    write(bytes) {
      // An infinite loop that prints must not flood the page with messages.
      if (outputLength < MAX_OUTPUT_CHARACTERS) {
        let text = decoder.decode(bytes, { stream: true }).slice(0, MAX_OUTPUT_CHARACTERS - outputLength);
        outputLength += text.length;
        if (outputLength >= MAX_OUTPUT_CHARACTERS) text += "\n[Further output is not shown.]\n";
        postMessage({ type: "output", text });
      }
      return bytes.length;
    },
  };
}

// If its WebAssembly module fails to load, loadPyodide only logs a warning and never settles.
function watchWebAssemblyFailure() {
  const { instantiateStreaming } = WebAssembly;
  return new Promise((_, reject) => {
    WebAssembly.instantiateStreaming = (...args) => instantiateStreaming(...args).catch(reject);
  });
}

async function loadRunner() {
  const failure = watchWebAssemblyFailure();
  const pyodide = await Promise.race([failure, loadPyodide({ packages: ["numpy", "ldfcourse"] })]);
  const runner = pyodide.pyimport("ldfcourse.grading.practice").run_exercise;
  pyodide.setStdin({ error: true });
  pyodide.setStdout(createStream());
  pyodide.setStderr(createStream());
  return runner;
}

const runnerPromise = loadRunner();

onmessage = async ({ data: { code, check } }) => {
  try {
    const runExercise = await runnerPromise;
    outputLength = 0;
    postMessage({ type: "started" });
    const result = runExercise(code, check);
    const [isCorrect, message] = result.toJs();
    result.destroy();
    postMessage({ type: "result", isCorrect, message });
  } catch (error) {
    postMessage({ type: "failure", message: String(error) });
  }
};
