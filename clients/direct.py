"""Reports and radiographs go to the address that was set, and to no other."""

import ssl
from typing import Any


def direct_client() -> Any:
    """It follows no redirect, nor the HTTP_PROXY that a lab sets for the hub. SSL_CERT_FILE still holds."""
    import openai

    return openai.DefaultHttpxClient(follow_redirects=False, trust_env=False, verify=ssl.create_default_context())
