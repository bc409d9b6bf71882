"""From a posterior to the numbers that a decision needs: quantiles, probabilities, and what to fix or measure."""
