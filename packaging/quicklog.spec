# SPDX-License-Identifier: MIT
# `make rpm` builds this. The packages are split as in packaging/debian/control.

%bcond_with tee
%global debug_package %{nil}
%global _build_id_links none
%global unitdir /usr/lib/systemd/system
%global helperdir /usr/libexec/quicklog
%global boot_parameters audit=1 audit_backlog_limit=8192
%global units quicklog.service quicklog-enroll.service quicklog-export.service quicklog-hibernate.service quicklog-record.service
# Files that were unpacked before the policy was loaded, or by an rpm that sets no labels.
%global relabel ! selinuxenabled 2>/dev/null || restorecon -iR %{_sbindir}/quicklog-plugin /var/lib/quicklog /var/log/quicklog /var/log/quicklog-record /run/quicklog || :
%global places PREFIX=/usr SBINDIR=%{_sbindir} LIBDIR=%{_libdir} UNITDIR=%{unitdir} VERSION=%{version}
%global about With QuickLog the kernel signs each audit record before it is queued, under a\
key that is then erased, so an intruder who gains root cannot alter earlier\
records unnoticed.

Name: quicklog
Version: %{quicklog_version}
Release: 1%{?dist}
Summary: Tamper-evident logs for Linux Audit: command and verifier
License: MIT
Source0: quicklog-%{version}.tar
ExclusiveArch: x86_64 aarch64
BuildRequires: gcc make pkgconf selinux-policy-devel bzip2-devel
BuildRequires: pkgconfig(audit) pkgconfig(fuse3) pkgconfig(jansson) pkgconfig(libarchive)
BuildRequires: pkgconfig(libcrypto) pkgconfig(liblz4) pkgconfig(liblzma) pkgconfig(libzstd)
BuildRequires: pkgconfig(tss2-esys) pkgconfig(zlib)
Recommends: openssh-clients

%description
%{about}

This package has the quicklog command, which is all that an auditor needs.

%package host
Summary: Tamper-evident logs for Linux Audit: the audited host's side
Requires: quicklog = %{version}-%{release}
Requires: (quicklog-selinux if selinux-policy-base)
Recommends: audit quicklog-dkms
Conflicts: audit < 3.0

%description host
%{about}

This package has the service that exports seals, the systemd units, the
kernel's boot parameters and the helper for a TPM.

%package dkms
Summary: Tamper-evident logs for Linux Audit: signer as a kernel module
License: GPL-2.0-only OR MIT
BuildArch: noarch
Requires: dkms
Recommends: quicklog-host

%description dkms
%{about}

This package has the signer's source, which DKMS builds for each installed
kernel whose kernel-devel package is present.

%package selinux
Summary: Tamper-evident logs for Linux Audit: SELinux policy
BuildArch: noarch
Requires: policycoreutils selinux-policy-base

%description selinux
This package confines QuickLog's services on a host.

%package mount
Summary: Tamper-evident logs: a sealed folder for any program
Requires: quicklog = %{version}-%{release}
Requires: fuse3

%description mount
This package has the FUSE file system behind "quicklog mount".

%package -n libquicklog
Summary: Tamper-evident logs: shared library

%description -n libquicklog
With this library a program signs and verifies its own log files.

%package -n libquicklog-devel
Summary: Tamper-evident logs: development files
Requires: libquicklog = %{version}-%{release}

%description -n libquicklog-devel
This package has the library's header, its pkg-config file and an example.

%if %{with tee}
%package tee
Summary: Tamper-evident logs: keys in OP-TEE
BuildRequires: optee_client-devel
Requires: quicklog = %{version}-%{release}

%description tee
This package has the helper behind "quicklog enroll --tee".
%endif

%prep
%setup -q

%build
%{?set_build_flags}
make -s %{?_smp_mflags} VERSION=%{version} all build/selinux/quicklog.pp

%install
# Each package's files are those that its target installs.
for part in auditor host dkms selinux mount %{?with_tee:tee}; do
	make -s install-$part %{places} DESTDIR="$PWD/stage/$part" >/dev/null
done
make -s install-library %{places} DESTDIR=%{buildroot} >/dev/null
# grubby takes the place of this.
rm -r stage/host/etc/default
for part in stage/*; do
	cp -a "$part/." %{buildroot}
	(cd "$part" && find . ! -type d -printf '/%%P\n' && find . -type d -path '*quicklog*' -printf '%%%%dir /%%P\n') |
		sed 's|^/etc/|%%config(noreplace) &|; s|^/.*/man/.*|&*|' >"${part#stage/}.files"
done
install -d %{buildroot}/var/lib/quicklog

%files -f auditor.files
%license LICENSE
%doc README.md CHANGELOG.md docs

%files host -f host.files
%dir /var/lib/quicklog

%files dkms -f dkms.files

%files selinux -f selinux.files

%files mount -f mount.files

%files -n libquicklog
%{_libdir}/libquicklog.so.*

%files -n libquicklog-devel
%{_libdir}/libquicklog.so
%{_libdir}/pkgconfig/quicklog.pc
/usr/include/quicklog.h
/usr/share/doc/libquicklog-dev

%if %{with tee}
%files tee -f tee.files
%endif

# An upgrade leaves the stream open. Removal closes it.
%post host
if [ "$1" -eq 1 ]; then
	systemctl --quiet enable %{units} || :
	grubby --update-kernel=ALL --args='%{boot_parameters}' ||
		echo "quicklog-host: add '%{boot_parameters}' to the kernel's command line" >&2
fi

%posttrans host
%{relabel}
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	systemctl restart quicklog-export.service || :
	systemctl try-restart quicklog-record.service || :
fi

# The boot parameters stay, because other policies ask for them too.
%preun host
if [ "$1" -eq 0 ]; then
	if [ -d /run/systemd/system ]; then
		systemctl stop quicklog.service quicklog-public.service || :
		systemctl stop quicklog-record.service quicklog-export.service || :
	fi
	systemctl --quiet disable %{units} quicklog-public.service || :
fi

# An upgrade leaves the loaded module, and its stream, alone until the next boot.
%posttrans dkms
for headers in /lib/modules/*/build; do
	[ -e "$headers" ] || continue
	kernel=$(basename "$(dirname "$headers")")
	dkms install quicklog/%{version} -k "$kernel" || continue
	! command -v dracut >/dev/null || dracut --force --kver "$kernel" || :
done
if [ -d /run/systemd/system ] && [ ! -d /sys/kernel/security/quicklog ]; then
	modprobe quicklog || echo "quicklog-dkms: the module is not loaded; see 'quicklog status'" >&2
fi

# In an upgrade too: the new package's module is installed after this.
%preun dkms
dkms remove quicklog/%{version} --all || :

%post selinux
semodule --priority 200 --install /usr/share/selinux/packages/quicklog.pp || :

%posttrans selinux
%{relabel}

%postun selinux
[ "$1" -ne 0 ] || semodule --priority 200 --remove quicklog || :
