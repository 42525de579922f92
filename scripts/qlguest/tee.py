# SPDX-License-Identifier: MIT
"""An arm64 guest with TrustZone: Debian's OP-TEE and kernel, and our trusted application."""

import functools
from pathlib import Path

from .builds import compile_program, cross_build, product_libraries
from .guest import Guest
from .packages import output_of, unpack
from .paths import BUILD, REPOSITORY, SCRIPTS, triplet
from .qemu import Machine
from .stock import DRIVERS, stock_drivers, stock_kernel

ARCH = "arm64"
KERNEL = "6.12-arm64"
STORAGE = "/var/lib/tee"
PACKAGES = ("tee-supplicant/trixie", "libteec2/trixie", "libfuse3-3")


@functools.cache
def _kit() -> Path:
    return Path(output_of(SCRIPTS / "tee-kit"))


def client_flags() -> tuple[str, ...]:
    """For a program that links libteec."""
    library = _kit() / "usr/lib" / triplet(ARCH) / "libteec.so"
    return ("-isystem", str(_kit() / "usr/include"), str(library))


@functools.cache
def _application() -> Path:
    output_of("make", "-s", "-C", REPOSITORY, f"BUILD={BUILD}", "tee-application")
    return next((BUILD / "tee").glob("*.ta"))


@functools.cache
def _programs() -> tuple[Path, ...]:
    """The helper, the mount's, and the library's example, with the library linked in."""
    *includes, teec = client_flags()
    fuse = next(unpack("libfuse3-3", ARCH).rglob("libfuse3.so.3"))
    crypto = next(f for folder in product_libraries(ARCH) for f in folder.glob("libcrypto.so.3"))
    names = ("quicklog-tee", "quicklog-mount", "libquicklog.so.0.1.0")
    folder = cross_build(
        ARCH,
        *names,
        CPPFLAGS=" ".join(
            [*includes, "-isystem", str(unpack("libfuse3-dev", ARCH) / "usr/include")]
        ),
        TEEC_LIBS=teec,
        MOUNT_LIBS=f"{crypto} {fuse}",
    )
    library = folder / "libquicklog.so.0"
    flags = (f"-I{REPOSITORY / 'lib'}", str(library), "-Wl,--allow-shlib-undefined")
    example = compile_program(REPOSITORY / "lib/example.c", ARCH, flags)
    return (folder / names[0], folder / names[1], library, example, _application())


def tee_machine(programs: tuple[Path, ...] = (), icount: bool = False) -> Machine:
    firmware = output_of(SCRIPTS / "tee-kit", "--firmware")
    return Machine(
        stock_kernel(KERNEL),
        ARCH,
        audit_parameters=("audit=0",),
        cpus=1,
        cpu="cortex-a57",
        icount=icount,
        memory_mib=1057,  # as the firmware expects
        disk_mib=128,
        qemu_arguments=("-machine", "secure=on,gic-version=3", "-bios", firmware),
        packages=PACKAGES,
        programs=(*_programs(), *programs),
        modules=stock_drivers(KERNEL, (*DRIVERS, "optee", "fuse")),
    )


class TeeGuest(Guest):
    def start(self) -> None:
        """Boots, and starts what gives OP-TEE its applications and its storage."""
        self.boot()
        self.run("mkdir -p /usr/lib/optee_armtz /lib; ln -s /usr/lib/optee_armtz /lib/")
        self.run("cp /usr/bin/*.ta /lib/optee_armtz/")
        self.start_supplicant()

    def start_supplicant(self) -> None:
        self.run(f"tee-supplicant -d -f {STORAGE} </dev/null >/dev/console 2>&1")
