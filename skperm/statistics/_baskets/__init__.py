"""Statistics of itemsets and rules, and the supports that a null expects."""
