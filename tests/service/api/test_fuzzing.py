"""Requests made up from the OpenAPI schema, valid and not."""

import subprocess
import sys

from facewright_models.evaluation.service import running_service
from portraits import photo


def test_no_request_is_a_server_error(tmp_path):
    with running_service("--device=cpu") as service:
        service.http.post("/enroll", data={"person": "0"}, files={"image": photo("hopper")})
        command = [sys.executable, "-m", "schemathesis.cli", "run", "--checks=not_a_server_error"]
        command += ["--phases=fuzzing", "--max-examples=15", "--seed=0", "--header=x-api-key:any"]
        schema = str(service.http.base_url.join("/openapi.json"))
        result = subprocess.run([*command, schema], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and " passed" in result.stdout, result.stdout + result.stderr
