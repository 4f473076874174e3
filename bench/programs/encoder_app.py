"""A WSGI application: each request is a forward pass of an encoder layer."""

from wsgiref.types import StartResponse, WSGIEnvironment

import torch

layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True).eval()
tokens = torch.randn(16, 64, 256)


def application(_: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    with torch.no_grad():
        layer(tokens)
    start_response("200 OK", [("Content-Length", "0")])
    return []
