- id: nvvm-lsp-check
  name: nvvm-lsp check
  description: Report the errors in MLIR files with nvvm and nvgpu ops
  entry: nvvm-lsp check --force-exclude
  language: python
  files: \.mlir$
  require_serial: true  # it spreads the files over the cores itself
- id: nvvm-lsp-format
  name: nvvm-lsp format
  description: Tidy the indentation and spacing of MLIR files
  entry: nvvm-lsp format --force-exclude
  language: python
  files: \.mlir$
  require_serial: true
