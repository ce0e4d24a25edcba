"""Stage 3: `CVResults` become the report, the predictions and their explanations."""
