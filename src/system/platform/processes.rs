//! Starting, signalling and being signalled.

use std::{
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::process::Command;

/// How long a child gets between being asked to end and being killed.
pub const GRACE: Duration = Duration::from_secs(3);
const LONGEST_ARGUMENT: usize = if cfg!(windows) { 30_000 } else { 120_000 };

/// A batch file takes no argument with a line end.
pub fn fits_in_argument(program: &Path, text: &str) -> bool {
    let is_batch = program
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("cmd") || ending.eq_ignore_ascii_case("bat"));
    text.len() <= LONGEST_ARGUMENT && !is_batch
}

/// Listens from the moment it is called, and resolves on Ctrl-C or a request to terminate.
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Like [`stop_requested`], and also resolves when the terminal closes.
pub fn stop_or_hangup() -> io::Result<impl Future<Output = ()>> {
    let stop = stop_requested()?;
    #[cfg(unix)]
    let stop = {
        use std::io::IsTerminal;
        use tokio::signal::unix::{SignalKind, signal};

        // Listening would undo `nohup`, which is known by taking stderr off the terminal.
        let mut hangup = io::stderr().is_terminal().then(|| signal(SignalKind::hangup())).transpose()?;
        async move {
            tokio::select! {
                () = stop => {}
                Some(()) = async { hangup.as_mut()?.recv().await } => {}
            }
        }
    };
    Ok(stop)
}

/// On Linux this still runs after an upgrade has replaced the file.
pub fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Splits a command line into words as a shell would, and expands nothing.
pub fn split_command(line: &str) -> Result<Vec<String>, shell_words::ParseError> {
    // A backslash in a Windows path escapes nothing.
    shell_words::split(&if cfg!(windows) { line.replace('\\', r"\\") } else { line.into() })
}

/// Keeps the terminal's Ctrl-C from the child, so that we decide when and how it ends.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    #[cfg(windows)]
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    #[cfg(windows)]
    return command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    #[cfg(unix)]
    command.process_group(0)
}

pub const SHELL: &str = if cfg!(windows) { "cmd.exe" } else { "/bin/sh" };

/// Has a command for [`SHELL`] run this line.
pub fn give_to_shell<'a>(shell: &'a mut Command, line: &str) -> &'a mut Command {
    // With `/s`, cmd drops the outer quotes and reads the rest as it was typed.
    #[cfg(windows)]
    return shell.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    #[cfg(unix)]
    shell.args(["-c", line])
}

/// Has a child outlive us and our terminal. On Unix the child does its part, with [`leave_terminal`].
pub fn in_background(command: &mut Command) -> &mut Command {
    #[cfg(windows)]
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    #[cfg(windows)]
    command.creation_flags(CREATE_NO_WINDOW);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null())
}

/// Puts this process out of reach of its terminal's Ctrl-C and hang-up.
pub fn leave_terminal() -> io::Result<()> {
    #[cfg(unix)]
    nix::unistd::setsid()?;
    Ok(())
}

/// The keyboard, also when stdin is a pipe.
pub const KEYBOARD: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// Drops what has been typed at the terminal and not yet read. Windows keeps a line that is half typed.
pub fn discard_typing(keyboard: &std::fs::File) {
    #[cfg(unix)]
    let _ = nix::sys::termios::tcflush(keyboard, nix::sys::termios::FlushArg::TCIFLUSH);
    #[cfg(windows)]
    let _ = keyboard;
}

/// Standard input, for what only a file can do.
pub fn stdin_as_file() -> io::Result<std::fs::File> {
    #[cfg(unix)]
    return Ok(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?.into());
    #[cfg(windows)]
    return Ok(std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned()?.into());
}
