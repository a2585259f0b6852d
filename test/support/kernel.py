"""What the running kernel can do. A version number would not tell, as features get backported."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import functools

PAGEMAP_SCAN = 0xc0606610
SET_USER_DISPATCH = 59


@functools.cache
def has_user_dispatch() -> bool:
    return bool(ctypes.CDLL(None).prctl(SET_USER_DISPATCH, *4 * [ctypes.c_long(0)]) == 0)


@functools.cache
def has_pagemap_scan() -> bool:
    with open("/proc/self/pagemap", "rb") as pagemap:
        try:
            fcntl.ioctl(pagemap, PAGEMAP_SCAN, bytes(96))
        except OSError as error:
            return error.errno != errno.ENOTTY
    return True
