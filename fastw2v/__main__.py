from fastw2v.cli import main

raise SystemExit(main())
