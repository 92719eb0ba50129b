#!/bin/sh
# install.sh FOLDER cpu|cuda: the service in a new environment, without PyTorch.
set -eu
python3 -m venv "$1"
"$1/bin/pip" install --no-cache-dir "$(dirname "$0")/..[postgres]"
if [ "$2" = cuda ]; then
    "$1/bin/pip" uninstall --yes onnxruntime
    "$1/bin/pip" install --no-cache-dir 'onnxruntime-gpu[cuda,cudnn]>=1.32'
fi
