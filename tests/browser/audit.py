"""Checks that apply to any page. Each function returns a list of violations."""

from importlib.resources import files

# Every rule in one theme, and those about colour again in the other.
AXE_RULES_BY_THEME = {"light": None, "dark": ["color-contrast", "link-in-text-block"]}

# From the start state, each control goes through its values until the picture differs.
_FIND_INEFFECTIVE_CONTROLS = """() =>
[...document.querySelectorAll(".ldf-explorer")].flatMap((explorer) => {
  const picture = explorer.querySelector(".ldf-panels");
  return [...explorer.querySelectorAll("input, select")].filter((field) => {
    const key = { checkbox: "checked", range: "valueAsNumber" }[field.type] ?? "selectedIndex";
    const count = { checkbox: 2, range: Number(field.max) + 1 }[field.type] ?? field.length;
    const setValue = (value) => {
      field[key] = value;
      field.dispatchEvent(new Event("input", { bubbles: true }));
      return picture.innerHTML;
    };
    const [start, before] = [field[key], picture.innerHTML];
    const hasEffect = [...Array(count).keys()].some((value) => setValue(value) !== before);
    setValue(start);
    return field.matches(":disabled") || !hasEffect;
  }).map((field) => `${field.labels[0].textContent} (${picture.ariaLabel.slice(0, 50)})`);
})"""

_FIND_MISSING_TEXTS = """(figures) => figures.flatMap((figure) => {
  const alt = figure.querySelector("[role=img]").ariaLabel;
  const parts = figure.matches(".ldf-explorer") ? ["hint", "readout"] : [];
  const missing = parts.filter((part) => !figure.querySelector(`.ldf-${part}`)?.textContent);
  if (alt.split(" ").length < 5) missing.push("alt text");
  return missing.map((part) => `no ${part}: ${alt.slice(0, 50)}`);
})"""

_FIND_RAW_TEXT = """([root, pattern]) => {
  const matches = [];
  for (const part of document.querySelectorAll(root)) {
    const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const { data, parentElement } = walker.currentNode;
      const literal = parentElement.closest("pre, code, script, style, mjx-container");
      if (!literal && new RegExp(pattern).test(data)) matches.push(data.trim().slice(0, 80));
    }
  }
  return matches;
}"""
_TEX = r"\$.+\$|\\[(\[]|\\[a-zA-Z]{2,}"
_MYST = r":::|```|\{(ref|eq|cite|term|doc|numref|index|prf)\b[:\w]*\}|^\(\S+\)=|^:[a-z]+: "

# MathJax marks a syntax error, and sets an unknown command in red.
_FIND_FORMULA_ERRORS = """() => [...document.querySelectorAll(
  "[data-mjx-error], mjx-merror, mjx-container [fill=red], mjx-mtext[style*=red]"
)].map((node) => node.closest("mjx-container").textContent.slice(0, 80) || "a formula")"""

# Most of axe-core's time is spent on redundant nodes: the shapes inside SVG images, and code
# tokens, of which one for each combination of colour and background is enough.
_PRUNE_REDUNDANT_NODES = """() => {
  document.querySelectorAll("mjx-container > svg, .ldf-panels > svg")
    .forEach((picture) => picture.replaceChildren());
  const seen = new Set();
  for (const code of document.querySelectorAll("pre")) {
    let background = "";
    for (let box = code; box; box = box.parentElement) background += ` ${box.className}`;
    for (const token of code.querySelectorAll("span:not(:has(*))")) {
      if (seen.has(token.className + background)) token.replaceWith(token.textContent);
      else if (token.textContent.trim().length > 1) seen.add(token.className + background);
    }
    code.normalize();
  }
}"""


def find_ineffective_controls(page):
    return page.evaluate(_FIND_INEFFECTIVE_CONTROLS)


def find_missing_figure_texts(page):
    return page.locator(".ldf-figure, .ldf-explorer").evaluate_all(_FIND_MISSING_TEXTS)


def find_raw_markup(page, root):
    """Find TeX and MyST that show as text within the elements ``root``."""
    return page.evaluate(_FIND_RAW_TEXT, [root, f"{_TEX}|{_MYST}"]) + page.evaluate(
        _FIND_FORMULA_ERRORS
    )


def find_horizontal_overflow(page):
    overflow_width = page.evaluate("document.documentElement.scrollWidth - innerWidth")
    clipped_elements = page.evaluate(
        """() => [...document.querySelectorAll(".ldf-panels > svg, .ldf-control > *")]
            .filter((part) => part.getBoundingClientRect().right > innerWidth)
            .map((part) => part.outerHTML.slice(0, 80))"""
    )
    return clipped_elements + (
        [f"the page is {overflow_width} px too wide"] if overflow_width > 0 else []
    )


def find_small_formulas(page):
    """Report each formula that is displayed at less than 80% of the size that MathJax gave it."""
    return page.evaluate(
        """() => [...document.querySelectorAll("article mjx-container > svg")].flatMap((svg) => {
            const { width, height } = svg.getBoundingClientRect();
            const scale = width / height / (parseFloat(svg.getAttribute("width"))
                / parseFloat(svg.getAttribute("height")));
            const text = svg.parentElement.textContent.slice(0, 60);
            return width > 100 && scale < 0.79 ? [`${Math.round(100 * scale)}%: ${text}`] : [];
        })"""
    )


def find_accessibility_violations(page, root, rules=None):
    """Return axe-core's serious and critical findings within the elements ``root``.

    ``rules`` defaults to all. This empties the page's pictures, so call it last.
    """
    if not page.evaluate("'axe' in window"):
        page.evaluate(_PRUNE_REDUNDANT_NODES)
        page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8"))
    options = {"resultTypes": ["violations"], "preload": False} | (
        {"runOnly": rules} if rules else {}
    )
    findings = page.evaluate(
        "([root, options]) => axe.run(root, options).then((result) => result.violations)",
        [root, options],
    )
    return [
        f"{finding['id']} ({len(finding['nodes'])}): {finding['nodes'][0]['html'][:120]}"
        for finding in findings
        if finding["impact"] in ("serious", "critical")
    ]
