"""What editor features ask about a document. Through these, `ide` needs no parser, checker or emitter."""
