"""A seccomp filter that allows everything. A container has one that allows nearly everything."""

import ctypes
import os
import struct

PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 22, 38
SECCOMP_MODE_FILTER = 2
BPF_RET, SECCOMP_RET_ALLOW = 0x06, 0x7fff0000


def prctl(option: int, *arguments: int) -> None:
    padded = map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:4])
    if ctypes.CDLL(None, use_errno=True).prctl(option, *padded):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def install_filter() -> None:
    """For this process and its later children. It cannot be removed."""
    code = ctypes.create_string_buffer(struct.pack("HBBI", BPF_RET, 0, 0, SECCOMP_RET_ALLOW))
    program = ctypes.create_string_buffer(struct.pack("HP", 1, ctypes.addressof(code)))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))
