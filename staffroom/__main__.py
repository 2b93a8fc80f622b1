from staffroom.cli.main import main

raise SystemExit(main())
