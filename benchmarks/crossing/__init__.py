"""The parts of crossed.py: a table each of inputs, outputs and questions, and the brute force that judges them."""
