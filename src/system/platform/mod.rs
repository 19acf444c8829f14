//! Everything that differs between Linux, macOS and Windows.

#[cfg(target_os = "linux")]
mod confine_linux;
mod confining;
mod files;
#[cfg_attr(unix, path = "keeper_unix.rs")]
#[cfg_attr(windows, path = "keeper_windows.rs")]
mod keeper;
mod processes;
pub mod service;
mod trees;

#[cfg(target_os = "linux")]
pub use self::confine_linux::{confine_if_asked, landlock_level};
pub use self::{confining::*, files::*, keeper::Keeper, processes::*, trees::*};

pub const IS_WINDOWS: bool = cfg!(windows);
pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
pub const PYTHON_IN_VENV: &str = if cfg!(windows) { r".venv\Scripts\python" } else { ".venv/bin/python" };
pub const INSTALL_CLOUDFLARED: &str = if cfg!(target_os = "macos") {
    "Install it with `brew install cloudflared`"
} else if cfg!(windows) {
    "Install it with `winget install --id Cloudflare.cloudflared`"
} else {
    "Install it from https://pkg.cloudflare.com or https://github.com/cloudflare/cloudflared/releases"
};
