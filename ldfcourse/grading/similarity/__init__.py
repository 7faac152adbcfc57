"""Find pairs of submissions that are unusually alike. The result never affects a mark."""
