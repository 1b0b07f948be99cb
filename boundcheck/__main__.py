"""`python -m boundcheck`."""

from boundcheck.cli.main import main

raise SystemExit(main())
