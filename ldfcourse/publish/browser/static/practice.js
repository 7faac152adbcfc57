// Adds an editor and the Run and Stop buttons to each practice exercise of a page.
// Without this script, and from file://, the page shows the starting code and a note.
(() => {
  if (!location.protocol.startsWith("http")) return; // a browser starts no worker from file://
  const scriptUrl = document.currentScript.src;
  const CONTROLS = `
    <div class="ldf-practice-buttons">
      <button type="button" class="ldf-practice-run">Run</button>
      <button type="button" class="ldf-practice-stop" aria-disabled="true">Stop</button>
      <button type="button" class="ldf-practice-reset">Reset the code</button>
    </div>
    <pre class="ldf-practice-output" role="region" aria-label="Output" tabindex="0" hidden></pre>
    <p class="ldf-practice-status" role="status"></p>
    <p class="ldf-practice-help">Shift+Enter runs the code. Tab indents a line. To leave the editor,
      press Escape and then Tab.</p>`;

  // The exercises of a page share one worker, and one of them runs at a time.
  let worker = null;
  let runningExercise = null;

  function terminateWorker() {
    worker.onmessage = worker.onerror = null;
    worker.terminate();
    worker = null;
  }

  class Exercise {
    constructor(note) {
      const { name, stub, check } = JSON.parse(note.dataset.exercise);
      this.stub = stub;
      this.check = check;
      // Several courses can share an origin, as on GitHub Pages.
      this.storageKey = `ldf-practice:${new URL(name, scriptUrl).pathname}`;
      this.box = note.closest(".ldf-box");
      this.listing = note.previousElementSibling;
      note.outerHTML = CONTROLS;
      for (const part of ["run", "stop", "reset", "output", "status", "help"]) {
        this[`${part}Element`] = this.box.querySelector(`.ldf-practice-${part}`);
      }
      this.helpElement.id = `${this.box.id}-help`;
      this.runElement.onclick = () => this.run();
      this.stopElement.onclick = () => this.stop();
      this.resetElement.onclick = async () => (await this.loadEditor())?.setCode(stub);
      this.setState("idle", "Run downloads Python (about 20 MB) once, and checks your code.");
      const observer = new IntersectionObserver(
        (entries) => entries.some((entry) => entry.isIntersecting) && this.loadEditor(),
        { rootMargin: "1000px" },
      );
      observer.observe(this.box);
    }

    loadEditor() {
      return (this.editorPromise ??= import(new URL("editor.js", scriptUrl)).then(
        ({ createEditor }) => {
          const editor = createEditor({
            code: this.readSavedCode() ?? this.stub,
            attributes: { "aria-label": "Your Python code", "aria-describedby": this.helpElement.id },
            onChange: (code) => this.saveCode(code),
            onRun: () => this.run(),
          });
          // The site's shortcuts would take keys such as "/" from the editor.
          editor.element.addEventListener("keydown", (event) => event.stopPropagation());
          this.listing.replaceWith(editor.element);
          return editor;
        },
        () => this.setState("failed", "The editor could not be downloaded. Reload the page."),
      ));
    }

    readSavedCode() {
      try {
        return localStorage.getItem(this.storageKey);
      } catch {
        return null; // the browser's settings forbid storage
      }
    }

    saveCode(code) {
      if (this.box.dataset.state === "passed") this.setState("idle", "");
      try {
        if (code === this.stub) localStorage.removeItem(this.storageKey);
        else localStorage.setItem(this.storageKey, code);
      } catch {
        this.statusElement.textContent = "This browser does not let the page save your code.";
      }
    }

    async run() {
      const editor = await this.loadEditor();
      if (!editor || runningExercise === this) return;
      runningExercise?.stop();
      runningExercise = this;
      this.outputElement.textContent = "";
      this.outputElement.hidden = true;
      this.setState("running", worker ? "Running…" : "Loading Python…");
      worker ??= new Worker(new URL("worker.js", scriptUrl), { type: "module" });
      worker.onmessage = ({ data }) => this.handleMessage(data);
      worker.onerror = () => this.handleMessage({ type: "failure", message: "" });
      this.hasStarted = false;
      worker.postMessage({ code: editor.getCode(), check: this.check });
    }

    stop() {
      if (runningExercise !== this) return;
      terminateWorker();
      this.finish("idle", "The code was stopped.");
    }

    handleMessage({ type, text, isCorrect, message }) {
      if (type === "started") {
        this.hasStarted = true;
        this.setState("running", "Running…");
      } else if (type === "output") {
        this.appendOutput(text);
      } else if (type === "result") {
        this.finish(isCorrect ? "passed" : "failed", message);
      } else {
        terminateWorker();
        this.appendOutput(message);
        this.finish(
          "failed",
          this.hasStarted
            ? "Python stopped unexpectedly. Run starts it again."
            : "Python could not be loaded. Check your connection, and press Run again.",
        );
      }
    }

    appendOutput(text) {
      this.outputElement.append(text);
      this.outputElement.hidden &&= !text;
    }

    finish(state, message) {
      runningExercise = null;
      this.setState(state, message);
    }

    setState(state, message) {
      this.box.dataset.state = state;
      this.statusElement.textContent = message;
      // A button with the `disabled` attribute would lose the keyboard focus.
      this.runElement.setAttribute("aria-disabled", state === "running");
      this.stopElement.setAttribute("aria-disabled", state !== "running");
    }
  }

  for (const note of document.querySelectorAll(".ldf-practice-note")) new Exercise(note);
})();
