"""An OpenID Connect provider on loopback: discovery, the code flow with PKCE, and signed ID tokens."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey, KeySet

CLIENT_ID, CLIENT_SECRET = "overread", "the-clients-secret"
PERSON = {"sub": "17", "preferred_username": "ada", "email": "ada@example.org", "family_name": "Byron"}


def new_key():
    return ECKey.generate_key("P-256", {"kid": "only"})


@contextmanager
def oidc_provider():
    """It signs PERSON in at once. `.claims` overrides parts of the ID token, and `.key` is what signs it."""
    published, asked_by_code = new_key(), {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            if address.path == "/authorize":
                asked = asked_by_code[code := secrets.token_hex()] = dict(parse_qsl(address.query))
                back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
                self.send(302, {}, Location=back)
            elif address.path == "/keys":
                self.send(200, KeySet([published]).as_dict(private=False))
            else:
                endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
                about = {"issuer": server.url, "id_token_signing_alg_values_supported": ["ES256"]}
                self.send(200, about | {name: f"{server.url}/{path}" for name, path in endpoints.items()})

        def do_POST(self):
            sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            asked = asked_by_code.pop(sent["code"], {})
            challenge = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
            credentials = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
            is_the_asker = challenge.decode().rstrip("=") == asked.get("code_challenge")
            if not is_the_asker or credentials != f"{CLIENT_ID}:{CLIENT_SECRET}":
                return self.send(400, {"error": "invalid_grant"})
            now = int(time.time())
            claims = {"iss": server.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
            token = jwt.encode({"alg": "ES256", "kid": "only"}, PERSON | claims | server.claims, server.key)
            return self.send(200, {"access_token": "unused", "token_type": "Bearer", "id_token": token})

        def send(self, status, body, **headers):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.claims, server.key = f"http://127.0.0.1:{server.server_port}", {}, published
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
