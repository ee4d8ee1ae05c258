"""One kernel, launched from the lines that are marked. The first argument names the way.

ctypes gives up the GIL for each call, as PyTorch does.
"""

import ctypes
import platform
import struct
import sys
import threading
import time
from ctypes import byref, c_void_p

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel, cell = (c_void_p() for _ in range(4))
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuModuleLoadData(byref(module), b".entry spin()")
cuda.cuModuleGetFunction(byref(kernel), module, b"spin")
cuda.cuMemHostAlloc(byref(cell), 4, 0)
values = [cell, ctypes.c_uint(1), ctypes.c_uint(10_000)]
arguments = (c_void_p * 3)(*map(ctypes.addressof, values))


def installed(path, source):
    """The names that the source defines, as if a package had it in this file."""
    names = dict(globals())
    exec(compile(source, f"/env/site-packages/{path}", "exec"), names)  # noqa: S102
    return names


LAUNCH = "def launch(): cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)"
launch = installed("kernels.py", LAUNCH)["launch"]


class Layer:
    def __call__(self):
        launch()  # light


def 重い():
    for _ in range(3):
        yield (
            # A jump of several lines, and back.
            launch()  # heavy
        )


def steps(count=10):
    for _ in range(count):
        Layer()()
        list(重い())


def oftener():
    steps(3000)


def deep(depth=5000):
    sys.setrecursionlimit(6000)
    return deep(depth - 1) if depth else steps()


def sandboxed():
    """A seccomp filter kills the process if it calls process_vm_readv."""
    number = {"x86_64": 310, "aarch64": 270}[platform.machine()]
    load, equals, give, kill, allow = 0x20, 0x15, 0x06, 0x8000_0000, 0x7FFF_0000
    rules = [(load, 0, 0, 0), (equals, 0, 1, number), (give, 0, 0, kill), (give, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    prctl, no_new_privileges, set_seccomp = ctypes.CDLL(None).prctl, 38, 22
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0 and prctl(set_seccomp, 2, program) == 0
    steps()


def in_thread(work, **options):
    thread = threading.Thread(target=lambda: [cuda.cuCtxSetCurrent(context), work()], **options)
    thread.start()
    return thread


def threads():
    for thread in [in_thread(steps) for _ in range(4)]:
        thread.join()


def shutdown():
    for _ in range(4):
        in_thread(lambda: steps(10**9), daemon=True)
    time.sleep(0.1)


AUTOGRAD = """
def work():
    ctypes.CDLL(None).prctl(15, b"pt_autograd_0")
    cuda.cuCtxSetCurrent(context)
    time.sleep(0.05)
    for _ in range(10):
        launch()
    done.release()

def _engine_run_backward():
    done.acquire()
    threading.Thread(target=work).start()
    done.acquire()
    done.release()

done = threading.Lock()
"""


def backward():
    run = installed("torch/autograd/graph.py", AUTOGRAD)["_engine_run_backward"]
    run()  # light
    for _ in range(3):
        run()  # heavy


globals()[sys.argv[1]]()
cuda.cuCtxSynchronize()
