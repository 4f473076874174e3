"""A WSGI application: each request is a forward pass of an encoder layer."""

import torch

layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True).eval()
tokens = torch.randn(16, 64, 256)


def application(_, start_response):
    with torch.no_grad():
        layer(tokens)
    start_response("200 OK", [("Content-Length", "0")])
    return []
