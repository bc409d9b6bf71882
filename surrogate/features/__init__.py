"""Feature families: each evaluates itself and knows its moments."""
