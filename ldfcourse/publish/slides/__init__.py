"""The lectures as reveal.js decks."""
