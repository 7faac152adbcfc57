// Adjustments for narrow screens that a style sheet cannot make.
(() => {
  const MIN_FORMULA_SCALE = 0.8;
  const WIDE_FORMULA_EX = 40; // at the smallest scale, a wider formula may not fit on one line

  // A formula shrinks to fit until it reaches this scale. Then it, or its table, scrolls.
  addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    for (const formula of document.querySelectorAll(".math mjx-container > svg")) {
      const width = formula.getAttribute("width");
      formula.style.minWidth = `calc(${width} * ${MIN_FORMULA_SCALE})`;
      if (parseFloat(width) > WIDE_FORMULA_EX) formula.closest(".math").classList.add("ldf-long-formula");
    }
  });

  // The theme leaves a drawer open after a link to a section of the same page.
  addEventListener("click", ({ target }) => target.closest("dialog a")?.closest("dialog").close());
})();
