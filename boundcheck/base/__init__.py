"""What any program needs: errors, warnings, files written whole, and users' code."""
