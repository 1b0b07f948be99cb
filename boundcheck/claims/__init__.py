"""The symbolic engine. It imports no simulator, and knows no paper."""
