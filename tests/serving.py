"""A real server process on loopback."""

import re

import httpx

from tests.watching import Watching, eventually


class Serving(Watching):
    def __init__(self, root, *options, port=0):
        super().__init__(root, "--port", str(port), *options, verb="serve")

    def __enter__(self):
        super().__enter__()
        self.url = eventually(lambda: re.search(r"serving on (\S+)", self.log))[1]
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        return self

    def post(self, token, route, status=200, **body):
        response = self.http.post(f"/v1/{route}", json=body, headers={"Authorization": f"Bearer {token}"})
        assert status is None or response.status_code == status, response.text
        return response.json()
