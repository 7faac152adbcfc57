// Show the element that the URL's fragment names, even if it is in a collapsed box.
(() => {
  const isNewVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  addEventListener("load", async () => {
    const element = document.querySelector("article :target");
    if (!element || !isNewVisit) return;
    for (const box of document.querySelectorAll("article details")) {
      if (box.contains(element)) box.open = true;
    }
    // Typesetting changes the height of the text above the element.
    await window.MathJax?.startup?.promise;
    if (!hasReaderScrolled) element.scrollIntoView({ behavior: "instant" });
  });

  let hasReaderScrolled = false;
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(type, () => (hasReaderScrolled = true), { once: true, passive: true });
  }
})();
