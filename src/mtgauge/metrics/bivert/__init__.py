"""BiVert: align the words of two texts, classify each word pair, and weight the costs by category."""
