"""Where the server departs from pygls's handling of messages."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.protocol import LanguageServerProtocol, lsp_method


class LargeResult(NamedTuple):
    """A result of which a child has encoded one field already, since doing that here would hold up other requests."""

    fields: dict[str, Any]
    name: str
    encoded: str


class Protocol(LanguageServerProtocol):
    def _send_response(self, msg_id: str | int, result: Any = None, error: lsp.ResponseError | None = None) -> None:
        if not isinstance(result, LargeResult) or self.writer is None:
            super()._send_response(msg_id, result, error)
            return
        reply = {"jsonrpc": self.VERSION, "id": msg_id, "result": result.fields}
        unclosed = json.dumps(reply, default=self._serialize_message).removesuffix("}}")
        body = f'{unclosed}, "{result.name}": {result.encoded}}}}}'.encode()
        self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls only logs a request that it cannot read, and the client would wait for the answer for good."""
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if isinstance(data.get("id"), int | str) and "method" in data:
                refusal = JsonRpcInvalidParams(f"the parameters of `{data['method']}` are malformed")
                self._send_response(data["id"], error=refusal.to_response_error())
            raise

    # pygls's own copy of a text is slow on large files and splits lines at form feeds, so it is not kept.
    @lsp_method(lsp.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: Any) -> Any:
        yield self.fm.features[lsp.TEXT_DOCUMENT_DID_OPEN], (params,), None

    @lsp_method(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: Any) -> Any:
        yield self.fm.features[lsp.TEXT_DOCUMENT_DID_CHANGE], (params,), None
