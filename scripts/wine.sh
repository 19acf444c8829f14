#!/usr/bin/env bash
# Runs a Windows build under Wine, in a scratch prefix. Source it after scripts/lib.sh.
# shellcheck disable=SC2154

# use_wine EXE: set $program to a command that runs EXE, and $windows to one that runs any Windows program.
use_wine() {
    need wine wineserver x86_64-w64-mingw32-gcc
    local prefix=$scratch/wine
    windows=$scratch/windows
    program=$scratch/agent-bridge
    cat >"$windows" <<SCRIPT
#!/bin/sh
# Without the overrides, Wine offers to download .NET and a browser.
export WINEPREFIX='$prefix' WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=' HOME='$scratch' LANG=C.UTF-8
export WINEPATH='Z:$tools/windows-git'
exec wine "\$@"
SCRIPT
    printf '#!/bin/sh\nexec %q %q "$@"\n' "$windows" "$1" >"$program"
    chmod +x "$windows" "$program"
    trap 'WINEPREFIX=$scratch/wine wineserver --kill || true; clean_up' EXIT
    # Kept alive, and apart from the commands' output, which would otherwise stay open until it ends.
    mkdir "$prefix"
    WINEPREFIX=$prefix wineserver --persistent
    passes "Wine's start" "$windows" wineboot --init

    # Rust's standard library needs this, and Wine 8 lacks it.
    printf '%s\n' EXPORTS 'ProcessPrng = advapi32.SystemFunction036' >"$scratch/random.def"
    x86_64-w64-mingw32-gcc -shared -o "$prefix/drive_c/windows/system32/bcryptprimitives.dll" "$scratch/random.def"
}
