import sys

from nvvm_lsp.cli.main import main

sys.exit(main())
