"""A stand-in for vLLM 0.32 on loopback, which runs a tiny backbone through transformers' own forward pass.

tests/inference/vllm/test_real_server.py checks its answers against those of the real server.
"""

import base64
import io
import json
import threading
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path

import torch
from peft import PeftModel
from PIL import Image

from inference.backbones.loading import load_backbone


class Down(Exception):
    """Raised by `before_completion`, it drops the connection."""


def error(status, kind, message):
    return status, {"error": {"message": message, "type": kind, "code": status}}


class MockVllm:
    def __init__(self, folder, architecture="smolvlm", image_size=None):
        self.backbone = load_backbone(str(folder), image_size)
        self.plain_inputs = import_module(f"tests.tiny_backbones.{architecture}").plain_inputs
        self.name, self.key, self.takes_adapters = str(folder), "", True
        self.adapters, self.adapted, self.is_down = {}, None, False
        self.requests, self.loads, self.lock = [], [], threading.Lock()
        self.before_completion = lambda request: None
        """May wait, raise `Down`, or return the status and body to answer with."""

    def route(self, path, request, authorization):
        if self.is_down:
            raise Down
        if self.key and authorization != f"Bearer {self.key}":
            return 401, {"error": "Unauthorized"}
        if path == "/v1/models":
            return self.models()
        if path == "/v1/chat/completions":
            return self.before_completion(request) or self.complete(request)
        if path == "/v1/load_lora_adapter" and self.takes_adapters:
            return self.load_adapter(request["lora_name"], request["lora_path"])
        return 404, {"detail": "Not Found"}

    def models(self):
        cards = [(self.name, self.name, None), *((name, path, self.name) for name, path in self.adapters.items())]
        data = [{"id": name, "object": "model", "root": root, "parent": parent} for name, root, parent in cards]
        return 200, {"object": "list", "data": data}

    def load_adapter(self, name, path):
        with self.lock:
            if name in self.adapters:
                return error(400, "InvalidUserInput", f"The lora adapter '{name}' has already been loaded.")
            if not Path(path).is_dir():
                return error(404, "NotFoundError", f"Loading lora {name} failed: No adapter found for {path}")
            self.adapted = self.adapted or PeftModel.from_pretrained(self.backbone.network, path)
            self.adapters[name] = path
            self.loads.append(path)
        return 200, f"Success: LoRA adapter '{name}' added successfully."

    @torch.no_grad()
    def complete(self, request):
        name = request["model"]
        if name != self.name and name not in self.adapters:
            return error(404, "NotFoundError", f"The model `{name}` does not exist.")
        if request.get("n", 1) > 1 and request.get("temperature") == 0:
            return error(400, "BadRequestError", "n must be 1 when using greedy sampling")
        with self.lock, self.adapted.disable_adapter() if self.adapted and name == self.name else nullcontext():
            self.requests.append(request)
            inputs = self.inputs_of(request)
            prompt = inputs["input_ids"][0].tolist()
            torch.manual_seed(request.get("seed", 0))
            choices = [self.choice(index, inputs, request) for index in range(request.get("n", 1))]
            scores = self.prompt_scores(inputs, prompt) if "prompt_logprobs" in request else None
        answer = {"object": "chat.completion", "model": name, "choices": choices}
        return 200, answer | {"prompt_logprobs": scores, "prompt_token_ids": prompt}

    def inputs_of(self, request):
        parts = [part for message in request["messages"] for part in message["content"]]
        urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
        files = (io.BytesIO(base64.b64decode(url.removeprefix("data:image/png;base64,"))) for url in urls)
        messages = [
            each | {"content": [{"type": "image"} if "image_url" in part else part for part in each["content"]]}
            for each in request["messages"]
            if each["role"] != "assistant"
        ]
        begun = []
        if request.get("continue_final_message"):
            space = " " * (self.backbone.network.config.model_type == "idefics3")
            begun = self.backbone.tokenizer.encode(space + parts[-1]["text"], add_special_tokens=False)
        return self.plain_inputs(self.backbone, [Image.open(file).convert("RGB") for file in files], begun, messages)

    def choice(self, index, inputs, request):
        stops, temperature = request.get("stop_token_ids", [self.backbone.end_id]), request.get("temperature", 1)
        tokens = self.backbone.network.generate(
            **inputs,
            **({"do_sample": True, "temperature": float(temperature)} if temperature else {"do_sample": False}),
            max_new_tokens=request["max_completion_tokens"],
            eos_token_id=stops,
            suppress_tokens=[int(token) for token in request.get("logit_bias", {})] or None,
        )[0, inputs["input_ids"].shape[1] :].tolist()
        message = {"role": "assistant", "content": self.backbone.text_of(tokens)}
        ending = "stop" if tokens[-1] in stops else "length"
        return {"index": index, "message": message, "finish_reason": ending, "token_ids": tokens}

    def prompt_scores(self, inputs, prompt):
        scores = self.backbone.network(**inputs).logits[0].log_softmax(dim=1)
        return [None, *({str(token): {"logprob": float(scores[at, token])}} for at, token in enumerate(prompt[1:]))]


@contextmanager
def vllm_server(*arguments, **options):
    mock = MockVllm(*arguments, **options)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            try:
                status, body = mock.route(self.path, request, self.headers["Authorization"])
            except Down:
                return
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            if not isinstance(body, str):
                self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        mock.port, mock.url = server.server_port, f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield mock
        finally:
            server.shutdown()
