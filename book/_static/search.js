// Rank the passages that ldfcourse/publish/search.py has indexed, and list them with excerpts.
// Sphinx provides the page, the stemmer and the stop words.
(() => {
  const MAX_RESULTS = 40;
  const EXCERPT_WORDS = 40;
  const WORDS_BEFORE_MATCH = 10;
  const BM25_K1 = 1.2;
  const BM25_B = 0.4;
  const TITLE_WEIGHT = 1.5;
  const PHRASE_WEIGHT = 1.5;

  const WORD = /\b[A\d]\d*(?:\.\d+)+|[\p{L}\p{N}]+/gu; // the number in "Theorem 2.1" is one word
  const COMPOUND = /[\p{L}\p{N}]+(?:[-‐–_][\p{L}\p{N}]+)*/gu;
  const FORMULA = /\\\(.*?\\\)/g;
  // These apply to the text and to the query, so a rule that changes too many words does no harm.
  const AMERICAN_SPELLINGS = [
    [/(?<=...)([iy])s(?=(e|es|ed|ers?|ing|ations?|able)$)/, "$1z"],
    [/(?<=...)our/, "or"],
    [/(?<=..)tre(s?)$/, "ter$1"],
    [/(?<=..)tr(ed|ing)$/, "ter$1"],
    [/(?<=..e)ll(?=ed|ing)/, "l"],
    [/^programme/, "program"],
    [/^grey/, "gray"],
  ];

  const STOP_WORDS = [...stopwords, "what", "which", "when", "why", "how", "do", "does", "can"];
  const stemmer = new Stemmer();
  const termByWord = new Map();

  function normaliseWord(word) {
    if (!termByWord.has(word)) {
      const plain = word.toLowerCase().normalize("NFD").replace(/[^\p{L}\p{N}.]/gu, "");
      const american = AMERICAN_SPELLINGS.reduce((text, rule) => text.replace(...rule), plain);
      termByWord.set(word, stemmer.stemWord(american));
    }
    return termByWord.get(word);
  }

  const splitWords = (text) => text.normalize().replace(/['’]s\b/g, "").match(WORD) ?? [];

  /** Return the term of each word, then of each compound: "pseudo-inverse" is also one word. */
  function extractTerms(text) {
    const prose = text.replace(FORMULA, " ");
    const compounds = prose.match(COMPOUND)?.filter((word) => /[-‐–_]/.test(word)) ?? [];
    return [...splitWords(prose), ...compounds].map(normaliseWord);
  }

  function createPassages() {
    return SEARCH_TOPICS.flatMap((topic) => {
      const titleTerms = extractTerms(topic.title);
      const passages = topic.passages.length ? topic.passages : [[topic.anchor, ""]];
      return passages.map(([anchor, text], index) => {
        return { topic, anchor, text, terms: extractTerms(text), titleTerms, isFirst: !index };
      });
    });
  }

  /** Return, for each word of the query, the set of terms that match it. */
  function parseQuery(query, vocabulary) {
    const words = splitWords(query);
    const alternatives = words.map((word) => new Set([normaliseWord(word)]));
    // "hyper-plane" and "over fitting" also match the single words.
    for (let index = 1; index < words.length; index++) {
      const joined = normaliseWord(words[index - 1] + words[index]);
      alternatives[index - 1].add(joined);
      alternatives[index].add(joined);
    }
    // A word that is not in the book may be the start of one that is.
    alternatives.forEach((terms, index) => {
      const prefix = normaliseWord(words[index]);
      if (prefix.length > 2 && ![...terms].some((term) => vocabulary.has(term))) {
        for (const term of vocabulary) if (term.startsWith(prefix)) terms.add(term);
      }
    });
    const required = alternatives.filter((_, i) => !STOP_WORDS.includes(words[i].toLowerCase()));
    return required.length ? required : alternatives;
  }

  const countMatches = (terms, word) => terms.filter((term) => word.has(term)).length;

  /** Return the best passage of each topic that has all the words, by BM25 and the title. */
  function rankPassages(passages, words) {
    const meanLength = passages.reduce((sum, p) => sum + p.terms.length, 0) / passages.length;
    const rarities = words.map((word) => {
      const passageCount = passages.filter((p) => countMatches(p.terms, word)).length;
      return Math.log(1 + passages.length / (1 + passageCount));
    });
    const hasPhrase = (terms) => terms.some((_, i) => words.every((w, k) => w.has(terms[i + k])));
    const bestByTopic = new Map();
    for (const passage of passages) {
      const { topic, terms, titleTerms, isFirst } = passage;
      const counts = words.map((word) => countMatches(terms, word));
      const inTitle = words.map((word) => countMatches(titleTerms, word) > 0);
      if (!words.every((_, k) => counts[k] || inTitle[k])) continue;

      const saturation = BM25_K1 * (1 - BM25_B + (BM25_B * terms.length) / meanLength);
      const titleCoverage = Math.min(1, words.length / titleTerms.length);
      const titleScore = isFirst * TITLE_WEIGHT * (0.5 + 0.5 * titleCoverage);
      let score = 0;
      counts.forEach((count, k) => {
        score += rarities[k] * (count / (count + saturation) + inTitle[k] * titleScore);
      });
      score *= topic.weight;
      if (hasPhrase(terms) || (isFirst && hasPhrase(titleTerms))) score *= PHRASE_WEIGHT;
      if (score > (bestByTopic.get(topic)?.score ?? 0)) {
        const anchor = isFirst && inTitle.includes(true) ? topic.anchor : passage.anchor;
        bestByTopic.set(topic, { ...passage, anchor, score });
      }
    }
    return [...bestByTopic.values()].sort((a, b) => b.score - a.score);
  }

  function createElement(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  function createExcerpt(text, words) {
    const chunks = text.match(/(?:\\\(.*?\\\)|\S)+/g) ?? []; // a formula is never cut
    const isMatch = (chunk) => words.some((word) => countMatches(extractTerms(chunk), word));
    const preferredStart = chunks.findIndex(isMatch) - WORDS_BEFORE_MATCH;
    const start = Math.max(0, Math.min(preferredStart, chunks.length - EXCERPT_WORDS));
    const end = start + EXCERPT_WORDS;
    const children = chunks
      .slice(start, end)
      .flatMap((chunk) => [isMatch(chunk) ? createElement("mark", {}, chunk) : chunk, " "]);
    return createElement("p", {}, start ? "… " : "", ...children, end < chunks.length ? "…" : "");
  }

  function createResult({ topic, anchor, text }, words) {
    const link = createElement("a", { href: `${topic.url}#${anchor}` }, topic.title);
    const page = createElement("span", { className: "ldf-result-page" }, topic.page_title);
    return createElement("li", {}, link, " ", page, createExcerpt(text, words));
  }

  function showResults(query) {
    const passages = createPassages();
    const words = parseQuery(query, new Set(termByWord.values()));
    const results = words.length ? rankPassages(passages, words) : [];
    const shown = results.slice(0, MAX_RESULTS);
    const output = document.getElementById("search-results");
    const summary = results.length
      ? `Showing ${shown.length} of ${results.length} results.`
      : "No passage has all of these words. Try fewer words, or see the index.";
    output.replaceChildren(
      createElement("p", { className: "search-summary", role: "status" }, summary),
      createElement("ul", { className: "search" }, ...shown.map((r) => createResult(r, words))),
    );
    window.MathJax?.typesetPromise?.([output]);
  }

  Search.performSearch = showResults; // Sphinx calls this once the page is parsed
})();
