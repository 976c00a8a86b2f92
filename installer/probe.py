"""Multiplies two matrices with the engine in a folder, and prints `cpu` or `gpu`.

It is a program of its own, since an engine built for another machine kills the process.
"""

import ctypes
import sys
from ctypes import c_bool, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

F32, Q8_0 = 0, 8
WIDTH = c_int64(256)


class Memory(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


def main(folder: Path) -> None:
    name = "libllama.dylib" if sys.platform == "darwin" else "libllama.so"
    library = ctypes.CDLL(str(folder.absolute() / "llama_cpp/lib" / name))

    def call(name: str, *arguments: object, gives: Any = c_void_p) -> Any:
        function = getattr(library, name)
        function.restype = gives
        return gives(function(*arguments))

    call("llama_backend_init")
    backend, context = call("ggml_backend_init_best"), call("ggml_init", Memory(2**20, None, True))
    pair = (call("ggml_new_tensor_2d", context, kind, WIDTH, WIDTH) for kind in (Q8_0, F32))
    graph = call("ggml_new_graph", context)
    call("ggml_build_forward_expand", graph, call("ggml_mul_mat", context, *pair))
    buffer = call("ggml_backend_alloc_ctx_tensors", context, backend)
    call("ggml_backend_buffer_clear", buffer, 0)
    if call("ggml_backend_graph_compute", backend, graph, gives=c_int).value:
        sys.exit("It cannot compute.")
    call("ggml_backend_buffer_free", buffer)  # Metal aborts at exit if either is left.
    call("ggml_backend_free", backend)
    print("gpu" if call("llama_supports_gpu_offload", gives=c_bool).value else "cpu")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
